"""Rare events that rewrite the memory: new settings, a reset, the start from gravity, and moving the origin."""

import math
from collections.abc import Mapping

import numpy as np

from attennkf_ros.estimation.memory import Memory, Setup
from attennkf_ros.estimation.methods import METHODS
from attennkf_ros.estimation.output import Calibration
from attennkf_ros.estimation.parameters import EstimatorParameters
from attennkf_ros.estimation.process import GRAVITY
from attennkf_ros.estimation.settings import EstimatorSettings
from attennkf_ros.estimation.stages import drift, heading, terrain, torques
from attennkf_ros.estimation.state import ATTITUDE, GROUP_VECTORS, KNOWN, POSITION, SIZE, STATES, foot_index
from proprio_ros.estimation.estimate import Values
from proprio_ros.estimation.rotations import quaternion, rotation_matrix, yaw_of
from proprio_ros.estimation.vectors import load_matrix
from proprio_ros.quaternions import about_axis, from_roll_pitch_yaw

_FORGOTTEN = Memory.fields().keys() - Setup.fields().keys()


def _clear(record: Memory, name: str) -> None:
    setattr(record, name, np.zeros((), Memory.dtype[name]))


def _take_walks(m: Memory) -> None:
    m.filter.walk_variances = STATES.walk_variances(m.parameters.state)
    m.heading.walk_variances = heading.STATES.walk_variances(m.parameters.heading)


def configure(m: Memory, settings: EstimatorSettings, overrides: Mapping[str, float] | None = None) -> None:
    """Take the tuned numbers and the calibration. Between any two steps: the pose carries on."""
    m.parameters = EstimatorParameters(settings, {**METHODS[settings.method].parameters, **(overrides or {})}).record()
    _take_walks(m)
    for name in Calibration.fields():
        setattr(m.calibration, name, getattr(settings, name))


def _forget_place(m: Memory) -> None:
    for name in ("terrain", "ground", "drift", "smoothing"):
        _clear(m, name)
    m.drift.covariance = drift.STATES.prior_covariance(m.parameters.drift) * m.stages.drift
    m.drift.covariance[drift.STATES["position"], drift.STATES["position"]] = KNOWN**2 * np.eye(3)
    m.terrain.prior = terrain.STATES.prior_covariance(m.parameters.terrain)


def forget(m: Memory) -> None:
    """Keep only the set-up."""
    for name in _FORGOTTEN:
        _clear(m, name)
    _forget_place(m)
    m.imu.gap_age = m.kinematics.age = m.forces.age = m.torques.age = m.contacts.swing_age = math.inf
    for foot in m.contacts.feet:
        foot.learned = math.nan
    m.torques.leg_scale = torques.leg_size(m.body.legs[0])
    m.torques.weight = torques.expected_mass(m.torques, m.parameters.torque) * GRAVITY


def start_filter(m: Memory) -> None:
    """Start at the filter's origin, level with the gathered acceleration or, in mid-stride better, the IMU's own."""
    f, table, up = m.filter, m.parameters.state, m.rest.mean_accel
    own_up = m.body.imu_rotation @ m.imu.attitude[2]
    agrees = m.imu.has_attitude and own_up @ up > math.cos(table.quaternion_agreement) * np.linalg.norm(up)
    x, y, z = own_up if agrees else up
    angles = math.atan2(y, z), math.atan2(-x, math.hypot(y, z)), m.odom.heading
    f.rotation, f.state = rotation_matrix(from_roll_pitch_yaw(angles)), STATES.initial_mean(table)
    f.state[STATES["position"]] = f.rotation @ m.body.imu_position
    f.covariance = STATES.prior_covariance(table)
    if agrees:
        f.covariance[ATTITUDE, ATTITUDE] = f.covariance[ATTITUDE + 1, ATTITUDE + 1] = table.quaternion_tilt_prior**2
    m.slip.gate = m.parameters.slip.first_gate
    m.heading.covariance = heading.prior_covariance(m.parameters.heading) * m.stages.heading
    _take_walks(m)
    m.started = True


def move_origin(m: Memory, position: Values, yaw: float) -> None:
    """Declare that base_link is at `position` with this heading, and exactly so. Tilt and velocity carry on."""
    m.odom.position[:], m.odom.heading = position, yaw
    m.compensation.drift[:] = m.odom.last[:] = 0
    _forget_place(m)
    m.self_check.position_error = m.self_check.heading_error = 0.0
    if not m.started:
        return
    f, yaw_row = m.filter, ATTITUDE + 2
    turn = rotation_matrix(about_axis(2, yaw - yaw_of(quaternion(load_matrix(f.rotation)))))
    base = f.state[STATES["position"]] - f.rotation @ m.body.imu_position
    # With the origin at base_link the error of a point d is ξ_d + ξ_R × origin, and base_link's own is taken from all.
    change = np.eye(SIZE)
    change[yaw_row] = 0
    for first in (POSITION, *map(foot_index, np.flatnonzero(f.anchored).tolist())):
        change[first : first + 3, STATES["position"]] -= np.eye(3)
        f.state[first : first + 3] -= base
    for first in (ATTITUDE, *GROUP_VECTORS):
        change[first : first + 3] = turn @ change[first : first + 3]
        f.state[first : first + 3] = turn @ f.state[first : first + 3]
    f.rotation, f.covariance = turn @ f.rotation, change @ f.covariance @ change.T
    f.covariance[yaw_row, yaw_row] = KNOWN**2
    m.imu.travel, m.signals.updates = turn @ m.imu.travel, m.signals.updates @ turn.T
    for foot, slip, leg in zip(m.kinematics.feet, m.slip.feet, m.torques.legs, strict=True):
        foot.reach, slip.velocity, leg.flexure = turn @ foot.reach, turn @ slip.velocity, turn @ leg.flexure
