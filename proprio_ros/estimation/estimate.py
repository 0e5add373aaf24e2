"""What an estimator is, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from struct import Struct
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from proprio_ros.estimation.records import Record, array, consecutive
from proprio_ros.problems import Notice

Array: TypeAlias = NDArray[np.float64]
Values: TypeAlias = Sequence[float] | Array


class Odometry(Record):
    """The start of `Estimate.data`, as a kernel fills it. After `time` it is the wire order of nav_msgs/Odometry."""

    time: float
    position: Array = array(3)
    orientation: Array = array(4)
    pose_covariance: Array = array(6, 6)
    linear_velocity: Array = array(3)
    angular_velocity: Array = array(3)
    twist_covariance: Array = array(6, 6)


# Where each part starts in `Estimate.data`.
TIME, POSITION, ORIENTATION, POSE_COVARIANCE, LINEAR_VELOCITY, ANGULAR_VELOCITY, TWIST_COVARIANCE = (
    part.start for part in Odometry.slices().values()
)
EXTRAS = Odometry.slices()["twist_covariance"].stop
_read_time: Callable[[bytearray], tuple[float]] = Struct(f"{8 * TIME}xd").unpack_from


def lay_out(**sizes: int) -> dict[str, slice]:
    """Place a robot's own outputs one after another, behind the odometry."""
    return consecutive(EXTRAS, **sizes)


class Estimate:
    """The state of base_link at one instant. A robot's own outputs are read by name: `estimate["slip"]`."""

    __slots__ = ("buffer", "extras")

    def __init__(self, buffer: bytearray, extras: Mapping[str, slice]) -> None:
        self.buffer = buffer  # a kernel fills it and messages are cut from it, so a live step never calls NumPy
        self.extras = extras

    @property
    def data(self) -> Array:
        """All its numbers, as one flat array."""
        return np.frombuffer(self.buffer)

    def __getitem__(self, name: str) -> Array:
        return self.data[self.extras[name]]

    @property
    def time(self) -> float:
        """Seconds, on the clock of the samples."""
        return _read_time(self.buffer)[0]

    @property
    def position(self) -> Array:
        """Metres, in the odom frame."""
        return self.data[POSITION:ORIENTATION]

    @property
    def orientation(self) -> Array:
        """Quaternion x, y, z, w of base_link in the odom frame."""
        return self.data[ORIENTATION:POSE_COVARIANCE]

    @property
    def pose_covariance(self) -> Array:
        """6 × 6: position, then rotations about the fixed axes of the odom frame (REP 103)."""
        return self.data[POSE_COVARIANCE:LINEAR_VELOCITY].reshape(6, 6)

    @property
    def linear_velocity(self) -> Array:
        """m/s, in base_link."""
        return self.data[LINEAR_VELOCITY:ANGULAR_VELOCITY]

    @property
    def angular_velocity(self) -> Array:
        """rad/s, in base_link."""
        return self.data[ANGULAR_VELOCITY:TWIST_COVARIANCE]

    @property
    def twist_covariance(self) -> Array:
        """6 × 6: linear, then angular velocity, in base_link."""
        return self.data[TWIST_COVARIANCE:EXTRAS].reshape(6, 6)


Publish: TypeAlias = Callable[[Estimate], None]


class Estimator(Protocol):
    """Arrays in, an estimate out: no ROS, no clock and no file access in a step."""

    def step(self, sample: Any, publish: Publish | None = None, /) -> Estimate | None:
        """Advance to the sample's time. Returns a new estimate, or None while starting.

        `publish` gets that estimate as early as can be, before any work that only later steps need.
        """

    def reset(self) -> None:
        """Forget everything and start again at the origin."""

    def set_pose(self, position: Values, orientation: Values) -> None:
        """Carry on from this pose of base_link in the odom frame (quaternion x, y, z, w)."""

    def configure(self, settings: Any) -> None:
        """Take new values of the robot's tunable settings, between two steps."""

    def notices(self) -> list[Notice]:
        """What a user should know about the estimator's present state."""
