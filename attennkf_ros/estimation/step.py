"""One step of the filter, from a sample to an estimate."""

import math

import numpy as np

from attennkf_ros.estimation import inekf
from attennkf_ros.estimation.algebra import Record, add_scaled, apply, load, load_matrix, routine, store, subtract
from attennkf_ros.estimation.feet import choose_contacts, move_feet, observe_feet, sense_forces, update_anchors
from attennkf_ros.estimation.ground import smooth_correction
from attennkf_ros.estimation.inertial import LONGEST_STEP, predict, watch_movement
from attennkf_ros.estimation.odometry import write_estimate
from attennkf_ros.estimation.signals import end_period, gather_inputs
from proprio_ros.estimation.jit import kernel

# What a step leaves for Python to do. Up to CONTACT_DUE there is an estimate.
STEPPED, COMPENSATOR_DUE, CONTACT_DUE, SKIPPED, READY_TO_START, DIVERGED = range(6)

GATHER_TIME = 0.0999  # s of acceleration from which the first attitude is taken
REPEAT_TIME = 0.025  # s for which identical joint angles are taken for a repeat of one reading
CLOCK_JUMP = 1.0  # s; time that goes back further than this is a new clock, and less a late sample
MAX_GYRO, MAX_ACCEL, MAX_ANGLES, MAX_FORCE = 100.0, 1000.0, 100.0, 1e9  # sums of magnitudes


@routine
def _is_within(values: np.ndarray, limit: float) -> bool:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return total < limit  # false for NaN too


@routine
def _has_new_joints(s: Record) -> bool:
    change = 0.0
    for i in range(12):
        change += abs(s.sample.joint_positions[i] - s.feet[i // 3].angles[i % 3])
    is_fresh = change > 0 or s.motion.joint_age > REPEAT_TIME or s.method.textbook > 0
    return is_fresh and _is_within(s.sample.joint_positions[:], MAX_ANGLES)


@kernel
def step(state: np.ndarray) -> int:
    s = state[0]
    motion, sample = s.motion, s.sample
    dt = sample.time - motion.time if motion.gathered else 1e-6
    usable = _is_within(sample.gyro[:], MAX_GYRO) and _is_within(sample.accel[:], MAX_ACCEL)
    if not (usable and math.isfinite(sample.time)) or -CLOCK_JUMP < dt < 1e-6:
        return SKIPPED
    motion.time, dt = sample.time, dt if dt > 0 else 2 * LONGEST_STEP
    mounting = load_matrix(s.robot.imu_rotation)
    gyro, accel = apply(mounting, load(sample.gyro)), apply(mounting, load(sample.accel))

    if not motion.started:
        motion.gathered += 1
        motion.age += dt
        mean = load(motion.mean_accel)
        store(motion.mean_accel, add_scaled(mean, subtract(accel, mean), 1 / motion.gathered))
        store(motion.gyro, gyro)
        store(motion.accel, accel)
        return READY_TO_START if motion.age > GATHER_TIME else SKIPPED

    predict(s, gyro, accel, dt)
    dt = min(dt, LONGEST_STEP)
    watch_movement(motion, dt)
    if _is_within(sample.foot_force[:], MAX_FORCE):
        sense_forces(s)
    if _has_new_joints(s):
        move_feet(s)
    needs_network = choose_contacts(s, dt)
    observe_feet(s, dt)
    if s.method.gathers_inputs:
        gather_inputs(s, dt)
    predicted = load(s.filter.columns[inekf.P])
    inekf.correct(s.filter)
    update_anchors(s, dt)
    smooth_correction(s.ground, dt)
    write_estimate(s, subtract(load(s.filter.columns[inekf.P]), predicted), dt)

    if not _is_within(s.estimate[1:], 1e30):
        return DIVERGED
    if not end_period(s, dt):
        return STEPPED
    inekf.tidy(s.filter)
    return CONTACT_DUE if needs_network else COMPENSATOR_DUE if s.method.gathers_inputs else STEPPED
