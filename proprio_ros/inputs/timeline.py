"""The one clock that all streams are put on, whatever is wrong with their own stamps."""

from collections.abc import Callable

from proprio_ros.inputs.channel import NEVER, STRAY, Channel
from proprio_ros.messages.cdr import Numbers
from proprio_ros.messages.types import SECOND

JUMP = SECOND  # a stamp this far from the rest is not jitter
FROZEN_AFTER = SECOND // 10  # a coarse clock repeats a stamp for less than this
STRAYS_FOR_A_JUMP = 3  # in a row, from a leading stream, with no leading stream left on the old time
STRAYS_FOR_ANOTHER_CLOCK = 10  # in a row, while the leading streams carry on


class Timeline:
    """Places the stamps that do not simply follow their stream's last one."""

    def __init__(self, on_rewind: Callable[[], None]) -> None:
        self.now = NEVER  # ns: the highest stamp of a leading stream
        self.offset = 0  # ns from receive time to the timeline, by the last message with a sound stamp
        self.leads = 0  # samples accepted from leading streams
        self._on_rewind = on_rewind

    def place(self, channel: Channel, header: int | None, received: int, values: Numbers) -> int | None:
        """A sample's stamp on the timeline, or None if it must be dropped. `header` is None if it has no clock."""
        if not header and not received:  # simulated time has not begun
            return None
        fault = "" if header is None else self._fault(channel, header, received, values)
        by_arrival = header is None or bool(fault)
        stamp = self._from_arrival(channel, received) if header is None or fault else header
        if self._is_stray(stamp, received):
            if not channel.strays:
                channel.leads_before_strays = self.leads
            channel.strays += 1
            others_carry_on = self.leads > channel.leads_before_strays
            if others_carry_on and channel.strays >= STRAYS_FOR_ANOTHER_CLOCK and not by_arrival:
                channel.stamp_fault = f"on another clock, {(stamp - self.now) / SECOND:+.1f} s from the rest"
                return self._from_arrival(channel, received)
            if others_carry_on or not channel.leads or channel.strays < STRAYS_FOR_A_JUMP:
                if others_carry_on and self._all_have_jumped(channel):
                    channel.strays = 0
                channel.drop(STRAY, self.now)
                return None
            if stamp < self.now:
                self.now = NEVER
                self._on_rewind()
        channel.strays, channel.stamp_fault = 0, fault
        if not by_arrival:
            self.offset = stamp - received
        return stamp

    def _all_have_jumped(self, channel: Channel) -> bool:
        """Whether the samples that still came on the old time were only the last ones in flight."""
        return channel.strays == STRAYS_FOR_A_JUMP and self.leads - channel.leads_before_strays < STRAYS_FOR_A_JUMP

    def _is_stray(self, stamp: int, received: int) -> bool:
        if self.now == NEVER or abs(stamp - self.now) < JUMP:
            return False
        is_gap = stamp > self.now and abs(stamp - received - self.offset) < JUMP  # as long by both clocks
        return not is_gap

    def _fault(self, channel: Channel, header: int, received: int, values: Numbers) -> str:
        if header <= 0:
            return "zero"
        if header != channel.header:
            channel.header, channel.header_since = header, received
            return ""
        has_new_data = values != channel.last_values and received - channel.header_since > FROZEN_AFTER
        return "frozen" if has_new_data or channel.stamp_fault == "frozen" else ""

    def _from_arrival(self, channel: Channel, received: int) -> int:
        change = self.offset - channel.receive_offset
        # Smoothed, so that the other streams' delivery jitter does not pass into this one's stamps.
        channel.receive_offset += change if abs(change) > FROZEN_AFTER or not channel.count else change // 32
        return received + channel.receive_offset
