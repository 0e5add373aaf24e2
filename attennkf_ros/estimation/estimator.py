"""The quadruped estimator: a compiled filter, with networks for contact and compensation beside it."""

import math
import struct
from typing import NamedTuple

import numba
import numpy as np

from attennkf_ros.estimation import step as kernel
from attennkf_ros.estimation.algebra import rotation_matrix
from attennkf_ros.estimation.legs import ROBOTS, Geometry
from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.estimation.start import move_origin, start_filter, yaw_of
from attennkf_ros.estimation.state import EXTRAS, SAMPLE, STATE, TUNING
from proprio_ros.estimation.estimate import Estimate, Values
from proprio_ros.problems import InputError, Notice

_NO_JOINTS, _NO_FORCES = (math.nan,) * 12, (math.nan,) * 4
_write_sample = struct.Struct(f"{SAMPLE.itemsize // 8}d").pack_into
X = [0.005, 4.0, 1.0, 3.0, 0.8, 1.0, 1.0, 0.3, 0.5, 0.5, 0.1, 0.3, 1.0, 1e-4, 0.05] + [0.0] * 17


class Sample(NamedTuple):
    """One IMU reading, and what is new of the other streams: None where nothing is.

    Legs are in the order FR, FL, RR, RL, and joints hip, thigh, calf.
    """

    time: float  # s
    gyro: Values  # rad/s, in the IMU's frame
    accel: Values  # m/s², in the IMU's frame, +g at rest
    joint_positions: Values | None = None  # rad
    joint_velocities: Values | None = None  # rad/s
    foot_force: Values | None = None  # any unit that rises with load, or 0/1


class Estimator:
    """Estimates the state of base_link from an IMU, joint angles and, where there are any, foot forces."""

    def __init__(self, settings: EstimatorSettings | None = None, geometry: Geometry | None = None) -> None:
        self.settings = settings = settings or EstimatorSettings()
        self.geometry = geometry = geometry or ROBOTS[settings.robot]
        self._memory = np.zeros(1, STATE)
        self.state = s = self._memory[0]
        self._sample = memoryview(self._memory["sample"].view(np.float64))
        self._estimate = s.estimate
        for name in TUNING.names or ():
            s.tuning[name] = getattr(settings, name, X)
        s.robot.legs, s.robot.foot_radius = geometry.records(), geometry.foot_radius
        s.robot.textbook, s.robot.ignore_force = settings.method == "inekf", settings.method == "lc"
        self.mount_imu(geometry.imu_position, geometry.imu_orientation)
        self.reset()
        # Calling the compiled function itself spares Numba's look-up of the argument's type on every step.
        self._step = kernel.step.compile((numba.typeof(self._memory),))

    def step(self, sample: Sample) -> Estimate | None:
        """Advance to the sample's time. Returns None while starting, and for a sample that cannot be used."""
        time, gyro, accel, joints, _, forces = sample
        _write_sample(
            self._sample,
            0,
            time,
            *gyro,
            *accel,
            *(_NO_JOINTS if joints is None else joints),
            *(_NO_FORCES if forces is None else forces),
        )
        event = self._step(self._memory)
        if event > kernel.PERIOD_ENDED:
            if event == kernel.READY_TO_START:
                start_filter(self.state)
            elif event == kernel.DIVERGED:
                self.reset()
            return None
        return Estimate(self._estimate.copy(), EXTRAS)

    def reset(self) -> None:
        """Forget everything and start again at the origin."""
        for part in ("filter", "feet", "motion", "signals", "compensation", "estimate"):
            self._memory[part] = 0
        self.state.feet["learned_contact"] = math.nan
        self.state.motion.joint_age = self.state.motion.force_age = self.state.motion.gap_age = math.inf

    def set_pose(self, position: Values, orientation: Values) -> None:
        """Carry on from this position and heading of base_link. Roll and pitch stay those that gravity gives."""
        move_origin(self.state, position, yaw_of(_checked_rotation(position, orientation, "pose")))

    def mount_imu(self, position: Values, orientation: Values) -> None:
        """Say where the IMU is in base_link (quaternion x, y, z, w). At any time: the track stays continuous."""
        s, rotation = self.state, _checked_rotation(position, orientation, "IMU mounting").ravel()
        if np.allclose(position, s.robot.imu_position) and np.allclose(rotation, s.robot.imu_rotation):
            return
        s.robot.imu_position, s.robot.imu_rotation = position, rotation
        last = Estimate(self._estimate.copy(), EXTRAS)
        self.reset()
        if last.orientation.any():
            self.set_pose(last.position, last.orientation)

    def notices(self) -> list[Notice]:
        """What a user should know about the estimator's present state."""
        return []


def _checked_rotation(position: Values, orientation: Values, what: str) -> np.ndarray:
    if not (np.abs(position).max() < 1e9 and 1e-6 < np.linalg.norm(orientation) < 1e6):
        raise InputError(f"The {what} needs a finite position and a quaternion that is not zero.")
    return rotation_matrix(orientation)
