"""Rows of numbers in rising time that may not fit in memory."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np

from proprio_ros.estimation.estimate import Array

BLOCK = 8192  # rows read at once
IN_MEMORY = 1 << 20  # bytes; a larger table moves to a temporary file
MAX_PAUSE = 3600.0  # s; a longer step forward is a clock being set


class Table:
    """Grows by blocks of rows, whose first column is time, and gives back just the rows that a question needs."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.ends = np.empty((0, width))  # the first row and the last
        self._count = 0
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._count

    def append(self, rows: Array) -> None:
        if len(rows):
            self._file.seek(self._count * self.width * 8)
            self._file.write(rows.tobytes())
            self.ends = np.array([self.ends[0] if self._count else rows[0], rows[-1]])
            self._count += len(rows)

    def blocks(self) -> Iterator[Array]:
        for first in range(0, self._count, BLOCK):
            self._file.seek(first * self.width * 8)
            yield np.frombuffer(self._file.read(BLOCK * self.width * 8)).reshape(-1, self.width)

    def rows(self, most: int | None = None) -> Array:
        """Every row, or about `most` that are evenly spread."""
        stride = -(-self._count // most) if most and self._count else 1
        parts = [block[-index * BLOCK % stride :: stride].copy() for index, block in enumerate(self.blocks())]
        return np.concatenate([self.ends[:0], *parts])

    def around(self, times: Array) -> Array:
        """The rows on each side of the given times, and both ends: interpolating these is interpolating all."""
        times, previous = np.sort(times, axis=None), self.ends[:1]
        parts = [previous]
        for block in self.blocks():
            block = np.concatenate([previous, block])
            before = np.searchsorted(times, block[:, 0])
            straddles = np.diff(before) > 0
            wanted = np.append(straddles, False) | np.append(False, straddles)
            parts.append(block[wanted])
            previous = block[-1:]
        rows = np.concatenate([*parts, previous])
        return rows[np.diff(rows[:, 0], prepend=-np.inf) > 0]

    def shifted(self, seconds: float) -> "Table":
        """A table with `seconds` added to every time."""
        table = Table(self.width)
        for block in self.blocks():
            table.append(np.column_stack([block[:, 0] + seconds, block[:, 1:]]))
        return table


def clock_jumps(times: Array, previous: float, tolerance: float = 0.0) -> list[int]:
    """The indices at which a new pass starts: the clock went back by more than `tolerance`, or was set forward."""
    steps = np.diff(times, prepend=previous)
    return list(np.flatnonzero((steps < -tolerance) | (steps > MAX_PAUSE)))
