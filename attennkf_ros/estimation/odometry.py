"""From the filter's state to the published estimate. The compensator's correction enters here, and nowhere else."""

import math

from attennkf_ros.estimation.algebra import (
    UP,
    ZERO,
    Record,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    cross,
    dot,
    exp,
    follow,
    heading_frame,
    load,
    load_matrix,
    multiply,
    quaternion,
    routine,
    scale,
    store,
    subtract,
)
from attennkf_ros.estimation.feet import FLIGHT_TIME
from attennkf_ros.estimation.inekf import GYRO_BIAS, POSITION, VELOCITY, P, V
from attennkf_ros.estimation.signals import OUTPUTS, WINDOW
from attennkf_ros.estimation.slip import slip_level
from attennkf_ros.estimation.state import EXTRAS
from proprio_ros.estimation import estimate as fields

SLIP, CONTACT, WEIGHT, ATTENTION = (part.start for part in EXTRAS.values())
TILT, VELOCITY_ERROR, DRIFT, VARIANCE, FAMILIARITY, PREDICTED_ATTENTION = (part.start for part in OUTPUTS.values())
# The noise settings are generous, to keep the filter from learning the feet's systematic errors. Its velocity is
# therefore better than it believes, by this factor in variance over simulated runs.
VELOCITY_CALIBRATION = 0.2
CATCH_UP_SPEED = 1.0  # m/s
FADE_TIME = 0.1  # s over which the compensator comes and goes
STEPPING_TIME = 0.5  # s after the last swing of a foot, beyond which the robot stands and nothing drifts
ERROR_DURATION = 0.2  # s for which a velocity error lasts, and so adds up to an error in position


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
def _predicted(s: Record, first: int, weight: float) -> Vector:
    values = s.compensation.prediction
    return weight * values[first], weight * values[first + 1], weight * values[first + 2]


@routine
def _write_twist_covariance(s: Record, weight: float, dt: float) -> None:
    """The filter's velocity error in base_link is Rᵀ ξ_v. The compensator predicts the variance that it leaves."""
    covariance, out = s.filter.covariance, s.estimate[fields.TWIST_COVARIANCE :]
    rotation, left = load_matrix(s.filter.rotation), _predicted(s, VARIANCE, weight)
    x, y, z = covariance[VELOCITY], covariance[VELOCITY + 1], covariance[VELOCITY + 2]
    turned = multiply((load(x[VELOCITY:]), load(y[VELOCITY:]), load(z[VELOCITY:])), rotation)
    share = (1 - weight) * (1.0 if s.method.textbook else VELOCITY_CALIBRATION)
    for j in range(3):
        row = apply_transposed(turned, (rotation[0][j], rotation[1][j], rotation[2][j]))
        store(out[6 * j :], scale(row, share))
        out[7 * j] += left[j]
        out[7 * (3 + j)] = s.tuning.gyro_noise**2 / dt + covariance[GYRO_BIAS + j, GYRO_BIAS + j]
        s.compensation.offset_variance[j] += (left[2] if j == 2 else 0.5 * (left[0] + left[1])) * ERROR_DURATION * dt


@routine
def _fade(s: Record, dt: float) -> float:
    """The compensator's weight: 1 while the robot steps as it did in training, 0 at rest and in the air."""
    compensation = s.compensation
    active = s.motion.swing_age < STEPPING_TIME and s.motion.support_age < FLIGHT_TIME and s.motion.gap_age > 0.5
    compensation.active = 1.0 if active else 0.0
    target = compensation.active * compensation.prediction[FAMILIARITY]
    weight = compensation.weight + follow(dt, FADE_TIME) * (target - compensation.weight)
    compensation.weight = 0.0 if weight < 1e-6 else weight
    return compensation.weight


@routine
def _withhold(s: Record, jump: Vector, dt: float) -> Vector:
    """Feet that find the ground again also mend the position, at once. The odom frame must not jump (REP 105)."""
    withheld = add(load(s.compensation.withheld), jump)
    length, allowed = math.sqrt(dot(withheld, withheld)), math.inf if s.method.textbook else CATCH_UP_SPEED * dt
    withheld = scale(withheld, 1 - allowed / length) if length > allowed else ZERO
    store(s.compensation.withheld, withheld)
    return withheld


@routine
def write_estimate(s: Record, jump: Vector, dt: float) -> None:
    """`jump` is how far this step's correction has moved the position."""
    f, out = s.filter, s.estimate
    rotation, lever = load_matrix(f.rotation), load(s.robot.imu_position)
    rate = subtract(load(s.motion.gyro), load(f.gyro_bias))
    position = subtract(load(f.columns[P]), apply(rotation, lever))
    velocity = subtract(apply_transposed(rotation, load(f.columns[V])), cross(rate, lever))

    weight, offset = _fade(s, dt), load(s.compensation.offset)
    if weight:  # attitude by the exponential, velocity and position by addition
        heading, tilt = heading_frame(rotation), _predicted(s, TILT, weight)
        rotation = multiply(exp(apply(heading, (tilt[0], tilt[1], 0.0)))[0], rotation)
        velocity = add(velocity, _predicted(s, VELOCITY_ERROR, weight))
        offset = add_scaled(offset, apply(heading, _predicted(s, DRIFT, weight)), dt)
        store(s.compensation.offset, offset)

    out[fields.TIME], i = s.motion.time, fields.ORIENTATION
    offset = subtract(add_scaled(offset, UP, s.ground.correction), _withhold(s, jump, dt))
    store(out[fields.POSITION :], add(position, offset))
    out[i], out[i + 1], out[i + 2], out[i + 3] = quaternion(rotation)
    store(out[fields.LINEAR_VELOCITY :], velocity)
    store(out[fields.ANGULAR_VELOCITY :], rate)
    _write_twist_covariance(s, weight, dt)
    _write_pose_covariance(s, position)
    for leg in range(4):
        foot = s.feet[leg]
        out[CONTACT + leg], out[SLIP + leg] = foot.contact, slip_level(foot.slip.speed) if foot.contact else 0.0
    out[WEIGHT] = weight
    for i in range(WINDOW):
        out[ATTENTION + i] = s.compensation.prediction[PREDICTED_ATTENTION + i]
