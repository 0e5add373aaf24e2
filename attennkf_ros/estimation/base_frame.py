"""An estimate of the trunk, as one of another frame that is fixed to it, such as base_footprint."""

from typing import Any

import numpy as np

from attennkf_ros.estimation.legs import LEG_COUNT
from attennkf_ros.estimation.output import ESTIMATE, QuadrupedOdometry
from proprio_ros import quaternions
from proprio_ros.estimation.estimate import Array, Estimate, Values
from proprio_ros.estimation.jit import bind, kernel
from proprio_ros.estimation.kalman import couple_block
from proprio_ros.estimation.records import Record, array
from proprio_ros.estimation.rotations import from_quaternion, quaternion, rotation_matrix, yaw_of
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import (
    Matrix,
    add,
    apply,
    apply_transposed,
    cross,
    dot,
    load,
    load_at,
    load_block,
    load_matrix,
    multiply,
    scale,
    skew,
    store,
    store_at,
    store_block,
    subtract,
    transpose,
)

LEVEL = np.array([0.0, 0.0, 0.0, 1.0])
LINEAR, ANGULAR = 0, 3  # where each half of a 6 × 6 covariance starts


class Mount(Record):
    """The base's pose on the trunk."""

    position: Array = array(3)
    rotation: Array = array(3, 3)


@kernel
def _move_to_base(mount: Mount, buffer: bytearray) -> None:
    """With the mount's p and R, the twist becomes v' = Rᵀ (v + ω × p) and ω' = Rᵀ ω."""
    e: QuadrupedOdometry = np.frombuffer(buffer, ESTIMATE)[0]
    offset, turn, attitude = load(mount.position), load_matrix(mount.rotation), from_quaternion(e.orientation)
    lever = apply(attitude, offset)
    store(e.position, add(load(e.position), lever))
    e.orientation[0], e.orientation[1], e.orientation[2], e.orientation[3] = quaternion(multiply(attitude, turn))
    couple_block(e.pose_covariance, LINEAR, ANGULAR, skew(scale(lever, -1.0)))
    e.ground_height += dot(load(e.ground_plane), lever) / e.ground_plane[2]

    store(e.linear_velocity, add(load(e.linear_velocity), cross(load(e.angular_velocity), offset)))
    couple_block(e.twist_covariance, LINEAR, ANGULAR, skew(scale(offset, -1.0)))
    for row in (LINEAR, ANGULAR):
        for column in (LINEAR, ANGULAR):
            block = multiply(transpose(turn), multiply(load_block(e.twist_covariance, row, column), turn))
            store_block(e.twist_covariance, row, column, block)
    for first in range(0, 3 * LEG_COUNT, 3):
        store_at(e.foot_positions, first, subtract(load_at(e.foot_positions, first), offset))
    _turn_back(turn, (e.linear_velocity, e.angular_velocity, e.acceleration, e.gyro_bias, e.accel_bias))
    _turn_back(turn, (e.foot_positions, e.foot_velocities, e.ground_forces))


@routine
def _turn_back(turn: Matrix, arrays: Any) -> None:
    for vectors in arrays:
        for first in range(0, len(vectors), 3):
            store_at(vectors, first, apply_transposed(turn, load_at(vectors, first)))


class BaseFrame:
    def __init__(self, position: Values, orientation: Values) -> None:
        """Its pose on the trunk: metres, and a quaternion x, y, z, w."""
        self.position, self.orientation = np.array(position, float), np.array(orientation, float)
        mount = Mount.zeros()
        mount.position[:], mount.rotation[:] = position, rotation_matrix(orientation)
        self._move = bind(_move_to_base, (mount,), bytearray())

    @property
    def is_trunk(self) -> bool:
        return not self.position.any() and not self.orientation[:3].any()

    def estimate(self, trunk: Estimate) -> Estimate:
        base = Estimate(bytearray(trunk.buffer), trunk.extras)
        self._move(base.buffer)
        return base

    def trunk_pose(self, position: Values, orientation: Values, tilt: Array = LEVEL) -> tuple[Array, Array]:
        """Where the trunk is when this frame has that position and heading, and the trunk is tilted as `tilt` is."""
        heading = quaternions.about_axis(2, yaw_of(orientation) - yaw_of(quaternions.compose(tilt, self.orientation)))
        trunk = quaternions.compose(heading, tilt)
        return np.array(position) - quaternions.rotate(trunk, self.position), trunk
