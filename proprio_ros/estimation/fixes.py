"""Outside fixes of a robot's pose. They move `map → odom`, so that the pose in odom stays continuous (REP 105).

A pose is (x, y, yaw) for a robot on a plane and (x, y, z, yaw) for any other: gravity keeps both frames level.
"""

import math
from bisect import bisect_right
from collections import deque
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np

from proprio_ros.estimation.estimate import Array, Estimate, Values
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.poses import compose, invert
from proprio_ros.estimation.rotations import wrap, yaw_of
from proprio_ros.problems import Level, Notice

NO_YAW_VARIANCE = 1.0  # rad²: a fix with more, or with a negative one, gives the position alone
UNIFORM_YAW_VARIANCE = math.pi**2 / 3  # rad², of a heading about which nothing is known
UNKNOWN_VARIANCE = 1e3  # m²: a fix with this much in height has not measured it
LARGEST_POSE, LARGEST_VARIANCE = 1e8, 1e12  # m and m²: anything larger is malformed
NIS_GATES = {2: 18.4, 3: 21.1, 4: 23.5}  # by degrees of freedom: χ² that a sound fix passes once in 10,000

MALFORMED, TOO_FAR = "malformed", "too far from the estimate"
TOO_OLD = "stamped too far from the sensors' time; fixes must be on the same clock, and at most a second late"


class FixParameters(Parameters):
    """How fixes are gated."""

    refusals: int = tuned(3, "", "Refused fixes in a row that must agree with each other before the filter gives way.")
    refusal_time: float = tuned(2.0, "s", "The time that they must span, so that a burst of bad ones moves nothing.")
    longest_refusal: float = tuned(10.0, "s", "After this, the filter gives way even to fixes that do not agree.")
    odometry_error: float = tuned(0.1, "m/m", "The most by which odometry is taken to misjudge a distance.")
    max_age: float = tuned(1.25, "s", "Odometry carries a fix no further: a second, and the wait for the next update.")
    min_std: float = tuned(1e-3, "m, rad", "Added to each fix's own, for senders that leave the covariance at zero.")
    alignment_std: float = tuned(0.2, "rad", "Positions alone must give the map's heading this well before it is used.")
    alignment_distance: float = tuned(0.0, "m", "And the robot must have moved this far.")


class PoseFix(NamedTuple):
    """An outside measurement of base_link in the map frame."""

    time: float  # s: when it was true, which may be some time ago
    pose: Array
    covariance: Array


class SpatialFix(NamedTuple):
    """An outside measurement in 3D, as it arrives."""

    time: float  # s; 0 stands for now
    position: Array  # m, in the map frame
    orientation: Values | None = None  # x, y, z, w; None for a position alone
    covariance: Array | None = None  # 6 × 6, as in REP 103
    mounting: Values = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)  # pose in base_link of the frame that was measured

    def planar(self) -> PoseFix:
        """For a robot on a plane, whose base_link was measured."""
        covariance = np.zeros((3, 3)) if self.covariance is None else self.covariance[np.ix_([0, 1, 5], [0, 1, 5])]
        if self.orientation is None:
            covariance[2, 2] = NO_YAW_VARIANCE
        yaw = 0.0 if self.orientation is None else yaw_of(self.orientation)
        return PoseFix(self.time, np.append(self.position[:2], yaw), covariance)


class MapFilter(Protocol):
    """A filter that holds base_link's pose in the map."""

    def map_pose(self) -> Array: ...

    def fuse(self, pose: Array, covariance: Array, gate: float) -> float:
        """Correct with a measured pose, whose yaw may be NaN. Returns the NIS; from `gate` on, nothing changes."""

    def place(self, pose: Array, covariance: Array) -> None:
        """Replace the pose and all that was known about it."""


class _Sighting(NamedTuple):
    """One instant, as a fix and the odometry each saw it."""

    time: float
    in_map: Array
    in_odom: Array
    variance: float  # m², of the fix along a level axis


