"""The published estimate: the state of base_link, with the invariant error's covariance converted to REP 103's."""

import math

from attennkf_ros.estimation.legs import LEG_COUNT
from attennkf_ros.estimation.signals import WINDOW
from attennkf_ros.estimation.stages.drift import HEADING, X
from attennkf_ros.estimation.state import ATTITUDE, GYRO_BIAS, POSITION, VELOCITY, Filter
from proprio_ros.estimation.estimate import Array, Odometry
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    UP,
    Vector,
    add_matrix,
    apply,
    apply_transposed,
    cross,
    diagonal,
    load_at,
    load_block,
    load_matrix,
    multiply,
    skew,
    store_block,
    subtract,
    transpose,
)


class QuadrupedOdometry(Odometry):
    """All of `Estimate.data`."""

    slip: Array = array(LEG_COUNT)
    contact: Array = array(LEG_COUNT)
    contact_probability: Array = array(LEG_COUNT)
    foot_force: Array = array(LEG_COUNT)  # the last raw reading, or NaN
    foot_positions: Array = array(3 * LEG_COUNT)  # m: the centres, in base_link
    foot_velocities: Array = array(3 * LEG_COUNT)  # m/s of the soles over the ground, in the axes of base_link
    ground_forces: Array = array(3 * LEG_COUNT)  # N, in the axes of base_link, or NaN
    gyro_bias: Array = array(3)
    accel_bias: Array = array(3)
    acceleration: Array = array(3)  # m/s² of the IMU in the axes of base_link, less gravity and the bias
    ground_plane: Array = array(4)  # the unit normal n and d, with n · p + d = 0 in odom, or NaN
    ground_height: float  # m of base_link straight above it
    map_to_odom: Array = array(7)  # these two are the localiser's
    map_pose_covariance: Array = array(36)
    compensator_weight: float
    attention: Array = array(WINDOW)


ESTIMATE = QuadrupedOdometry.dtype  # with which a kernel reads `Estimate.buffer`
EXTRAS = {name: part for name, part in QuadrupedOdometry.slices().items() if name not in Odometry.slices()}


class Calibration(Record):
    """The settings of the same names."""

    stride_scale: float
    stride_angle: float
    gyro_axis_scales: Array = array(3)
    gyro_offsets: Array = array(3)
    joint_offsets: Array = array(3 * LEG_COUNT)


class Odom(Record):
    """The published track. It adds up the filter's corrected motion, so the filter can always start at zero."""

    position: Array = array(3)  # m, of base_link in odom
    last: Array = array(3)  # m: the filter's corrected position at the last step
    heading: float  # rad, at which the filter is to start


@routine
def base_motion(f: Filter, gyro: Vector, lever: Vector) -> tuple[Vector, Vector, Vector]:
    """Position of base_link in the world, and its linear and angular velocity in itself. The IMU is at `lever`."""
    R, rate = load_matrix(f.rotation), subtract(gyro, load_at(f.state, GYRO_BIAS))
    position = subtract(load_at(f.state, POSITION), apply(R, lever))
    return position, subtract(apply_transposed(R, load_at(f.state, VELOCITY)), cross(rate, lever)), rate


@routine
def calibrate_stride(motion: Vector, c: Calibration) -> Vector:
    """Scale and turn the level part of a motion in the world."""
    cos, sin, (x, y, z) = c.stride_scale * math.cos(c.stride_angle), c.stride_scale * math.sin(c.stride_angle), motion
    return cos * x - sin * y, sin * x + cos * y, z


@routine
def pose_covariance(f: Filter, position: Vector, drift: Array, out: Array) -> None:
    """REP 103 wants the error of the point p, ξ_p − [p]× ξ_R, then ξ_R. `drift`, the drift stage's, is added."""
    P, cross_p = f.covariance, skew(position)
    attitude = load_block(P, ATTITUDE, ATTITUDE)
    mixed = add_matrix(load_block(P, POSITION, ATTITUDE), multiply(cross_p, attitude), -1.0)
    own = add_matrix(load_block(P, POSITION, POSITION), multiply(cross_p, load_block(P, ATTITUDE, POSITION)), -1.0)
    store_block(out, 0, 0, add_matrix(add_matrix(own, multiply(mixed, cross_p), 1.0), load_block(drift, X, X), 1.0))
    x, y, z = load_at(drift[HEADING], X)
    mixed = add_matrix(mixed, ((0.0, 0.0, x), (0.0, 0.0, y), (0.0, 0.0, z)), 1.0)
    store_block(out, 0, 3, mixed)
    store_block(out, 3, 0, transpose(mixed))
    store_block(out, 3, 3, add_matrix(attitude, diagonal(UP), drift[HEADING, HEADING]))


@routine
def twist_covariance(f: Filter, share: float, added: Vector, gyro_variance: float, out: Array) -> None:
    """The velocity's error in base_link is Rᵀ ξ_v. `share` of its covariance counts, beside the `added` variances."""
    P, R = f.covariance, load_matrix(f.rotation)
    own = multiply(transpose(R), multiply(load_block(P, VELOCITY, VELOCITY), R))
    store_block(out, 0, 0, add_matrix(diagonal(added), own, share))
    for i in range(3):
        out[3 + i, 3 + i] = gyro_variance + P[GYRO_BIAS + i, GYRO_BIAS + i]
