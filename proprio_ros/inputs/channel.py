"""One sensor's stream: its checked samples in time order, and the count of what was dropped."""

from collections import Counter, deque
from collections.abc import Callable
from enum import Enum

from proprio_ros.messages.cdr import Numbers
from proprio_ros.messages.types import SECOND
from proprio_ros.problems import Level, Notice

NEVER = -(2**62)  # a stamp before every other
QUEUE_LIMIT = 2048  # samples; two seconds at 1 kHz
RECENT = 5 * SECOND  # a fault this fresh is still a warning

ABSURD = "not finite or absurd"
LATE = "late"
REPEATED = "repeated"
STRAY = "with a stray stamp"
OVERFLOW = "never used"


class Role(Enum):
    LEAD = "each stamp makes a step"
    FOLLOW = "waited for when it is due, and dropped when it comes too late"
    HOLD = "waited for when it is due, and never late: it stays true until the next, as a command does"
    ASIDE = "never waited for and never late: it joins the first step at or after its stamp"


class Channel:
    """`value` holds the sample for the step being made, or None if nothing is new."""

    def __init__(self, name: str, role: Role, plausible: Callable[[Numbers], bool], polled: bool = False) -> None:
        """`plausible` must be false for NaN. A `polled` driver sends each sample again until it has a new one."""
        self.name, self.role, self.plausible, self.polled = name, role, plausible, polled
        self.leads = role is Role.LEAD
        self.value: Numbers | None = None
        self.queue: deque[tuple[int, Numbers]] = deque()
        self.count = 0  # samples accepted
        self.dropped: Counter[str] = Counter()
        self.period = 0  # ns, a running mean
        self.reorders = False  # whether a sample has ever overtaken another
        self.receive_offset = 0  # ns from receive time to the timeline, while that stands in for its stamps
        self._last_drop = NEVER
        self.restart()

    def restart(self) -> None:
        self.forget_samples()
        self.stamp_fault = ""  # why receive time stands in for this stream's stamps
        self.last_values: Numbers = ()
        self.header = self.header_since = NEVER  # the message's own last stamp, and when it first came
        self.strays = 0  # samples in a row that are far from the timeline
        self.lone_strays = 0  # the last of those, during which no leading stream stayed on it
        self.leads_at_last_stray = 0

    def forget_samples(self) -> None:
        self.queue.clear()
        self.newest = self.used = NEVER  # stamps: the highest seen, and the last that a step took or passed
        self.recent: deque[int] = deque(maxlen=64)  # stamps, to tell a repeat from a late sample

    def drop(self, cause: str, now: int) -> None:
        self.dropped[cause] += 1
        if cause != REPEATED:  # nothing is lost with a repeat
            self._last_drop = now

    def notice(self, now: int) -> Notice:
        """The stream's health at `now` (ns on the timeline)."""
        level, parts = Level.OK, [f"{SECOND / self.period:.0f} Hz" if self.period else f"{self.count} samples"]
        silence = now - self.newest
        if self.newest != NEVER and silence > max(SECOND // 2, 3 * self.period) and self.role is not Role.ASIDE:
            level, parts = Level.WARN, [f"silent for {silence / SECOND:.1f} s"]
        if self.stamp_fault:
            level = Level.WARN
            parts.append(f"its stamps are {self.stamp_fault}, so the time of arrival is used")
        if self.dropped:
            level = max(level, Level.WARN if abs(now - self._last_drop) < RECENT else Level.OK)
            parts.append("dropped " + ", ".join(f"{count} {cause}" for cause, count in self.dropped.items()))
        if self.dropped[LATE] > max(self.count, 10):
            level = Level.ERROR
            parts.append("it runs behind the other streams: raise max_wait, or set stamps to receive")
        elif self.dropped[ABSURD] > max(self.count, 10):
            level = Level.ERROR
            parts.append("check its units and its driver")
        return Notice(self.name, level, "; ".join(parts))
