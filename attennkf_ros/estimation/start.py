"""The rare events that rewrite the filter's state: starting from gravity, and moving the origin."""

import math

import numpy as np

from attennkf_ros.estimation.algebra import Record, rotation_matrix
from attennkf_ros.estimation.ground import GROUND
from attennkf_ros.estimation.inekf import (
    ACCEL_BIAS,
    ATTITUDE,
    COLUMNS,
    COMPLIANCE,
    FEET,
    FIRST_FOOT,
    GYRO_BIAS,
    POSITION,
    SIZE,
    VELOCITY,
    P,
)
from proprio_ros.estimation.estimate import Array, Values

TILT_PRIOR = 0.1  # rad: the first acceleration may be that of a robot in mid-stride
VELOCITY_PRIOR = 1.0  # m/s
# rad/s. Gravity corrects the bias about the level axes. About the vertical only the feet do, and they twist.
GYRO_BIAS_PRIOR = (0.002, 0.002, 0.0005)
ACCEL_BIAS_PRIOR = (0.025, 0.025, 0.1)  # m/s²
COMPLIANCE_PRIOR = 0.005  # m


def yaw_of(rotation: Array) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


def _about(axis: int, angle: float) -> Array:
    return rotation_matrix([*np.eye(3)[axis] * math.sin(angle / 2), math.cos(angle / 2)])


def start_filter(s: Record) -> None:
    """Start level with the gathered acceleration, with base_link at the filter's origin."""
    f, (x, y, z) = s.filter, s.motion.mean_accel
    pitch, roll = math.atan2(-x, math.hypot(y, z)), math.atan2(y, z)
    rotation = _about(2, s.motion.heading) @ _about(1, pitch) @ _about(0, roll)
    f.rotation, f.columns[P] = rotation.ravel(), rotation @ s.robot.imu_position
    deviations = np.zeros(SIZE)
    deviations[ATTITUDE : ATTITUDE + 2] = TILT_PRIOR
    deviations[VELOCITY:POSITION] = VELOCITY_PRIOR
    deviations[GYRO_BIAS:ACCEL_BIAS] = GYRO_BIAS_PRIOR
    deviations[ACCEL_BIAS:COMPLIANCE] = ACCEL_BIAS_PRIOR
    if not s.method.textbook:
        f.compliance, deviations[COMPLIANCE] = s.tuning.foot_compliance, COMPLIANCE_PRIOR
    deviations[[ATTITUDE + 2, *range(POSITION, FEET)]] = 1e-4  # known by definition, but consumers invert covariances
    f.covariance = np.diag(deviations**2)
    s.motion.started = 1.0


def move_origin(s: Record, position: Values, yaw: float) -> None:
    """Declare that base_link is at `position` with this heading, and exactly so. Tilt and velocity carry on."""
    s.compensation.offset, s.compensation.offset_variance, s.motion.heading = position, 1e-8, yaw
    s.compensation.withheld = 0
    if not s.motion.started:
        return
    f = s.filter
    rotation = f.rotation.reshape(3, 3)
    turn, origin = _about(2, yaw - yaw_of(rotation)), f.columns[P] - rotation @ s.robot.imu_position
    points = [P, *(FIRST_FOOT + np.flatnonzero(f.anchored))]
    # With the origin at base_link the error of a point d is ξ_d + ξ_R × origin, and base_link's own is taken from all.
    change = np.eye(SIZE)
    change[ATTITUDE + 2] = 0
    for column in points:
        change[3 + 3 * column : 6 + 3 * column, POSITION:FEET] -= np.eye(3)
    change[:GYRO_BIAS] = np.kron(np.eye(1 + COLUMNS), turn) @ change[:GYRO_BIAS]
    f.covariance = change @ f.covariance @ change.T
    f.covariance[ATTITUDE + 2, ATTITUDE + 2] = 1e-8
    f.columns[points] -= origin
    f.rotation, f.columns = (turn @ rotation).ravel(), f.columns @ turn.T
    s.ground = np.zeros((), GROUND)
    s.motion.travel, s.signals.updates = turn @ s.motion.travel, s.signals.updates @ turn.T
    for foot in s.feet:
        foot["foothold"] = 0
        foot["reach"], foot["slip"]["velocity"] = turn @ foot["reach"], turn @ foot["slip"]["velocity"]
