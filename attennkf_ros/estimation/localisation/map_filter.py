"""An EKF of base_link's pose in the map, driven by the odometry, that also learns how the odometry errs.

With the odometry's step d (turned into the map's axes), its turn Δψ and the time Δt spent moving:

    x, y ← x, y + (1 + stride) R(δψ + stride_angle) d
    z    ← z + d_z + climb |d| + slope · d
    ψ    ← ψ + (1 + turn_scale) Δψ − turn_bias Δt

`stride`, `stride_angle`, `turn_scale` and `turn_bias` are handed to the InEKF after each fix and then count as zero
here, so that odom itself drifts less. Height stays the InEKF's own business, as `slope` may be the map's tilt.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from attennkf_ros.estimation.legs import LEG_COUNT
from attennkf_ros.estimation.output import ESTIMATE, QuadrupedOdometry
from proprio_ros.estimation import kalman
from proprio_ros.estimation.estimate import Array, Estimate
from proprio_ros.estimation.jit import bind, kernel
from proprio_ros.estimation.parameters import Parameters, tuned
from proprio_ros.estimation.rotations import wrap, yaw_of
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.states import State, States
from proprio_ros.estimation.vectors import load, subtract


class MapParameters(Parameters):
    """How the odometry is taken to err."""

    position_walk: float = tuned(0.012, "m/√m", "Drift that no scale or angle explains, on firm ground.")
    velocity_error_time: float = tuned(0.1, "s", "How long an error in velocity lasts, which makes it one in position.")
    slip_speed: float = tuned(0.15, "m/s", "Unseen speed of the body when its stance feet all have a slip level of 1.")
    heading_walk: float = tuned(
        0.003, "rad/√m", "Heading drift from twisting feet; a radian of turn counts as a metre."
    )
    moving_speed: float = tuned(0.02, "m/s", "Below this the feet hold the heading, and a gyro's bias does no harm.")
    stride_prior: float = tuned(0.03, "", "Real robots' paths are up to 8% short.")
    stride_angle_prior: float = tuned(0.015, "rad", "A robot that crabs, or a sensor that is mounted askew.")
    turn_scale_prior: float = tuned(0.01, "", "Real gyros under-read yaw by up to 1%.")
    turn_bias_prior: float = tuned(
        0.002, "rad/s", "What the InEKF leaves of the yaw bias, if it had no rest to learn in."
    )
    climb_prior: float = tuned(0.01, "m/m", "The odometry's height drift.")
    slope_prior: float = tuned(0.03, "m/m", "The tilt of a map that was levelled by how the robot happened to stand.")
    stride_walk: float = tuned(0.001, "1/√s", "Stride and height drift change with the ground and the speed.")
    turn_bias_walk: float = tuned(5e-5, "rad/s/√s", "The InEKF keeps moving its own estimate of the bias.")


STATES = States(
    position=State(3),
    heading=State(1),
    stride=State(1, "stride_prior", "stride_walk"),
    stride_angle=State(1, "stride_angle_prior"),
    turn_scale=State(1, "turn_scale_prior"),
    turn_bias=State(1, "turn_bias_prior", "turn_bias_walk"),
    rise=State(
        3, ("climb_prior", "slope_prior", "slope_prior"), ("stride_walk", 0.0, 0.0)
    ),  # climb, then the slope along the map's x and y
)
X, Y, Z = range(STATES.first("position"), STATES["position"].stop)
HEADING, STRIDE, STRIDE_ANGLE, TURN_SCALE, TURN_BIAS = map(
    STATES.first, ("heading", "stride", "stride_angle", "turn_scale", "turn_bias")
)
CLIMB, SLOPE_X, SLOPE_Y = range(STATES.first("rise"), STATES["rise"].stop)
POSE, HANDED_OVER = slice(X, HEADING + 1), slice(STRIDE, TURN_BIAS + 1)


class Drift(NamedTuple):
    """What to add to the odometry's calibration."""

    stride: float
    stride_angle: float  # rad
    turn_scale: float
    turn_bias: float  # rad/s


