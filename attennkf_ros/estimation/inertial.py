"""What the IMU tells the filter: its motion between samples, whether it is at rest, and what to do in a gap."""

import math

from attennkf_ros.estimation import inekf
from attennkf_ros.estimation.algebra import (
    Record,
    Vector,
    add,
    add_scaled,
    apply_transposed,
    dot,
    follow,
    load,
    load_matrix,
    routine,
    scale,
    store,
    subtract,
)
from attennkf_ros.estimation.inekf import ACCEL_BIAS, COMPLIANCE, GRAVITY, GYRO_BIAS, VELOCITY, P, V

LONGEST_STEP = 0.1  # s; a longer wait for the IMU is a gap
REST_TIME = 0.3  # s without movement after which the robot is at rest
REST_RATE, REST_AGITATION = 0.04, 0.6  # rad/s and m/s² that count as movement
LOCKOUT_TIME = 0.7  # s of rejecting every stance foot, after which the filter doubts itself
LOCKOUT_NOISE = 1.4  # m/s²/√Hz
TILT_FACTOR = 6.0  # of the gyro's noise about the level axes in a walk, whose shocks and rocking it misreads
COAST_STEP, COAST_TIME = 0.02, 3.0  # s
COMPLIANCE_WALK = 1e-4  # m/√s


@routine
def is_resting(s: Record) -> bool:
    return s.motion.movement_age > REST_TIME and not s.method.textbook


@routine
def _integrate(s: Record, gyro: Vector, accel: Vector, dt: float, variances: Vector) -> None:
    """`variances` are what this step adds to the tilt, the heading and the velocity."""
    f, motion, covariance = s.filter, s.motion, s.filter.covariance
    inekf.add_attitude_variance(f, (variances[0], variances[0], variances[1]))
    for i in range(3):
        covariance[VELOCITY + i, VELOCITY + i] += variances[2]
        covariance[GYRO_BIAS + i, GYRO_BIAS + i] += s.tuning.gyro_bias_noise**2 * dt
        covariance[ACCEL_BIAS + i, ACCEL_BIAS + i] += s.tuning.accel_bias_noise**2 * dt
    if not (s.method.textbook or is_resting(s)):
        covariance[COMPLIANCE, COMPLIANCE] += COMPLIANCE_WALK**2 * dt
    before = load(f.columns[P])
    inekf.propagate(f, gyro, accel, dt)
    store(motion.turn, add_scaled(load(motion.turn), subtract(gyro, load(f.gyro_bias)), dt))
    store(motion.travel, add(load(motion.travel), subtract(load(f.columns[P]), before)))


@routine
def _between_samples(s: Record, gyro: Vector, accel: Vector, dt: float) -> tuple[Vector, Vector, Vector]:
    """The mean readings since the last sample, and their variances as `_integrate` takes them."""
    tuning = s.tuning
    heading, push = tuning.gyro_noise**2 * dt, tuning.accel_noise**2 * dt
    if s.method.textbook:
        return gyro, accel, (heading, heading, push)
    if is_resting(s):
        return gyro, accel, (0.1 * heading, 0.1 * heading, push)
    # What a signal did between two samples is known only as well as they agree: this covers impacts and slow drivers.
    gyro_change, accel_change = subtract(gyro, load(s.motion.gyro)), subtract(accel, load(s.motion.accel))
    tilt = TILT_FACTOR**2 * heading + dot(gyro_change, gyro_change) * (0.15 * dt) ** 2
    heading += (gyro_change[2] * 0.1 * dt) ** 2
    push += dot(accel_change, accel_change) * (0.3 * dt) ** 2
    if s.motion.trust_age > LOCKOUT_TIME:
        push += LOCKOUT_NOISE**2 * dt
    return add_scaled(gyro, gyro_change, -0.5), add_scaled(accel, accel_change, -0.5), (tilt, heading, push)


@routine
def _coasting(s: Record) -> tuple[Vector, Vector, Vector]:
    """Readings for a gap, in which the robot is taken to slow to a halt over a second or so without turning."""
    f = s.filter
    braking = apply_transposed(load_matrix(f.rotation), subtract((0.0, 0.0, GRAVITY), load(f.columns[V])))
    return load(f.gyro_bias), add(braking, load(f.accel_bias)), scale((0.1**2, 0.3**2, 0.7**2), COAST_STEP)


@routine
def predict(s: Record, gyro: Vector, accel: Vector, dt: float) -> None:
    """Propagate to the sample's time. A gap is crossed in short steps of growing uncertainty."""
    motion, gap = s.motion, dt > LONGEST_STEP
    if gap:
        for leg in range(4):
            inekf.release(s.filter, leg)
        motion.gap, motion.gap_age, s.ground.count = dt, 0.0, 0.0
    for _ in range(int(min(dt, COAST_TIME) / COAST_STEP) if gap else 1):
        mean_gyro, mean_accel, variances = _coasting(s) if gap else _between_samples(s, gyro, accel, dt)
        _integrate(s, mean_gyro, mean_accel, COAST_STEP if gap else dt, variances)
    store(motion.gyro, gyro)
    store(motion.accel, accel)
    motion.joint_age += dt
    motion.force_age += dt


@routine
def watch_movement(motion: Record, dt: float) -> None:
    mean_gyro, mean_accel, share = load(motion.mean_gyro), load(motion.mean_accel), follow(dt, 0.05)
    jolt = subtract(load(motion.accel), mean_accel)
    store(motion.mean_gyro, add_scaled(mean_gyro, subtract(load(motion.gyro), mean_gyro), share))
    store(motion.mean_accel, add_scaled(mean_accel, jolt, share))
    motion.agitation += follow(dt, 0.3) * (math.sqrt(dot(jolt, jolt)) - motion.agitation)
    weightless_or_pushed = abs(math.sqrt(dot(mean_accel, mean_accel)) - GRAVITY) > REST_AGITATION
    moving = dot(mean_gyro, mean_gyro) > REST_RATE**2 or motion.agitation > REST_AGITATION or weightless_or_pushed
    motion.movement_age = 0.0 if moving else motion.movement_age + dt
    motion.age += dt
    motion.gap_age += dt
    motion.swing_age += dt
    motion.pressure_age += dt
