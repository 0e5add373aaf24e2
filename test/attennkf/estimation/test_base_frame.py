import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from attennkf_ros.estimation.base_frame import BaseFrame
from attennkf_ros.estimation.output import EXTRAS, QuadrupedOdometry
from proprio_ros.estimation.estimate import Estimate

OFFSET, TURN = np.array([0.1, 0.0, -0.3]), Rotation.from_euler("xyz", [0.1, -0.2, 0.7])
BASE = BaseFrame(OFFSET, TURN.as_quat())
ATTITUDE = Rotation.from_euler("xyz", [0.2, 0.1, 2.0])


def trunk(position=(1, 2, 3), attitude=ATTITUDE):
    estimate = Estimate(bytearray(QuadrupedOdometry.dtype.itemsize), EXTRAS)
    estimate.position[:], estimate.orientation[:] = position, attitude.as_quat()
    return estimate


def test_twist_and_covariance_follow_a_small_motion():
    step, linear, angular = 1e-6, np.array([0.5, 0.1, -0.2]), np.array([0.3, -0.4, 0.6])
    before = trunk()
    after = trunk(before.position + step * ATTITUDE.apply(linear), ATTITUDE * Rotation.from_rotvec(step * angular))
    before.linear_velocity[:], before.angular_velocity[:] = linear, angular
    error = np.r_[ATTITUDE.apply(linear), ATTITUDE.apply(angular)]
    before.pose_covariance[:] = np.outer(error, error)
    before.twist_covariance[:] = np.outer(np.r_[linear, angular], np.r_[linear, angular])
    first, second = BASE.estimate(before), BASE.estimate(after)
    moved = (second.position - first.position) / step
    assert first.position == pytest.approx(before.position + ATTITUDE.apply(OFFSET))
    assert first.linear_velocity == pytest.approx(Rotation.from_quat(first.orientation).inv().apply(moved), abs=1e-5)
    assert first.angular_velocity == pytest.approx(TURN.inv().apply(angular))
    assert first.pose_covariance[:3, :3] == pytest.approx(np.outer(moved, moved), abs=1e-5)
    twist = np.r_[first.linear_velocity, first.angular_velocity]
    assert first.twist_covariance == pytest.approx(np.outer(twist, twist))


def test_the_feet_and_the_ground_stay_where_they_are_in_the_world():
    before, normal = trunk(), np.array([0.6, 0.0, 0.8])
    before["foot_positions"][:], before["ground_plane"][:3] = np.arange(12), normal
    before["ground_height"][:] = normal @ before.position / normal[2]
    base = BASE.estimate(before)
    feet = [
        e.position + Rotation.from_quat(e.orientation).apply(e["foot_positions"].reshape(4, 3)) for e in (before, base)
    ]
    assert feet[1] == pytest.approx(feet[0])
    assert normal @ (base.position - [0, 0, base["ground_height"].item()]) == pytest.approx(0)


def test_a_pose_that_is_set_comes_back():
    position, orientation = BASE.trunk_pose((4, 5, 6), Rotation.from_euler("z", 1).as_quat(), ATTITUDE.as_quat())
    base = BASE.estimate(trunk(position, Rotation.from_quat(orientation)))
    assert base.position == pytest.approx([4, 5, 6])
    assert Rotation.from_quat(base.orientation).as_euler("xyz")[2] == pytest.approx(1)
