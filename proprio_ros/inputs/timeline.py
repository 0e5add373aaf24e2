"""The one clock that all streams are put on, whatever is wrong with their own stamps."""

from collections.abc import Callable

from proprio_ros.inputs.channel import NEVER, STRAY, Channel
from proprio_ros.messages.cdr import Numbers
from proprio_ros.messages.types import SECOND

JUMP = SECOND  # a stamp this far from the rest is not jitter
FROZEN_AFTER = SECOND // 10  # a coarse clock repeats a stamp for less than this
STRAYS_FOR_A_JUMP = 3  # in a row, from a leading stream, with no leading stream left on the old time
STRAYS_FOR_ANOTHER_CLOCK = 10  # in a row, while the leading streams carry on
FOREIGN = "on another clock"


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
        has_advanced = header is not None and NEVER < channel.header < header
        fault = "" if header is None else self._fault(channel, header, received, values)
        stamp = self._from_arrival(channel, received) if header is None or fault else header
        if self._is_stray(stamp, received):
            others_carry_on = self.leads > channel.leads_at_last_stray
            channel.strays += 1
            channel.lone_strays = 1 if others_carry_on else channel.lone_strays + 1
            channel.leads_at_last_stray = self.leads
            is_foreign = channel.stamp_fault.startswith(FOREIGN) or (
                others_carry_on and channel.strays >= STRAYS_FOR_ANOTHER_CLOCK
            )
            if is_foreign and stamp == header:
                channel.stamp_fault = f"{FOREIGN}, {(stamp - self.now) / SECOND:+.1f} s from the rest"
                return self._from_arrival(channel, received)
            if not channel.leads or channel.lone_strays < STRAYS_FOR_A_JUMP:
                channel.drop(STRAY, self.now)
                return None
            if stamp < self.now or self.leads < STRAYS_FOR_A_JUMP:  # or the first stamp was itself the stray one
                self.now = NEVER
                self._on_rewind()
        channel.strays, channel.lone_strays, channel.stamp_fault = 0, 0, fault
        if has_advanced and not fault:
            self.offset = stamp - received
        return stamp

    def _is_stray(self, stamp: int, received: int) -> bool:
        if self.now == NEVER or abs(stamp - self.now) < JUMP:
            return False
        is_as_long_by_both_clocks = abs(stamp - received - self.offset) < JUMP
        return not (stamp > self.now and is_as_long_by_both_clocks and self.leads >= STRAYS_FOR_A_JUMP)

    def _fault(self, channel: Channel, header: int, received: int, values: Numbers) -> str:
        if header <= 0:
            return "zero"
        if header != channel.header:
            channel.header, channel.header_since = header, received
            return ""
        has_new_data = values != channel.last_values and received - channel.header_since > FROZEN_AFTER
        return "frozen" if has_new_data or channel.stamp_fault == "frozen" else ""

    def _from_arrival(self, channel: Channel, received: int) -> int:
        if channel.newest > received + self.offset + JUMP:  # what it holds is from before its stamps were found out
            channel.forget_samples()
        change = self.offset - channel.receive_offset
        # Smoothed, so that the other streams' delivery jitter does not pass into this one's stamps.
        channel.receive_offset += change if abs(change) > FROZEN_AFTER or not channel.count else change // 32
        return received + channel.receive_offset
