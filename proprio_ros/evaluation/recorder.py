"""Takes a replay's estimates in blocks: writes them as text, and keeps what scoring and the report need."""

import math
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation.run import Estimates
from proprio_ros.evaluation.table import Table, clock_jumps
from proprio_ros.outputs import joint_names
from proprio_ros.problems import Level, Notice

FILES = TRAJECTORY, MAP_TRAJECTORY, JOINTS = "trajectory.tum", "trajectory_map.tum", "joints.csv"
TUM_LINE = "%.6f %.6f %.6f %.6f %.8f %.8f %.8f %.8f\n"
OTHER_PASSES = "other_passes"
MOST_SAMPLES = 8192  # whole estimates kept; at least half as many are, of a run that has them


def variant(name: str, label: str) -> str:
    """A file name with a label before its suffix, as in trajectory.sr.tum."""
    stem, _, suffix = name.rpartition(".")
    return f"{stem}.{label}.{suffix}" if label else name


class Pass:
    """The estimates between two jumps of the clock. Most bags have just one such pass."""

    def __init__(self, folder: Path, index: int, extras: Mapping[str, slice]) -> None:
        self.index = index
        self.motion = Table(11)  # every estimate's time, pose and velocity
        self.files = {name: folder / variant(name, f"pass{index}") for name in FILES}
        self._extras = extras
        self._samples: list[Array] = []
        self._stride = 1

    @property
    def duration(self) -> float:
        return float(self.motion.ends[-1, 0] - self.motion.ends[0, 0])

    def add(self, block: Estimates) -> None:
        self._write(TRAJECTORY, "", TUM_LINE, block.track)
        if len(in_map := block.map_track()):
            self._write(MAP_TRAJECTORY, "", TUM_LINE, in_map)
        if "joints" in self._extras:
            names = joint_names(block["joints"].shape[1])
            sigma = np.sqrt(block.joint_covariance.diagonal(axis1=1, axis2=2).clip(0))
            titles = ",".join(["t", *names, *(f"{name}_std" for name in names)]) + "\n"
            rows = np.column_stack([block.time, block["joints"], sigma])
            self._write(JOINTS, titles, ",".join(["%.6f"] * rows.shape[1]) + "\n", rows)
        if len(kept := block.data[-len(self.motion) % self._stride :: self._stride]):
            self._samples.append(kept.copy())
        self._last = block.data[-1:].copy()
        self.motion.append(np.column_stack([block.track, block.velocity]))
        if len(self.motion) > MOST_SAMPLES * self._stride:
            self._samples = [np.concatenate(self._samples)[::2].copy()]
            self._stride *= 2

    def samples(self) -> Estimates:
        """Whole estimates, evenly spread, and the last."""
        last = [self._last] if (len(self.motion) - 1) % self._stride else []
        return Estimates(np.concatenate([*self._samples, *last]), self._extras)

    def _write(self, name: str, titles: str, line: str, rows: Array) -> None:
        with self.files[name].open("a", encoding="ascii") as file:
            file.write(titles * (not self.motion) + line * len(rows) % tuple(rows.ravel().tolist()))


class Recorder:
    """Tools that read a trajectory need rising time, so the longest pass is written alone, and the others beside it."""

    def __init__(self, folder: Path, label: str = "") -> None:
        self.passes = 0
        self._folder, self._label = folder, label
        self._current: Pass | None = None
        self._longest: Pass | None = None

    @staticmethod
    def names(label: str = "") -> list[str]:
        """Every file that it may write."""
        names = [variant(name, label) for name in FILES]
        return [*names, *(variant(name, OTHER_PASSES) for name in names)]

    def path(self, name: str) -> Path:
        """Where this run's file of that name goes."""
        return self._folder / variant(name, self._label)

    def add(self, block: Estimates) -> None:
        previous = self._current.motion.ends[-1, 0] if self._current else math.nan
        for index, rows in enumerate(np.split(block.data, clock_jumps(block.time, previous))):
            if index or not self._current:
                self._end_pass()
                self._current = Pass(self._folder, self.passes, block.extras)
                self.passes += 1
            if len(rows):
                self._current.add(Estimates(rows, block.extras))

    def finish(self) -> Pass | None:
        """The longest pass; None if there was no estimate."""
        self._end_pass()
        for name, path in self._longest.files.items() if self._longest else ():
            if path.exists():
                path.rename(self.path(name))
        return self._longest

    def notices(self) -> list[Notice]:
        if not self._longest or self.passes == 1:
            return []
        name = variant(TRAJECTORY, self._label)
        message = (
            f"the clock jumps, which splits the bag into {self.passes} passes; {name} and the report hold the longest "
            f"(number {self._longest.index + 1}), and {variant(name, OTHER_PASSES)} the rest"
        )
        return [Notice("replay", Level.WARN, message)]

    def _end_pass(self) -> None:
        ended, self._current = self._current, None
        if ended and (not self._longest or ended.duration > self._longest.duration + 1e-3):
            ended, self._longest = self._longest, ended
        for name, path in ended.files.items() if ended else ():
            if path.exists():
                others = self._folder / variant(variant(name, self._label), OTHER_PASSES)
                with path.open("rb") as source, others.open("ab") as target:
                    if name == JOINTS and target.tell():
                        source.readline()  # the titles are there already
                    shutil.copyfileobj(source, target)
                path.unlink()
