"""From fixes in 3D and the odometry to `map → odom`, and the covariance of the pose in the map."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from attennkf_ros.estimation.localisation.map_filter import POSE, Drift, MapFilter, MapParameters
from proprio_ros import quaternions
from proprio_ros.estimation.estimate import Array, Estimate
from proprio_ros.estimation.fixes import (
    NO_YAW_VARIANCE,
    UNKNOWN_VARIANCE,
    FixParameters,
    PoseFix,
    PoseFixes,
    SpatialFix,
    level_pose,
)
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.rotations import quaternion, rotation_matrix
from proprio_ros.problems import InputError, Level, Notice

LEVEL_AXES = np.ix_([0, 1, 2, 5], [0, 1, 2, 5])  # x, y, z and yaw in a 6 × 6 covariance
MOST_WAITING = 64  # fixes
UP = np.array([0.0, 0.0, 1.0])


class GatingParameters(FixParameters):
    alignment_distance: float = tuned(1.0, "m", "A rough heading would put the next second's walk far off.")


class LocaliserParameters(Parameters):
    """Outside fixes."""

    period: float = tuned(0.05, "s", "Between updates. Each takes the newest fix, as closer ones share their errors.")
    position_floor: float = tuned(0.02, "m", "No fix is taken to be surer: sources give no covariance, or a tiny one.")
    heading_floor: float = tuned(0.01, "rad", "The same, of its heading.")
    largest_tilt: float = tuned(0.15, "rad", "A first fix tilted further from the odometry shows a map that is tilted.")
    gating: GatingParameters
    drift: MapParameters


class Localiser:
    """Call `update` with an estimate every `period`. `map_to_odom` stays zero until fixes have placed the map."""

    def __init__(self, parameters: LocaliserParameters, on_drift: Callable[[Drift], None]) -> None:
        self._parameters = parameters
        self._filter = MapFilter(parameters.drift, on_drift)
        self._fixes = PoseFixes(self._filter, np.zeros(POSE.stop), parameters.gating)
        self._waiting: deque[SpatialFix] = deque(maxlen=MOST_WAITING)
        self._last: Estimate | None = None  # to which the filter has been predicted
        self._has_jumped = False
        self._levelling = np.eye(3)  # from the map's axes to level ones,
        self._pivot = np.zeros(3)  # about this point
        self.map_to_odom, self.covariance = np.zeros(7), np.zeros((6, 6))

    def add(self, fix: SpatialFix) -> None:
        try:
            position, covariance = (
                np.reshape(fix.position, 3),
                np.zeros(36) if fix.covariance is None else fix.covariance,
            )
            orientation = None if fix.orientation is None else np.array(fix.orientation, float).reshape(4)
            arrays = position.astype(float), orientation, np.array(covariance, float).reshape(6, 6)
        except (ValueError, TypeError) as error:
            raise InputError("a fix needs x, y, z, a quaternion or None, and a 6 × 6 covariance or None") from error
        self._waiting.append(SpatialFix(fix.time, *arrays, fix.mounting))

    def update(self, estimate: Estimate) -> bool:
        """Returns whether `map_to_odom` and `covariance` have changed."""
        if self._has_jumped:
            self._fixes.move_odom(level_pose(estimate))
            self._last, self._has_jumped = None, False
        self._fixes.remember(estimate)
        if not (self._waiting or self._fixes.used):
            return False
        pose = level_pose(estimate)
        if self._fixes.used and self._last:
            self._filter.predict(self._last, estimate)
            self._fixes.keep_odom_at(pose)
        self._last = estimate
        if fix := self._take_newest(estimate.time):
            with np.errstate(all="ignore"):  # numbers that overflow make a malformed fix, which is refused
                self._fixes.correct(self._level_fix(fix, estimate), estimate.time, pose)
        if self._fixes.is_aligned:
            self._write(estimate)
        return self._fixes.is_aligned

    def move_odom(self) -> None:
        """The odometry is about to jump, and the robot is not."""
        self._has_jumped = True

    def notices(self) -> list[Notice]:
        tilt = math.degrees(math.acos(min(self._levelling[2, 2], 1.0)))
        message = f"it is tilted by {tilt:.0f}°; if the sensor is tilted instead, declare its frame on /tf_static"
        return self._fixes.notices() + ([Notice("map", Level.OK, message)] if tilt else [])

    def _take_newest(self, now: float) -> SpatialFix | None:
        """A fix that is ahead of the sensors waits for them, unless it is so far ahead that it will be refused."""
        newest, waiting = None, self._waiting
        while waiting and not now < waiting[0].time < now + self._parameters.gating.max_age:
            newest = waiting.popleft()
        return newest

    def _level_fix(self, fix: SpatialFix, estimate: Estimate) -> PoseFix:
        """The fix as x, y, z and yaw of base_link, in a map with a vertical z axis."""
        p, time = self._parameters, fix.time or estimate.time
        then = self._fixes.nearest(time) or estimate
        lever, turn = np.array(fix.mounting[:3]), rotation_matrix(fix.mounting[3:])
        covariance = np.array(fix.covariance)
        if fix.orientation is None:
            heading = rotation_matrix(quaternions.about_axis(2, self._fixes.map_to_odom[3]))
            attitude = heading @ rotation_matrix(then.orientation)
            covariance[3:], covariance[:, 3:] = 0.0, 0.0
        else:
            attitude = rotation_matrix(fix.orientation) @ turn.T
            if not self._fixes.used and covariance[2, 2] < UNKNOWN_VARIANCE:
                self._find_levelling(fix, attitude @ rotation_matrix(then.orientation)[2], covariance)
            attitude = self._levelling @ attitude
        position = self._pivot + self._levelling @ (fix.position - self._pivot) - attitude @ lever

        covariance = _turned(covariance, self._levelling)[LEVEL_AXES]
        floors = np.square([p.position_floor] * 3 + [p.heading_floor])
        covariance += np.diag((floors - np.abs(covariance.diagonal())).clip(0))
        if covariance[2, 2] >= UNKNOWN_VARIANCE:
            position[2], covariance[2], covariance[:, 2] = then.position[2] + self._fixes.map_to_odom[2], 0.0, 0.0
            covariance[2, 2] = UNKNOWN_VARIANCE
        if fix.orientation is None:
            covariance[3, 3] = -1.0
        return PoseFix(time, np.append(position, math.atan2(attitude[1, 0], attitude[0, 0])), covariance)

    def _find_levelling(self, fix: SpatialFix, up: Array, covariance: Array) -> None:
        """A lidar odometry's map has the tilt that the lidar started with. `up` is the vertical in the map's axes."""
        tilt = math.acos(np.clip(up[2], -1, 1))
        is_tilted = tilt > self._parameters.largest_tilt and 0 <= covariance[3, 3] + covariance[4, 4] < NO_YAW_VARIANCE
        self._levelling, self._pivot = np.eye(3), np.zeros(3)
        if is_tilted and np.isfinite(fix.position).all():
            axis = np.cross(up, UP) if np.hypot(*up[:2]) > 1e-9 else np.array([1.0, 0.0, 0.0])
            self._levelling = rotation_matrix([*axis / np.linalg.norm(axis) * math.sin(tilt / 2), math.cos(tilt / 2)])
            self._pivot = np.array(fix.position, float)

    def _write(self, estimate: Estimate) -> None:
        *shift, yaw = self._fixes.map_to_odom.tolist()
        cos, sin, back = math.cos(yaw), math.sin(yaw), self._levelling.T
        heading = np.array([(cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)])
        self.map_to_odom[:3] = self._pivot + back @ (shift - self._pivot)
        self.map_to_odom[3:] = quaternion((back @ heading).tolist())
        level = np.zeros((6, 6))
        level[3:5, 3:5] = heading[:2, :2] @ estimate.pose_covariance[3:5, 3:5] @ heading[:2, :2].T
        level[LEVEL_AXES] = self._filter.covariance[POSE, POSE]
        self.covariance = _turned(level, back)


def _turned(covariance: Array, rotation: Array) -> Array:
    """A pose's 6 × 6 covariance in other axes."""
    both = np.zeros((6, 6))
    both[:3, :3] = both[3:, 3:] = rotation
    return both @ covariance @ both.T
