"""What is kept of one method's replay: enough to score it exactly and to draw it, whatever the bag's length."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from proprio_ros import quaternions
from proprio_ros.estimation import estimate as layout
from proprio_ros.estimation.estimate import Array
from proprio_ros.evaluation import tracks
from proprio_ros.evaluation.metrics import Metrics
from proprio_ros.problems import Level, Notice
from proprio_ros.settings import Settings


@dataclass(frozen=True)
class Estimates:
    """Many estimates, one `Estimate.data` a row. A robot's own outputs are read by name: `estimates["slip"]`."""

    data: Array
    extras: Mapping[str, slice]

    def __getitem__(self, name: str) -> Array:
        return self.data[:, self.extras[name]]

    def where(self, rows: np.ndarray) -> "Estimates":
        return Estimates(self.data[rows], self.extras)

    @cached_property
    def axes(self) -> int:
        """2 for a robot whose estimate never leaves the plane, else 3."""
        return 3 if np.ptp(self.track[:, 3]) else 2

    @property
    def time(self) -> Array:
        return self.data[:, layout.TIME]

    @property
    def track(self) -> Array:
        return self.data[:, : layout.POSE_COVARIANCE]

    @property
    def pose_covariance(self) -> Array:
        return self.data[:, layout.POSE_COVARIANCE : layout.LINEAR_VELOCITY].reshape(-1, 6, 6)

    @property
    def velocity(self) -> Array:
        return self.data[:, layout.LINEAR_VELOCITY : layout.ANGULAR_VELOCITY]

    @property
    def velocity_covariance(self) -> Array:
        return self.data[:, layout.TWIST_COVARIANCE : layout.EXTRAS].reshape(-1, 6, 6)[:, :3, :3]

    def map_track(self) -> Array:
        """The poses in the map frame, from the first pose fix on. It is empty for a robot that has had none."""
        if "map_to_odom" not in self.extras or not self["map_to_odom"].any():
            return self.track[:0]
        fixed = self.where(np.count_nonzero(self["map_to_odom"], axis=1) > 0)
        transforms = fixed["map_to_odom"]
        if transforms.shape[1] == 3:  # a robot in the plane gives x, y and yaw
            shift, turn = transforms * [1, 1, 0], quaternions.about_axis(2, transforms[:, 2])
        else:
            shift, turn = transforms[:, :3], transforms[:, 3:]
        positions = quaternions.rotate(turn, fixed.track[:, tracks.XYZ]) + shift
        return np.column_stack([fixed.time, positions, quaternions.compose(turn, fixed.track[:, tracks.QUATERNION])])

    @property
    def joint_covariance(self) -> Array:
        count = self["joints"].shape[1]
        return self["joint_covariance"].reshape(-1, count, count)


@dataclass(frozen=True)
class Errors:
    """One quantity against truth: a row for each instant, a column for each axis."""

    time: Array
    truth: Array
    error: Array
    covariance: Array

    @property
    def sigma(self) -> Array:
        return np.sqrt(self.covariance.diagonal(axis1=1, axis2=2).clip(0))


@dataclass
class Comparison:
    """A run against truth. The truth is moved into the odom frame, by position and heading at the first instant."""

    source: str = ""
    metrics: Metrics = field(default_factory=dict)
    errors: dict[str, Errors] = field(default_factory=dict)  # of position, heading, tilt, velocity, joints
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Stream:
    """One input of a run."""

    name: str
    messages: int
    rate: float  # Hz
    dropped: int


@dataclass(frozen=True)
class Overlay:
    """A track from elsewhere, such as the robot's own odometry, moved to start where the estimate is."""

    name: str
    track: Array
    metrics: Metrics  # against the truth, if there is any


@dataclass
class Run:
    """One method's replay of one bag."""

    method: str
    settings: Settings
    steps: int
    samples: Estimates  # a few thousand, evenly spread, and the last
    path_length: float  # m
    streams: list[Stream]
    notices: list[Notice]
    comparison: Comparison
    model: str = ""  # its file's name and digest
    intervals: Array = field(default_factory=lambda: np.empty((0, 3)))  # time, shortest and longest step there, s
    episodes: list[tuple[Notice, float, float]] = field(default_factory=list)  # warnings, with first and last time
    overlays: list[Overlay] = field(default_factory=list)

    @property
    def scored(self) -> tuple[float, float] | None:
        """The first and last time that was held against truth, counted from the start."""
        errors = next(iter(self.comparison.errors.values()), None)
        return (errors.time[0] - self.start, errors.time[-1] - self.start) if errors else None

    @property
    def start(self) -> float:
        return float(self.samples.time[0])

    @property
    def duration(self) -> float:
        return float(self.samples.time[-1]) - self.start

    @property
    def level(self) -> Level:
        return max((notice.level for notice in self.notices), default=Level.OK)