class PoseFixes:
    """Brings fixes up to the present, gates them, and keeps `map_to_odom`, which it changes in place."""

    def __init__(self, map_filter: MapFilter, map_to_odom: Array, parameters: FixParameters | None = None) -> None:
        self._filter, self.map_to_odom, self._parameters = map_filter, map_to_odom, parameters or FixParameters()
        self._track: deque[Estimate] = deque()
        self._anchor: _Sighting | None = None  # the first fix without yaw
        self._last_refused: _Sighting | None = None  # of the present run of refusals,
        self._refusing_since = self._agreeing_since = 0.0  # when that began, and when those that agree did,
        self._agreeing = 0  # and how many those are
        self._support = 0  # fixes on which the map's place rests
        self._cause = ""  # why the last fix was refused, if it was
        self.is_aligned = False  # whether the map's heading is known
        self.used = self.refused = 0

    def remember(self, estimate: Estimate) -> None:
        """Keep an estimate, for fixes that arrive late. Five to twenty a second are enough."""
        track, oldest = self._track, estimate.time - self._parameters.max_age
        track.append(estimate)
        while len(track) > 1 and track[1].time < oldest:
            track.popleft()

    def move_odom(self, odom_pose: Array) -> None:
        """Move odom under the robot, as `set_pose` does. Until a fix has placed the map, the map moves with it."""
        self._track.clear()
        self._anchor = self._last_refused = None
        if self.used:
            self.keep_odom_at(odom_pose)
        else:
            self._filter.place(odom_pose, np.zeros((len(odom_pose), len(odom_pose))))

    def correct(self, fix: PoseFix, now: float, odom_pose: Array) -> None:
        """Apply a fix, unless it is malformed, too old or too far off. `odom_pose` is the one published at `now`."""
        self._cause = self._apply(fix, now, odom_pose)
        if self._cause:
            self.refused += 1
        else:
            self.used, self._support, self._last_refused = self.used + 1, self._support + 1, None
            self.keep_odom_at(odom_pose)

    def keep_odom_at(self, odom_pose: Array) -> None:
        """Set `map_to_odom` so that the filter's pose in the map is this one in odom."""
        self.map_to_odom[:] = compose(self._filter.map_pose(), invert(odom_pose))

    def nearest(self, time: float) -> Estimate | None:
        """Of the estimates that are remembered."""
        return min(self._around(time), key=lambda each: abs(each.time - time), default=None)

    def _around(self, time: float) -> list[Estimate]:
        """The last remembered estimate up to `time` and the first after it, where there are such."""
        after = bisect_right(self._track, time, key=attrgetter("time"))
        return [self._track[index] for index in (after - 1, after) if 0 <= index < len(self._track)]

    def _odom_pose_at(self, time: float, now: float, odom_pose: Array) -> Array:
        """The pose at an earlier time, from the estimates that were remembered."""
        axes = len(odom_pose) - 1
        known = [(each.time, level_pose(each, axes)) for each in self._around(time)] + [(now, odom_pose)] * 2
        (start, first), (end, second) = known[:2]
        change = second - first
        change[-1] = wrap(change[-1])
        return first + change * (min(max((time - start) / (end - start), 0.0), 1.0) if end > start else 0.0)

    def _apply(self, fix: PoseFix, now: float, odom_pose: Array) -> str:
        """Returns why the fix is refused, or "" if it is used."""
        noise = np.array(fix.covariance, float)
        has_yaw = 0 <= noise[-1, -1] < NO_YAW_VARIANCE
        if not has_yaw:
            noise[-1], noise[:, -1] = 0.0, 0.0
        noise = (noise + noise.T) / 2 + self._parameters.min_std**2 * np.eye(len(noise))
        if not _is_well_formed(fix.pose, noise):
            return MALFORMED
        if not abs(now - fix.time) <= self._parameters.max_age:
            return TOO_OLD

        then = self._odom_pose_at(fix.time, now, odom_pose)
        sighting = _Sighting(now, fix.pose, then, (noise[0, 0] + noise[1, 1]) / 2)
        if self.is_aligned:
            measured, gate = self._carried_forward(sighting, has_yaw, odom_pose), NIS_GATES[len(noise) - 1 + has_yaw]
            if self._filter.fuse(measured if has_yaw else np.append(measured[:-1], np.nan), noise, gate) < gate:
                return ""
        if self.is_aligned or (self._anchor and not self._agree(self._anchor, sighting)):
            if not self._gives_way(sighting):
                return TOO_FAR
            self._anchor, self._support = None, 0
        self._align(sighting, noise, odom_pose, has_yaw)
        return ""

    def _carried_forward(self, sighting: _Sighting, has_yaw: bool, odom_pose: Array) -> Array:
        """The fix plus the odometry since its time, with its yaw on the same turn as the filter's."""
        yaw = sighting.in_map[-1] if has_yaw else sighting.in_odom[-1] + self.map_to_odom[-1]
        measured = compose((*sighting.in_map[:-1], yaw), compose(invert(sighting.in_odom), odom_pose))
        own_yaw = self._filter.map_pose()[-1]
        measured[-1] = own_yaw + wrap(measured[-1] - own_yaw)
        return measured

    def _agree(self, first: _Sighting, second: _Sighting) -> bool:
        """Whether two fixes are as far apart as the odometry says. That holds however the map is turned."""
        in_map, in_odom = (abs(step) for step in _steps(first, second))
        noise = math.sqrt(NIS_GATES[2] * (first.variance + second.variance))
        return abs(in_map - in_odom) < noise + self._parameters.odometry_error * in_odom

    def _gives_way(self, sighting: _Sighting) -> bool:
        """Fixes that agree with each other and not with the filter: the robot was carried, or the map was moved."""
        parameters, last, now = self._parameters, self._last_refused, sighting.time
        self._last_refused = sighting
        if not last:
            self._refusing_since = now
        if not (last and self._agree(last, sighting)):
            self._agreeing, self._agreeing_since = 0, now
        self._agreeing += 1
        if self._support < parameters.refusals:  # the map itself rests on little, such as a wrong first fix
            is_outvoted = self._agreeing > self._support
        else:
            is_outvoted = (
                self._agreeing >= parameters.refusals and now - self._agreeing_since >= parameters.refusal_time
            )
        return is_outvoted or now - self._refusing_since > parameters.longest_refusal

    def _align(self, sighting: _Sighting, noise: Array, odom_pose: Array, has_yaw: bool) -> None:
        """Put the robot at the fix. Without yaw, the map's heading comes from two fixes far enough apart."""
        self.is_aligned = has_yaw
        if not has_yaw:
            self._anchor = self._anchor or sighting
            in_map, in_odom = _steps(self._anchor, sighting)
            variance = (self._anchor.variance + sighting.variance) / max(abs(in_odom) ** 2, 1e-12)
            noise[-1, -1] = min(variance, UNIFORM_YAW_VARIANCE)
            if variance < self._parameters.alignment_std**2 and abs(in_odom) >= self._parameters.alignment_distance:
                self.map_to_odom[-1], self.is_aligned = np.angle(in_map / in_odom), True
        if self.is_aligned:
            self._anchor = None
        measured = self._carried_forward(sighting, has_yaw, odom_pose)
        lever = np.eye(len(noise))  # an error in the heading has turned the way since the fix
        lever[:2, -1] = sighting.in_map[1] - measured[1], measured[0] - sighting.in_map[0]
        self._filter.place(measured, lever @ noise @ lever.T)

    def notices(self) -> list[Notice]:
        """Nothing until a fix has come. A lone outlier is no cause for a warning."""
        counts = f"{self.used} used, {self.refused} refused"
        persists = self._last_refused and self._last_refused.time > self._refusing_since
        if self._cause and (persists or self._cause != TOO_FAR):
            return [Notice("pose fixes", Level.WARN, f"{self._cause}: {counts}")]
        if self.refused > self.used:
            return [Notice("pose fixes", Level.WARN, f"most are refused; their covariance may be too small: {counts}")]
        if self.used and not self.is_aligned:
            return [Notice("pose fixes", Level.OK, f"no yaw given: the map's heading follows once it moves; {counts}")]
        return [Notice("pose fixes", Level.OK, counts)] if self.used else []


def level_pose(estimate: Estimate, axes: int = 3) -> Array:
    """That many axes of its position, and its yaw."""
    return np.array([*estimate.position.tolist()[:axes], yaw_of(estimate.orientation.tolist())])


def _steps(first: _Sighting, second: _Sighting) -> tuple[complex, complex]:
    """The level way from one to the other, in the map and in odom."""
    return complex(*(second.in_map - first.in_map)[:2]), complex(*(second.in_odom - first.in_odom)[:2])


def _is_well_formed(pose: Array, covariance: Array) -> bool:
    """False for NaN too."""
    is_bounded = np.abs(pose).max() < LARGEST_POSE and np.abs(covariance).max() < LARGEST_VARIANCE
    return bool(is_bounded and np.linalg.eigvalsh(covariance)[0] > 0)