@kernel
def _predict(p: MapParameters, mean: Array, P: Array, walks: Array, before: bytearray, after: bytearray) -> None:
    """Follow the odometry from one estimate's buffer to another's."""
    last: QuadrupedOdometry = np.frombuffer(before, ESTIMATE)[0]
    now: QuadrupedOdometry = np.frombuffer(after, ESTIMATE)[0]
    dt, (dx, dy, dz) = abs(now.time - last.time), subtract(load(now.position), load(last.position))
    yaw = yaw_of(last.orientation)
    cos, sin = math.cos(mean[HEADING] - yaw), math.sin(mean[HEADING] - yaw)
    x, y, turn = cos * dx - sin * dy, sin * dx + cos * dy, wrap(yaw_of(now.orientation) - yaw)
    distance = math.hypot(x, y)
    way = distance + abs(turn)
    moving_time = min(dt, way / p.moving_speed)
    mean[X], mean[Y], mean[HEADING] = mean[X] + x, mean[Y] + y, mean[HEADING] + turn
    mean[Z] += dz + mean[CLIMB] * distance + mean[SLOPE_X] * x + mean[SLOPE_Y] * y

    for target, source, derivative in (
        (X, HEADING, -y), (X, STRIDE, x), (X, STRIDE_ANGLE, -y),
        (Y, HEADING, x), (Y, STRIDE, y), (Y, STRIDE_ANGLE, x),
        (Z, CLIMB, distance), (Z, SLOPE_X, x), (Z, SLOPE_Y, y),
        (HEADING, TURN_SCALE, turn), (HEADING, TURN_BIAS, -moving_time),
    ):  # fmt: skip
        kalman.couple(P, target, source, derivative)
    kalman.add_random_walks(P, walks, moving_time)
    twist = now.twist_covariance
    unseen = (twist[0, 0] + twist[1, 1] + twist[2, 2]) / 3 + (p.slip_speed * _least_stance_slip(now)) ** 2
    for axis in (X, Y, Z):
        P[axis, axis] += p.position_walk**2 * distance + unseen * dt * max(dt, p.velocity_error_time)
    P[HEADING, HEADING] += p.heading_walk**2 * way + max(now.pose_covariance[5, 5] - last.pose_covariance[5, 5], 0.0)


@routine
def _least_stance_slip(estimate: QuadrupedOdometry) -> float:
    least = math.inf
    for leg in range(LEG_COUNT):
        if estimate.contact[leg] > 0:
            least = min(least, estimate.slip[leg])
    return least if least < math.inf else 0.0


@kernel
def _update(P: Array, correction: Array, work: Array, residual: Array, H: Array, noise: Array, gate: float) -> float:
    nis = kalman.update(P, correction, work, residual, ((X, H),), noise, gate, None)
    kalman.symmetrise(P)
    return nis


class MapFilter:
    def __init__(self, parameters: MapParameters, on_drift: Callable[[Drift], None]) -> None:
        self._on_drift = on_drift
        self.mean, self.covariance = STATES.initial_mean(parameters), STATES.prior_covariance(parameters)
        self._correction, self._H = np.zeros(STATES.size), np.eye(POSE.stop)
        process = parameters.record(), self.mean, self.covariance, STATES.walk_variances(parameters)
        self._predict = bind(_predict, process, bytearray(), bytearray())
        fixed = self.covariance, self._correction, np.zeros(kalman.work_shape(STATES.size, POSE.stop))
        self._update = bind(_update, fixed, self.mean, self._H, self._H, 0.0)

    def map_pose(self) -> Array:
        return self.mean[POSE].copy()

    def predict(self, last: Estimate, estimate: Estimate) -> None:
        self._predict(last.buffer, estimate.buffer)

    def fuse(self, pose: Array, covariance: Array, gate: float) -> float:
        rows, correction = POSE.stop - math.isnan(pose[HEADING]), self._correction
        nis: float = self._update((pose - self.mean[POSE])[:rows], self._H, np.ascontiguousarray(covariance), gate)
        if nis < gate:
            self._on_drift(Drift(*correction[HANDED_OVER].tolist()))
            correction[HANDED_OVER] = 0.0
            self.mean += correction
            correction.fill(0.0)
        return nis

    def place(self, pose: Array, covariance: Array) -> None:
        kalman.marginalise(self.covariance, X, POSE.stop)
        self.mean[POSE], self.covariance[POSE, POSE] = pose, covariance
