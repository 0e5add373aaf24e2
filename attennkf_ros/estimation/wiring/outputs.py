"""From the filter and the stages to the networks' inputs and the published estimate."""

import math

from attennkf_ros.estimation import process
from attennkf_ros.estimation.legs import LEG_COUNT
from attennkf_ros.estimation.memory import Memory
from attennkf_ros.estimation.output import base_motion, calibrate_stride, pose_covariance, twist_covariance
from attennkf_ros.estimation.signals import WINDOW, gather_filter_signals, gather_foot_signals, gather_stance_signals
from attennkf_ros.estimation.stages import compensation, drift, ground, heading, rest, slip, terrain
from attennkf_ros.estimation.stages.clock import STREAM_TIMEOUT
from attennkf_ros.estimation.stages.self_check import check_self
from attennkf_ros.estimation.state import ACCEL_BIAS, GYRO_BIAS
from proprio_ros.estimation.rotations import quaternion
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    add_scaled,
    apply,
    apply_transposed,
    dot,
    load,
    load_at,
    load_matrix,
    norm,
    store,
    store_at,
    subtract,
)

MAX_OUTPUT = 1e30


@routine
def gather_signals(m: Memory, dt: float) -> None:
    lever, R, p = load(m.body.imu_position), load_matrix(m.filter.rotation), m.parameters
    gather_filter_signals(m.signals, m.filter, m.imu, lever, m.terrain, dt, p.signals)
    gather_foot_signals(m.signals, R, m.kinematics, m.contacts, m.slip, dt, p.slip)
    gather_stance_signals(m.signals, m.filter, m.torques, m.contacts, m.slip, m.terrain, dt)


@routine
def write_estimate(m: Memory, dt: float) -> None:
    f, p, c, out = m.filter, m.parameters, m.compensation, m.estimate
    R, is_supported = load_matrix(f.rotation), m.contacts.flight_time < p.contact.flight_time
    position, velocity, rate = base_motion(f, load(m.imu.gyro), load(m.body.imu_position))
    compensation.fade(c, m.contacts.swing_age, m.imu.gap_age, is_supported, dt, p.compensation)
    rotation, velocity = compensation.compensate(c, R, velocity, dt)
    corrected = add_scaled(add(position, subtract(load(c.drift), load(m.smoothing.withheld))), UP, m.terrain.correction)
    is_upright, at_rest = R[2][2] >= p.contact.upright, rest.is_at_rest(m.rest, p.rest)
    travel = calibrate_stride(subtract(corrected, load(m.odom.last)), m.calibration) if is_upright else ZERO
    store(m.odom.last, corrected)
    store(m.odom.position, add(load(m.odom.position), travel))

    out.time = m.clock.time
    store(out.position, load(m.odom.position))
    out.orientation[0], out.orientation[1], out.orientation[2], out.orientation[3] = quaternion(rotation)
    store(out.linear_velocity, apply_transposed(rotation, calibrate_stride(apply(rotation, velocity), m.calibration)))
    store(out.angular_velocity, rate)
    drift.count_motion(m.drift, travel, dot(R[2], rate), at_rest, is_supported, dt, p.drift)
    _write_covariances(m, position, dt)
    _write_feet(m)
    _write_ground(m, position, is_upright and (is_supported or at_rest), dt)
    store(out.gyro_bias, load_at(f.state, GYRO_BIAS))
    store(out.accel_bias, load_at(f.state, ACCEL_BIAS))
    store(out.acceleration, add_scaled(subtract(load(m.imu.accel), load(out.accel_bias)), R[2], -process.GRAVITY))
    out.compensator_weight = c.weight
    for i in range(WINDOW):
        out.attention[i] = c.prediction[compensation.ATTENTION + i]
    m.self_check.is_upright, m.self_check.is_supported = is_upright, is_supported
    accel = apply(R, load(m.imu.accel))
    check_self(m.self_check, m.body, m.readings.joint_positions, out.contact, accel, out, p.self_check)


@routine
def _write_covariances(m: Memory, position: Vector, dt: float) -> None:
    """The compensator predicts the variance that it leaves in the velocity, which replaces the filter's."""
    p, out, left = m.parameters, m.estimate, compensation.predicted(m.compensation, compensation.VARIANCE)
    drift.count_velocity_error(m.drift, left, dt, p.drift)
    pose_covariance(m.filter, position, m.drift.covariance, out.pose_covariance)
    out.pose_covariance[2, 2] += terrain.height_variance(m.terrain)
    share = 1 - m.compensation.weight
    added = add_scaled(left, drift.velocity_variances(m.drift, load(out.linear_velocity)), share)
    twist_covariance(m.filter, share, added, p.imu.gyro_noise**2 / dt, out.twist_covariance)
    out.twist_covariance[5, 5] += heading.bias_variance(m.heading)


@routine
def _write_feet(m: Memory) -> None:
    R, out = load_matrix(m.filter.rotation), m.estimate
    for leg in range(LEG_COUNT):
        touch, motion = m.contacts.feet[leg], m.slip.feet[leg]
        out.contact[leg], out.contact_probability[leg] = touch.down, touch.probability
        out.slip[leg] = slip.slip_level(motion.speed, m.parameters.slip) if touch.down else 0.0
        out.foot_force[leg] = m.forces.feet[leg].force if m.forces.age <= STREAM_TIMEOUT else math.nan
        store_at(out.foot_positions, 3 * leg, load(m.kinematics.feet[leg].centre))
        store_at(out.foot_velocities, 3 * leg, apply_transposed(R, load(motion.velocity)))
        force = load(m.torques.legs[leg].force) if m.torques.usable else (math.nan, math.nan, math.nan)
        store_at(out.ground_forces, 3 * leg, force)


@routine
def _write_ground(m: Memory, position: Vector, is_known: bool, dt: float) -> None:
    out = m.estimate
    normal, height = ground.fit_ground(m.ground, position, m.body.foot_radius, dt, m.parameters.ground)
    out.ground_height = height if is_known and m.kinematics.age <= STREAM_TIMEOUT else math.nan
    store(out.ground_plane, normal)
    out.ground_plane[3] = normal[2] * out.ground_height - dot(normal, load(out.position))


@routine
def is_finite(m: Memory) -> bool:
    out = m.estimate
    total = norm(load(m.odom.last)) + norm(load(out.linear_velocity)) + abs(out.orientation[3])
    for i in range(6):
        total += abs(out.pose_covariance[i, i]) + abs(out.twist_covariance[i, i])
    return total < MAX_OUTPUT
