"""Turns true motion into what a robot's driver reports. One physics run serves any number of sensor sets."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from attennkf_ros.sim.model import TIMESTEP
from attennkf_ros.sim.physics import Motion
from attennkf_ros.sim.scenario import Scenario, Sensors
from proprio_ros.estimation.estimate import Array

_GRAVITY = np.array([0.0, 0.0, 9.81])
_CONTACT_FORCE = 3.0  # N
_SHORTEST_PHASE = 0.04  # s that a delay leaves of a stance or a swing


@dataclass(frozen=True, eq=False)
class Recording:
    """Sensors and truth, one row for each sample. Legs are FR, FL, RR, RL; joints hip, thigh, calf."""

    scenario: Scenario
    fell: bool  # if so, it ends shortly before the fall
    time: Array  # s, from 0
    gyro: Array  # rad/s
    accel: Array  # m/s², +g at rest
    joint_positions: Array  # rad
    joint_velocities: Array | None  # rad/s
    foot_force: Array  # counts, or 0 and 1
    position: Array  # m, of base_link
    orientation: Array  # x, y, z, w
    velocity: Array  # m/s, in base_link
    angular_velocity: Array  # rad/s, in base_link
    contact: np.ndarray  # bool: the foot bears load
    load: Array  # N on each foot
    foot_speed: Array  # m/s of the lowest point of each foot

    @property
    def imu_position(self) -> tuple[float, float, float]:
        """In base_link, whose axes the IMU shares."""
        return self.scenario.sensors.imu_position

    def tum(self) -> Array:
        """The true track as rows of t, x, y, z, qx, qy, qz, qw."""
        return np.column_stack([self.time, self.position, self.orientation])


def _at(rows: Array, time: Array) -> Array:
    """Interpolate a signal that has one row for each physics step."""
    place = np.clip(time / TIMESTEP, 0, len(rows) - 1)
    before = np.minimum(place.astype(int), len(rows) - 2)
    share = (place - before)[:, None]
    return rows[before] * (1 - share) + rows[before + 1] * share


def _mean(rows: Array, time: Array, window: float) -> Array:
    """The mean over a window centred on each time, with each row held for the step around its own time."""
    total = np.vstack([np.zeros(rows.shape[1]), np.cumsum(rows, axis=0, dtype=float)]) * TIMESTEP
    start, end = (np.clip(time + (TIMESTEP + side * window) / 2, 0, len(rows) * TIMESTEP) for side in (-1, 1))
    return (_at(total, end) - _at(total, start)) / (end - start)[:, None]


def _shift_contacts(load: Array, sensors: Sensors) -> Array:
    """Warp time so that each stance starts and ends as early or late as the sensors say."""
    if not (sensors.touchdown_delay or sensors.release_delay):
        return load
    time = np.arange(len(load)) * TIMESTEP
    shifted = np.empty_like(load)
    for leg, loaded in enumerate(maximum_filter1d(load > _CONTACT_FORCE, 15, axis=0).T):  # bounces are no swings
        edges = np.flatnonzero(np.diff(loaded)) + 1
        true = np.r_[-1.0, time[edges], time[-1] + 1]
        seen = true + np.r_[0, np.where(loaded[edges], sensors.touchdown_delay, sensors.release_delay), 0]
        spacing = _SHORTEST_PHASE * np.arange(len(seen))
        seen = np.maximum.accumulate(seen - spacing) + spacing
        shifted[:, leg] = np.interp(np.interp(time, seen, true), time, load[:, leg])
    return shifted


def _foot_force(load: Array, time: Array, sensors: Sensors, rng: np.random.Generator) -> Array:
    load = _shift_contacts(load, sensors)
    kept = np.exp(-TIMESTEP / max(sensors.force_lag, 1e-6))
    load = _at(lfilter([1 - kept], [1, -kept], load - load[0], axis=0) + load[0], time)
    if sensors.force == "flags":
        return (load > sensors.flag_threshold).astype(float)
    gain = sensors.force_gain * rng.uniform(0.75, 1.25, 4)
    offset = sensors.force_offset * np.abs(rng.standard_normal(4))
    drift = sensors.force_drift * np.sin(np.outer(time, rng.uniform(0.02, 0.2, 4)) + rng.uniform(0, 2 * np.pi, 4))
    return np.round(gain * load + offset + drift + sensors.force_noise * rng.standard_normal(load.shape))


def _shake_error(accel: Array, time: Array, scenario: Scenario) -> Array:
    """Errors of the gyro and the accelerometer, side by side. A real IMU is far worse in a walk than at rest."""
    rng, kept = np.random.default_rng([scenario.seed, 3]), np.exp(-1 / (0.3 * scenario.sensors.rate))
    shaking = lfilter([1 - kept], [1, -kept], np.abs(np.linalg.norm(accel, axis=1) - _GRAVITY[2])).clip(max=1)
    waves = np.sin(time[:, None, None] * rng.uniform(0, (0.1, 1.5), (6, 2)) + rng.uniform(0, 2 * np.pi, (6, 2)))
    return scenario.sensors.shake_error * np.repeat([0.003, 0.1], 3) * shaking[:, None] * waves.sum(axis=2)


def record(scenario: Scenario, motion: Motion) -> Recording:
    """Observe `motion` through the scenario's sensors."""
    sensors, rng = scenario.sensors, np.random.default_rng([scenario.seed, 1])
    time = np.arange(int((len(motion.qpos) - 2) * TIMESTEP * sensors.rate + 1e-6)) / sensors.rate
    qpos, qvel = motion.qpos.astype(float), motion.qvel.astype(float)

    def corrupt(signal: Array, bias: float, noise: float) -> Array:
        return signal + bias * rng.standard_normal(signal.shape[1]) + noise * rng.standard_normal(signal.shape)

    # A row's velocity belongs half a step before its pose. Acceleration comes from differences of the velocity,
    # since MuJoCo's accelerometer aliases impacts.
    half = TIMESTEP / 2
    attitude = Rotation.from_quat(qpos[:, [4, 5, 6, 3]])
    halfway = attitude * Rotation.from_rotvec(-half * qvel[:, 3:6])
    imu_velocity = qvel[:, :3] + halfway.apply(np.cross(qvel[:, 3:6], sensors.imu_position))
    specific_force = attitude[:-1].apply(np.diff(imu_velocity, axis=0) / TIMESTEP + _GRAVITY, inverse=True)

    joint_time = np.maximum(time - sensors.joint_latency, 0)
    angles = qpos[:, 7:] + sensors.joint_compliance * motion.torque
    rates = _mean(qvel[:, 6:], joint_time + half, sensors.imu_window)
    orientation = Rotation.from_quat(_at(qpos[:, [4, 5, 6, 3]], time))
    load = _at(motion.foot_force, time)
    gyro, accel = _mean(qvel[:, 3:6], time + half, sensors.imu_window), _mean(specific_force, time, sensors.imu_window)
    shaken = _shake_error(accel, time, scenario)
    return Recording(
        scenario=scenario,
        fell=motion.fell,
        time=time,
        gyro=corrupt(gyro + shaken[:, :3], sensors.gyro_bias, sensors.gyro_noise),
        accel=corrupt(accel + shaken[:, 3:], sensors.accel_bias, sensors.accel_noise),
        joint_positions=corrupt(_at(angles, joint_time), sensors.joint_offset, sensors.joint_noise),
        joint_velocities=corrupt(rates, 0.0, sensors.joint_velocity_noise) if sensors.joint_velocities else None,
        foot_force=_foot_force(motion.foot_force, time, sensors, rng),
        position=_at(qpos[:, :3], time),
        orientation=orientation.as_quat(),
        velocity=orientation.apply(_at(qvel[:, :3], time + half), inverse=True),
        angular_velocity=_at(qvel[:, 3:6], time + half),
        contact=load > _CONTACT_FORCE,
        load=load,
        foot_speed=_at(motion.foot_speed, time + TIMESTEP),  # MuJoCo's sensors trail its state by a step
    )
