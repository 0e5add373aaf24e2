"""From a filter's state to the data of an `Estimate`."""

import math
from typing import Any

import numpy as np

from gpukf_ros.estimation.chain import HEADING, LINK_X, LINK_Y, locate
from proprio_ros.estimation.estimate import EXTRAS, Array, Odometry, lay_out
from proprio_ros.estimation.jit import kernel
from proprio_ros.estimation.routine import routine
from proprio_ros.estimation.vectors import Matrix, add_matrix, apply, load_at, load_block, multiply, subtract, transpose
from proprio_ros.estimation.vectors import add as plus

ODOMETRY = Odometry.dtype
PLANAR, OUT_OF_PLANE = (0, 1, 5), (2, 3, 4)  # rows of a 6 × 6 covariance
OUT_OF_PLANE_VARIANCE = 1e-6  # of height, roll and pitch, which a robot on the floor does not have


def extras(links: int) -> dict[str, slice]:
    """The estimate's own outputs. Link poses are x, y, yaw in base_link; `observability` is Λ in 1/s.

    `link_quaternions` has the z and w of each link's yaw.
    `last_window` has the mean rim command of each wheel, and then the rate that the model expected of each link.
    """
    joints = links - 1
    return lay_out(
        joints=joints,
        joint_rates=joints,
        joint_covariance=joints**2,
        observability=1,
        link_poses=3 * links,
        link_quaternions=2 * links,
        map_to_odom=3,
        last_window=2 * links,
    )


@routine
def _write_pose(odometry: Odometry, in_map: Any, covariance: Matrix, map_to_odom: Array) -> None:
    cos, sin = math.cos(map_to_odom[2]), math.sin(map_to_odom[2])
    to_odom = (cos, sin, 0.0), (-sin, cos, 0.0), (0.0, 0.0, 1.0)
    odometry.position[0], odometry.position[1], yaw = apply(to_odom, subtract(in_map, load_at(map_to_odom, 0)))
    odometry.orientation[2], odometry.orientation[3] = math.sin(yaw / 2), math.cos(yaw / 2)
    in_odom = multiply(to_odom, multiply(covariance, transpose(to_odom)))
    for i in range(3):
        odometry.pose_covariance[OUT_OF_PLANE[i], OUT_OF_PLANE[i]] = OUT_OF_PLANE_VARIANCE
        for j in range(3):
            odometry.pose_covariance[PLANAR[i], PLANAR[j]] = in_odom[max(i, j)][min(i, j)]


@routine
def _write_twist(odometry: Odometry, motion: Array, variance: Array) -> None:
    n = len(motion) - 2
    for axis in range(2):
        odometry.linear_velocity[axis], odometry.twist_covariance[axis, axis] = motion[axis], variance[axis]
    for k in range(n):
        odometry.angular_velocity[2] += motion[2 + k] / n
        odometry.twist_covariance[5, 5] += variance[2 + k] / (n * n)
    for axis in OUT_OF_PLANE:
        odometry.twist_covariance[axis, axis] = OUT_OF_PLANE_VARIANCE


@kernel
def describe(
    at: Any,
    chain: Array,
    state: Array,
    offset: Array,
    covariance: Array,
    spread: Array,
    withheld: Array,
    motion: Array,
    motion_variance: Array,
    map_to_odom: Array,
    last_window: Array,
    joint_limit: float,
    buffer: bytearray,
    time: float,
    observability: float,
) -> None:
    """Fill `buffer`, which is zero. `at` places each extra in it, and `own_joints` and `own_pose` in `state`."""
    data = np.frombuffer(buffer, np.float64)
    odometry: Any = data[:EXTRAS].view(ODOMETRY)[0]
    odometry.time = time
    pose = plus(load_at(state, at.own_pose), load_at(offset, at.own_pose))
    filtered, added = load_block(covariance, at.own_pose, at.own_pose), load_block(spread, at.own_pose, at.own_pose)
    _write_pose(
        odometry, pose, add_matrix(add_matrix(filtered, added, 1.0), load_block(withheld, 0, 0), 1.0), map_to_odom
    )
    _write_twist(odometry, motion, motion_variance)

    joints, own = chain.shape[1] - 1, at.own_joints
    for j in range(joints):
        data[at.joints + j] = min(max(state[own + j] + offset[own + j], -joint_limit), joint_limit)
        data[at.joint_rates + j] = motion[3 + j] - motion[2 + j]
        for i in range(joints):
            data[at.joint_covariance + j * joints + i] = covariance[own + j, own + i] + spread[own + j, own + i]
    data[at.observability] = observability
    links = locate(chain, data[at.joints :])
    for k in range(joints + 1):
        first = at.link_poses + 3 * k
        data[first], data[first + 1], data[first + 2] = links[LINK_X, k], links[LINK_Y, k], links[HEADING, k]
        z = at.link_quaternions + 2 * k
        data[z], data[z + 1] = math.sin(links[HEADING, k] / 2), math.cos(links[HEADING, k] / 2)
    for axis in range(3):
        data[at.map_to_odom + axis] = map_to_odom[axis]
    for index in range(len(last_window)):
        data[at.last_window + index] = last_window[index]
