"""From the filter's state to the published estimate. The compensator's correction enters here, and nowhere else."""

import math

from attennkf_ros.estimation.algebra import (
    Matrix,
    Record,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    exp,
    load,
    load_matrix,
    multiply,
    quaternion,
    routine,
    store,
    subtract,
)
from attennkf_ros.estimation.inekf import GYRO_BIAS, POSITION, VELOCITY, P, V
from attennkf_ros.estimation.slip import slip_level
from attennkf_ros.estimation.state import EXTRAS
from proprio_ros.estimation import estimate as fields

SLIP, CONTACT = EXTRAS["slip"].start, EXTRAS["contact"].start


@routine
def heading_frame(rotation: Matrix) -> Matrix:
    """The rotation from the heading frame to the world."""
    x, y = rotation[0][0], rotation[1][0]
    length = math.sqrt(x * x + y * y)
    cos, sin = (x / length, y / length) if length > 1e-9 else (1.0, 0.0)
    return (cos, -sin, 0.0), (sin, cos, 0.0), (0.0, 0.0, 1.0)


@routine
def _write_pose_covariance(s: Record, position: Vector) -> None:
    """The invariant error moves a point p by ξ_p + ξ_R × p; REP 103 wants that, then the rotation ξ_R itself."""
    covariance, out = s.filter.covariance, s.estimate[fields.POSE_COVARIANCE :]
    for j in range(3):
        attitude = load(covariance[j])
        mixed = add(load(covariance[j, POSITION:]), cross(attitude, position))
        store(out[6 * (3 + j) :], mixed)
        store(out[6 * (3 + j) + 3 :], attitude)
        out[3 + j], out[9 + j], out[15 + j] = mixed
        row = covariance[POSITION + j]
        store(out[6 * j :], add(load(row[POSITION:]), cross(load(row), position)))
    for j in range(3):
        x, y, z = cross((out[18 + j], out[24 + j], out[30 + j]), position)
        out[j] += x
        out[6 + j] += y
        out[12 + j] += z
        out[7 * j] += s.compensation.offset_variance[j]


@routine
def write_estimate(s: Record, dt: float) -> None:
    f, compensation, out = s.filter, s.compensation, s.estimate
    rotation, lever = load_matrix(f.rotation), load(s.robot.imu_position)
    heading, weight = heading_frame(rotation), compensation.weight
    rate = subtract(load(s.motion.gyro), load(f.gyro_bias))
    position = subtract(load(f.columns[P]), apply(rotation, lever))
    velocity = subtract(apply_transposed(rotation, load(f.columns[V])), cross(rate, lever))

    offset = add_scaled(load(compensation.offset), apply(heading, load(compensation.drift)), weight * dt)
    store(compensation.offset, offset)
    tilt, _ = exp(apply(heading, (weight * compensation.tilt[0], weight * compensation.tilt[1], 0.0)))

    out[fields.TIME] = s.motion.time
    store(out[fields.POSITION :], add(position, offset))
    i = fields.ORIENTATION
    out[i], out[i + 1], out[i + 2], out[i + 3] = quaternion(multiply(tilt, rotation))
    store(out[fields.LINEAR_VELOCITY :], add_scaled(velocity, load(compensation.velocity), weight))
    store(out[fields.ANGULAR_VELOCITY :], rate)
    _write_pose_covariance(s, position)

    covariance, twist = f.covariance, out[fields.TWIST_COVARIANCE :]
    x, y, z = covariance[VELOCITY], covariance[VELOCITY + 1], covariance[VELOCITY + 2]
    turned = multiply((load(x[VELOCITY:]), load(y[VELOCITY:]), load(z[VELOCITY:])), rotation)
    for j in range(3):  # the body's velocity error is Rᵀ ξ_v
        a, b, c = apply_transposed(turned, (rotation[0][j], rotation[1][j], rotation[2][j]))
        store(twist[6 * j :], ((1 - weight) * a, (1 - weight) * b, (1 - weight) * c))
        twist[7 * j] += weight * compensation.variance[j]
        twist[7 * (3 + j)] = s.tuning.gyro_noise**2 / max(dt, 1e-3) + covariance[GYRO_BIAS + j, GYRO_BIAS + j]
        compensation.offset_variance[j] += weight * compensation.variance[j] * 0.2 * dt

    for leg in range(4):
        foot = s.feet[leg]
        out[CONTACT + leg] = foot.contact
        out[SLIP + leg] = slip_level(foot.contact, foot.slip.speed) if foot.contact else 0.0
