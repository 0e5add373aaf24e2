"""Turns samples in arrival order into steps in time order.

Each stamp of a leading stream (an IMU, a gyro) makes one step, as soon as every stream that is due by then has
arrived. A stream that is behind is waited for until the leading ones are `max_wait` further on, then done without.
"""

from bisect import insort
from collections.abc import Callable

from proprio_ros.inputs.channel import LATE, QUEUE_LIMIT, REPEATED, Channel, Role
from proprio_ros.inputs.events import NEVER
from proprio_ros.inputs.screening import Screening
from proprio_ros.inputs.timeline import Timeline
from proprio_ros.messages.cdr import Numbers
from proprio_ros.messages.types import SECOND

SILENT_AFTER = SECOND // 4  # a stream that has been quiet this long delays no step
GRACE = SECOND // 200  # a following sample that just missed its step still serves the next


class Aligner:
    def __init__(self, max_wait: float, on_step: Callable[[int], None], on_rewind: Callable[[], None]) -> None:
        """`on_step` gets the stamp on the timeline (ns) and reads each channel's `value`.

        `on_rewind`: a recording or a simulation has begun again, and the timeline with it.
        """
        self._max_wait = round(max_wait * SECOND)
        self.channels: list[Channel] = []
        self.timeline = Timeline(self._max_wait)
        self.waiting_for: Channel | None = None  # what the next step lacks
        self.completer: Channel | None = None  # whose sample made the last step
        self._screening = Screening(self.timeline, self.channels, self.push, self._rewind)
        self._leading: list[Channel] = []
        self._awaited: list[Channel] = []
        self._on_step, self._on_rewind = on_step, on_rewind
        self._stepped = self._expired = NEVER  # stamps: of the last step, and up to which none waits any longer

    def add(self, channel: Channel) -> Channel:
        channel.start(self.timeline)
        self.channels.append(channel)
        self._leading = [channel for channel in self.channels if channel.leads]
        # The last first: streams tend to keep their order, and waiting for that one spares a look after each other.
        self._awaited = [channel for channel in reversed(self.channels) if channel.role is not Role.ASIDE]
        return channel

    def push(
        self, channel: Channel, header: int | None, received: int, values: Numbers, stamp: int | None = None
    ) -> None:
        """Take one sample, and make every step that it completes. `header` is its own stamp, if it has one.

        This runs for every message, so all that is unusual is left to the screening, which comes back with a `stamp`.
        """
        if stamp is None:
            stamp = (header or received) + channel.shift
            if not (
                0 < stamp - channel.newest < channel.usual_interval
                and (channel.may_repeat or values != channel.last_values)
                and channel.plausible(values)
            ):
                return self._screening.examine(channel, header, received, values)
        channel.last_values, sample = values, (stamp, values)
        if self._stepped < stamp > channel.newest:
            channel.newest = stamp
            channel.queue.append(sample)
        elif not self._insert(channel, sample):
            return None
        channel.recent.append(sample)
        channel.placed = placed = channel.placed + 1
        if placed >= channel.next_review and stamp == channel.newest:
            self._screening.review(channel, received)
            stamp = channel.newest
        timeline, awaited = self.timeline, self.waiting_for
        if channel.leads and stamp > timeline.now:
            timeline.now, timeline.arrival, self._expired = stamp, received, stamp - self._max_wait
        elif channel is not awaited and (not channel.leads or (awaited and stamp == timeline.now)):
            return None
        return self._advance(channel)

    def flush(self) -> None:
        """Make the steps that still wait: no more is coming."""
        self._expired = self.timeline.now
        self._advance(None)

    def _insert(self, channel: Channel, sample: tuple[int, Numbers]) -> bool:
        """Queue a sample that is behind its stream or the steps, unless it is late. False if its stamp is taken."""
        stamp = sample[0]
        if stamp > channel.newest:
            channel.newest = stamp
        elif any(stamp == taken for taken, _ in channel.recent):
            channel.recent.append(sample)
            channel.drop(REPEATED)
            return False
        else:
            channel.reorders = True
        if stamp <= self._stepped and self._is_late(channel, stamp):
            channel.used = max(channel.used, stamp)
            channel.drop(LATE)
            if not channel.clock.may_have_moved:
                channel.next_review = 0
        elif len(channel.queue) < QUEUE_LIMIT:
            insort(channel.queue, sample)
        return True

    def _is_late(self, channel: Channel, stamp: int) -> bool:
        if channel.role is Role.FOLLOW:
            return stamp <= channel.used or stamp < self._stepped - GRACE
        return channel.leads

    def _advance(self, arrived: Channel | None) -> None:
        """Make each step that is complete, or has waited long enough."""
        self.waiting_for = None
        while True:
            lead, stamp = None, 0
            for channel in self._leading:
                if channel.queue and (lead is None or channel.queue[0][0] < stamp):
                    lead, stamp = channel, channel.queue[0][0]
            if lead is None:
                return
            if stamp > self._expired:
                if self._stepped == NEVER:
                    return  # the first step waits in full: it is not yet known which streams there are
                for channel in self._awaited:
                    if (channel.newest < stamp or channel.reorders) and (
                        channel.period <= stamp - channel.newest < SILENT_AFTER
                        or _is_due(channel, lead, stamp, self.timeline)
                    ):
                        self.waiting_for = channel
                        return
            for channel in self.channels:
                queue, channel.value = channel.queue, None
                while queue and (queue[0][0] <= stamp or 2 * (queue[0][0] - stamp) <= min(lead.period, channel.period)):
                    channel.used, channel.value = queue.popleft()
                    if channel.leads:
                        break
            self._stepped, self.completer = stamp, arrived
            self._on_step(stamp)

    def _rewind(self) -> None:
        self._on_rewind()
        self.timeline.restart()
        for channel in self.channels:
            channel.start(self.timeline)
        self._stepped, self._expired, self.waiting_for = NEVER, NEVER, None


def _is_due(channel: Channel, lead: Channel, stamp: int, timeline: Timeline) -> bool:
    """Whether a channel that is behind, or is known to reorder, owes a sample to the step at `stamp`."""
    period = channel.period
    if channel is lead:  # an earlier sample may be on its way
        return 2 * (stamp - channel.used) > 3 * period
    newest, horizon = channel.newest, stamp + ((period if period < lead.period else lead.period) >> 1)
    if newest > horizon:
        newest = max((queued for queued, _ in channel.queue if queued <= horizon), default=channel.used)
    if newest + period > horizon:
        return False
    # A gap that the leading streams had too is no sign that this one has gone.
    return stamp - channel.newest - timeline.gap_after(channel.newest) < SILENT_AFTER + period
