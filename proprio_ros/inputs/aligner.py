"""Turns samples in arrival order into steps in time order.

Each stamp of a leading stream (an IMU, a gyro) makes one step, as soon as every stream that is due by then has
arrived. A stream that is behind is waited for until the leading ones are `max_wait` further on, then done without.
"""

from bisect import insort
from collections.abc import Callable

from proprio_ros.inputs.channel import ABSURD, LATE, NEVER, OVERFLOW, QUEUE_LIMIT, REPEATED, Channel, Role
from proprio_ros.inputs.timeline import JUMP, Timeline
from proprio_ros.messages.cdr import Numbers
from proprio_ros.messages.types import SECOND

SILENT_AFTER = SECOND // 4  # a stream that has been quiet this long delays no step
GRACE = SECOND // 200  # a following sample that just missed its step still serves the next


class Aligner:
    def __init__(self, max_wait: float, on_step: Callable[[int], None], on_rewind: Callable[[], None]) -> None:
        """`on_step` gets the stamp (ns) and reads each channel's `value`. `on_rewind`: time has gone back."""
        self.channels: list[Channel] = []
        self.timeline = Timeline(self._rewind)
        self.waiting_for: Channel | None = None  # what the next step lacks
        self.completer: Channel | None = None  # whose sample made the last step
        self._leading: list[Channel] = []
        self._awaited: list[Channel] = []
        self._max_wait = round(max_wait * SECOND)
        self._on_step, self._on_rewind = on_step, on_rewind
        self._stepped = NEVER

    def add(self, channel: Channel) -> Channel:
        self.channels.append(channel)
        self._leading = [channel for channel in self.channels if channel.leads]
        self._awaited = [channel for channel in self.channels if channel.role is not Role.ASIDE]
        return channel

    def push(self, channel: Channel, header: int | None, received: int, values: Numbers) -> None:
        """Take one sample, and make every step that it completes. `header` is its own stamp, if it has one."""
        timeline = self.timeline
        if not channel.plausible(values):
            return channel.drop(ABSURD, timeline.now)
        if channel.polled and values == channel.last_values:
            return channel.drop(REPEATED, timeline.now)
        # The usual case: the last stamp was taken as it came, and this one follows it.
        if header and header > channel.header == channel.newest > 0 and -JUMP < header - timeline.now < JUMP:
            stamp = channel.header = header
            channel.header_since = received
            timeline.offset = header - received
        elif (placed := timeline.place(channel, header, received, values)) is None:
            return None
        else:
            stamp = placed
        channel.last_values = values

        queue, interval = channel.queue, stamp - channel.newest
        if interval > 0:
            period, channel.newest = channel.period, stamp
            if period:  # a lost sample or a gap moves the mean little
                channel.period = period + (((interval if interval < 2 * period else 2 * period) - period) >> 4)
            elif interval < JUMP:
                channel.period = max(interval, SECOND // 10_000)
        elif stamp in channel.recent:
            return channel.drop(REPEATED, timeline.now)
        else:
            channel.reorders = True
        channel.recent.append(stamp)
        if stamp <= self._stepped and self._is_late(channel, stamp):
            channel.used = max(channel.used, stamp)
            return channel.drop(LATE, timeline.now)
        if interval > 0:
            queue.append((stamp, values))
        else:
            insort(queue, (stamp, values))
        channel.count += 1
        if len(queue) > QUEUE_LIMIT:
            queue.popleft()
            channel.drop(OVERFLOW, timeline.now)

        if channel.leads:
            timeline.leads += 1
            if stamp > timeline.now:
                timeline.now = stamp
        elif channel is not self.waiting_for:
            return None
        return self._advance(timeline.now - self._max_wait, channel)

    def flush(self) -> None:
        """Make the steps that still wait: no more is coming."""
        self._advance(self.timeline.now, None)

    def _is_late(self, channel: Channel, stamp: int) -> bool:
        if channel.role is Role.FOLLOW:
            return stamp <= channel.used or stamp < self._stepped - GRACE
        return channel.leads

    def _advance(self, expired: int, arrived: Channel | None) -> None:
        """Make each step that is complete, or whose stamp is at most `expired`."""
        self.waiting_for = None
        while True:
            lead = None
            for channel in self._leading:
                if channel.queue and (lead is None or channel.queue[0][0] < lead.queue[0][0]):
                    lead = channel
            if lead is None:
                return
            stamp = lead.queue[0][0]
            if stamp > expired:
                if self._stepped == NEVER:
                    return  # the first step waits in full: it is not yet known which streams there are
                for channel in self._awaited:
                    if (channel.newest < stamp or channel.reorders) and _is_due(channel, lead, stamp):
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
        for channel in self.channels:
            channel.restart()
        self._stepped, self.waiting_for = NEVER, None
        self._on_rewind()


def _is_due(channel: Channel, lead: Channel, stamp: int) -> bool:
    """Whether a channel that is behind, or is known to reorder, owes a sample to the step at `stamp`."""
    period = channel.period
    if channel is lead:  # an earlier sample may be on its way
        return 2 * (stamp - channel.used) > 3 * period
    newest, horizon = channel.newest, stamp + ((period if period < lead.period else lead.period) >> 1)
    if newest > horizon:
        newest = max((queued for queued, _ in channel.queue if queued <= horizon), default=channel.used)
    return newest + period <= horizon and stamp - channel.newest < SILENT_AFTER + period
