"""One step of the filter, from a sample to an estimate."""

import math

import numpy as np

from attennkf_ros.estimation import inekf
from attennkf_ros.estimation.algebra import (
    Record,
    Vector,
    add,
    add_scaled,
    apply,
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
from attennkf_ros.estimation.feet import (
    REST_TIME,
    choose_contacts,
    move_feet,
    observe_feet,
    sense_forces,
    update_anchors,
)
from attennkf_ros.estimation.inekf import ACCEL_BIAS, COMPLIANCE, GRAVITY, GYRO_BIAS, VELOCITY, P, V
from attennkf_ros.estimation.odometry import heading_frame, write_estimate
from attennkf_ros.estimation.signals import BODY_SIZE, FOOT_SIZE, INPUT_SIZE, PERIOD
from attennkf_ros.estimation.slip import slip_level
from proprio_ros.estimation.jit import kernel

# What a step leaves for Python to do.
STEPPED, PERIOD_ENDED, SKIPPED, READY_TO_START, DIVERGED = range(5)

GATHER_TIME = 0.1  # s of acceleration from which the first attitude is taken
LONGEST_STEP = 0.1  # s; a longer wait for the IMU is a gap
FLIGHT_TIME = 0.5  # s; with no foot down for longer, the robot is lying, carried or blind
LOCKOUT_TIME = 0.4  # s with every stance foot rejected, after which the filter doubts itself instead
REPEAT_TIME = 0.025  # s for which identical joint angles are taken for a repeat of the same reading
MAX_GYRO, MAX_ACCEL, MAX_ANGLE, MAX_FORCE = 100.0, 1000.0, 100.0, 1e9


@routine
def _bounded(values: np.ndarray, limit: float) -> bool:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return total < limit  # false for NaN too


@routine
def _has_new_joints(s: Record) -> bool:
    change = 0.0
    for i in range(12):
        change += abs(s.sample.joint_positions[i] - s.feet[i // 3].angles[i % 3])
    return change < MAX_ANGLE and (change > 0 or s.motion.joint_age > REPEAT_TIME or s.robot.textbook > 0)


@routine
def _watch_stillness(motion: Record, gyro: Vector, accel: Vector, dt: float) -> None:
    share = follow(dt, 0.05)
    mean_gyro = add_scaled(load(motion.mean_gyro), subtract(gyro, load(motion.mean_gyro)), share)
    store(motion.mean_gyro, mean_gyro)
    motion.agitation += follow(dt, 0.3) * (abs(math.sqrt(dot(accel, accel)) - GRAVITY) - motion.agitation)
    motion.still_time = (
        motion.still_time + dt if dot(mean_gyro, mean_gyro) < 0.04**2 and motion.agitation < 0.5 else 0.0
    )


@routine
def _predict(s: Record, gyro: Vector, accel: Vector, dt: float) -> None:
    """Propagate to the sample's time. A gap is crossed in short steps, coasting to a halt with growing uncertainty."""
    f, motion, tuning = s.filter, s.motion, s.tuning
    gap = dt > LONGEST_STEP
    steps = int(min(dt, 3.0) / 0.02) if gap else 1
    h = 0.02 if gap else dt
    gyro_change, accel_change = subtract(gyro, load(motion.gyro)), subtract(accel, load(motion.accel))
    for _ in range(steps):
        before = load(f.columns[P])
        turn_variance, push_variance = tuning.gyro_noise**2 * h, tuning.accel_noise**2 * h
        mean_gyro, mean_accel = gyro, accel
        if gap:
            braking = add_scaled((0.0, 0.0, GRAVITY), load(f.columns[V]), -1.0)
            mean_gyro = load(f.gyro_bias)
            mean_accel = add(apply_transposed(load_matrix(f.rotation), braking), load(f.accel_bias))
            turn_variance, push_variance = 0.1**2 * h, 0.7**2 * h
        elif not s.robot.textbook:
            # What a signal did between two samples is known only as well as they agree.
            mean_gyro, mean_accel = (
                add_scaled(gyro, gyro_change, -tuning.x[8]),
                add_scaled(accel, accel_change, -tuning.x[9]),
            )
            turn_variance += dot(gyro_change, gyro_change) * (tuning.x[10] * h) ** 2
            push_variance += dot(accel_change, accel_change) * (tuning.x[11] * h) ** 2
            if motion.rejected_time > LOCKOUT_TIME:
                push_variance += h * tuning.x[12]
        inekf.add_attitude_variance(f, (turn_variance, turn_variance, turn_variance))
        gyro_walk, accel_walk = tuning.gyro_bias_noise**2 * h, tuning.accel_bias_noise**2 * h
        for i in range(3):
            f.covariance[VELOCITY + i, VELOCITY + i] += push_variance
            f.covariance[GYRO_BIAS + i, GYRO_BIAS + i] += gyro_walk
            f.covariance[ACCEL_BIAS + i, ACCEL_BIAS + i] += accel_walk
        if not s.robot.textbook:
            f.covariance[COMPLIANCE, COMPLIANCE] += tuning.x[13] ** 2 * h
        inekf.propagate(f, mean_gyro, mean_accel, h)
        store(motion.turn, add_scaled(load(motion.turn), subtract(mean_gyro, load(f.gyro_bias)), h))
        store(motion.travel, add(load(motion.travel), subtract(load(f.columns[P]), before)))
    if gap:
        for leg in range(4):
            inekf.release(f, leg)
        motion.gap, motion.gap_age = dt, 0.0
    motion.gap_age += dt
    motion.joint_age += dt
    motion.force_age += dt


@routine
def _watch_support(s: Record, dt: float) -> None:
    """With no foot to stand on, the IMU alone would run away. A robot that lies or is carried goes nowhere fast."""
    f, motion = s.filter, s.motion
    contacts, least_noise = 0.0, math.inf
    for leg in range(4):
        if s.feet[leg].contact:
            contacts += 1
            least_noise = min(least_noise, s.feet[leg].slip.noise)
    motion.unsupported_time = 0.0 if contacts else motion.unsupported_time + dt
    if contacts:
        motion.rejected_time = motion.rejected_time + dt if least_noise > s.tuning.x[14] else 0.0
    resting = motion.still_time > REST_TIME
    if motion.unsupported_time > (0.0 if resting else FLIGHT_TIME):
        variance = (0.002 if resting else 0.3) ** 2 / dt
        noise = (variance, 0.0, 0.0), (0.0, variance, 0.0), (0.0, 0.0, variance)
        inekf.observe(f, VELOCITY + 0 * int(contacts), -1 + 0 * int(contacts), scale(load(f.columns[V]), -1.0), noise)


@routine
def _gather_signals(s: Record, dt: float) -> None:
    """Add this step to the compensator's inputs, in the order of BODY_INPUTS and FOOT_INPUTS."""
    f, sums = s.filter, s.signals.sums
    rotation = load_matrix(f.rotation)
    heading = heading_frame(rotation)
    x, y, z = apply_transposed(heading, apply(rotation, subtract(load(s.motion.accel), load(f.accel_bias))))
    turn = load(f.error)
    updates = apply_transposed(heading, turn)
    shift = subtract(load(f.error[inekf.POSITION :]), inekf.cross(load(f.columns[P]), turn))
    push = subtract(load(f.error[VELOCITY:]), inekf.cross(load(f.columns[V]), turn))
    sums[0] += rotation[2][0] * dt
    sums[1] += rotation[2][1] * dt
    store(sums[2:], add_scaled(load(sums[2:]), apply_transposed(heading, load(f.columns[V])), dt))
    store(sums[5:], add_scaled(load(sums[5:]), subtract(load(s.motion.gyro), load(f.gyro_bias)), dt))
    store(sums[8:], add_scaled(load(sums[8:]), (x, y, z - GRAVITY), dt))
    sums[11] += updates[0]
    sums[12] += updates[1]
    store(sums[13:], add(load(sums[13:]), apply_transposed(heading, push)))
    store(sums[16:], add(load(sums[16:]), apply_transposed(heading, shift)))
    sums[19] += math.sqrt(f.covariance[VELOCITY, VELOCITY] + f.covariance[VELOCITY + 1, VELOCITY + 1]) * dt
    sums[20] += math.sqrt(f.covariance[VELOCITY + 2, VELOCITY + 2]) * dt
    for leg in range(4):
        foot, part = s.feet[leg], sums[BODY_SIZE + FOOT_SIZE * leg :]
        if foot.contact:
            part[0] += slip_level(foot.contact, foot.slip.speed) * dt
            part[1] += dt
            part[2] += foot.load * dt
            part[3] += s.tuning.contact_noise / foot.slip.noise * dt
        store(part[4:], add_scaled(load(part[4:]), apply_transposed(heading, load(foot.slip.velocity)), dt))
        reach = apply(rotation, add(load(foot.reach), load(s.robot.imu_position)))
        store(part[7:], add_scaled(load(part[7:]), apply_transposed(heading, reach), dt))


@kernel
def step(state: np.ndarray) -> int:
    s = state[0]
    f, motion, sample, signals = s.filter, s.motion, s.sample, s.signals
    dt = sample.time - motion.time
    if not (0 < dt < math.inf or (motion.gathered == 0 and abs(sample.time) < math.inf)):
        return SKIPPED
    if not (_bounded(sample.gyro[:], MAX_GYRO) and _bounded(sample.accel[:], MAX_ACCEL)):
        return SKIPPED
    mounting = load_matrix(s.robot.imu_rotation)
    gyro, accel = apply(mounting, load(sample.gyro)), apply(mounting, load(sample.accel))
    motion.time = sample.time

    if not motion.started:
        motion.gathered_time += dt if motion.gathered else 0.0
        motion.gathered += 1
        store(motion.mean_accel, add(load(motion.mean_accel), accel))
        store(motion.gyro, gyro)
        store(motion.accel, accel)
        return READY_TO_START if motion.gathered_time > GATHER_TIME - 1e-4 else SKIPPED

    _predict(s, gyro, accel, dt)
    dt = min(dt, LONGEST_STEP)
    store(motion.gyro, gyro)
    store(motion.accel, accel)
    _watch_stillness(motion, gyro, accel, dt)

    if _bounded(sample.foot_force[:], MAX_FORCE):
        sense_forces(s)
    if _has_new_joints(s):
        move_feet(s)
    choose_contacts(s)
    if motion.joint_age == 0:
        observe_feet(s)
    _watch_support(s, dt)
    if s.robot.compensated:
        _gather_signals(s, dt)
    inekf.correct(f)
    update_anchors(s)
    write_estimate(s, dt)
    if not _bounded(s.estimate[1:], 1e30):
        return DIVERGED

    signals.duration += dt
    if signals.duration + 0.5 * dt < PERIOD:
        return STEPPED
    for i in range(INPUT_SIZE):
        signals.means[i], signals.sums[i] = signals.sums[i] / signals.duration, 0.0
    signals.duration = 0.0
    inekf.tidy(f)
    return PERIOD_ENDED
