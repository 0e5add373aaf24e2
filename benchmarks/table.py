"""One line of the benchmark's table."""

from typing import NamedTuple

_COLUMNS = "{:58}{:>12}{:>12}{:>8}{:>10}{:>8}  {}"
HEADING = _COLUMNS.format("", "measured", "peer", "ratio", "must", "goal", "")


class Row(NamedTuple):
    """A figure where less is better. With a peer, `must` and `goal` bound the ratio; without, the figure itself."""

    name: str
    value: float
    unit: str
    peer: float | None = None
    must: float | None = None
    goal: float | None = None

    @property
    def judged(self) -> float:
        return self.value / self.peer if self.peer else self.value

    @property
    def is_missed(self) -> bool:
        return self.must is not None and not self.judged <= self.must

    def __str__(self) -> str:
        if self.must is None:
            verdict = ""
        elif self.is_missed:
            verdict = "MISSED"
        else:
            verdict = "goal met" if self.goal is not None and self.judged <= self.goal else "met"
        bounds = ["" if x is None else f"{x:g}×" if self.peer else self._text(x) for x in (self.must, self.goal)]
        beside = (self._text(self.peer), f"{self.judged:.3g}×") if self.peer else ("", "")
        return _COLUMNS.format(self.name, self._text(self.value), *beside, *bounds, verdict).rstrip()

    def _text(self, value: float) -> str:
        return f"{value:.0f} {self.unit}" if abs(value) >= 100 else f"{value:.3g} {self.unit}"
