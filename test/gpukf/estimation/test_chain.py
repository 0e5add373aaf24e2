import numpy as np
import pytest
from scipy.integrate import solve_ivp

from gpukf_ros.estimation import chain
from gpukf_ros.estimation.chain import chain_table, locate, motions, wheel_jacobian
from gpukf_ros.estimation.settings import ChainSettings
from gpukf_ros.gaits import GOALS, cycle, gaits_for, rim_speeds
from gpukf_ros.sim.simulate import link_poses
from proprio_ros.config import validate
from proprio_ros.problems import InputError

LANDSALP = ChainSettings()
FOUR = ChainSettings(
    links=4,
    link_length=[0.2, 0.3, 0.25, 0.2],
    wheel_x=[0.01, -0.02, 0.03, 0.0],
    wheel_y=[0.01],
    wheel_angle=[-57, -130, 40, -90],
    drag_along=[50, 60, 70, 80],
    drag_across=[40],
    drag_spin=[0.5],
    joint_drag=[0.01, 0.02, 0.03],
)


def wheel_poses(settings, pose, joints):
    x, y, yaw = link_poses(settings, pose[None], joints[None])[0].T
    offsets = np.array(settings.each("wheel_x")) + 1j * np.array(settings.each("wheel_y"))
    return x + 1j * y + np.exp(1j * yaw) * offsets, yaw + np.radians(settings.each("wheel_angle"))


def test_forward_gait_meets_the_check_values():
    table, gait = chain_table(LANDSALP), gaits_for(LANDSALP)["forward"]
    rates = motions(table, np.zeros((1, 2)), rim_speeds(gait, np.zeros(1)))[0, 2:]
    assert rates == pytest.approx([-0.0024, 0.0058, 0.0326], abs=5e-5)
    pose, shapes = cycle(table, gait, steps=600)
    assert pose == pytest.approx([0.03, 0, 0], abs=5e-5)
    assert shapes[-1] == pytest.approx([0, 0], abs=1e-4)
    assert np.degrees([shapes.min(0), shapes.max(0)]).T.ravel() == pytest.approx([-3.84, 0.03, -0.13, 10.45], abs=0.01)


@pytest.mark.parametrize("settings", [LANDSALP, FOUR], ids=["given", "designed"])
def test_each_gait_reaches_its_goal_and_straightens_again(settings):
    for name, gait in gaits_for(settings).items():
        pose, shapes = cycle(chain_table(settings), gait, steps=100)
        assert pose == pytest.approx(GOALS[name], abs=4e-3), name
        assert np.abs(shapes[-1]).max() < 0.01, name


def test_jacobian_matches_finite_differences():
    joints, step = np.array([0.4, -0.7, 0.2]), 1e-6
    positions, headings = wheel_poses(FOUR, np.zeros(3), joints)
    for column, motion in enumerate(np.eye(6) * step):
        moved, _ = wheel_poses(FOUR, np.r_[motion[:2], motion[2:].mean()], joints + np.diff(motion[2:]))
        velocity = (moved - positions) / step * np.exp(-1j * headings)
        expected = np.column_stack([velocity.real, velocity.imag]).ravel()
        assert wheel_jacobian(chain_table(FOUR), joints)[:, column] == pytest.approx(expected, abs=1e-5)
    assert pytest.approx(link_poses(FOUR, np.zeros((1, 3)), joints[None])[0]) == locate(chain_table(FOUR), joints)[:3].T


def test_balance_is_the_weighted_least_squares_solution_with_or_without_a_measured_rate():
    table, joints, rim = chain_table(FOUR), np.array([0.4, -0.7, 0.2]), np.array([0.1, -0.05, 0.02, 0.07])
    spin = np.eye(6)[2:]
    jacobian = np.vstack([wheel_jacobian(table, joints), spin, np.diff(spin, axis=0)])
    drag = np.r_[table[chain.DRAG : chain.DRAG + 2].T.ravel(), table[chain.DRAG + 2], FOUR.joint_drag]
    drive = np.r_[np.column_stack([rim, 0 * rim]).ravel(), np.zeros(7)]
    weighted, target = np.sqrt(drag)[:, None] * jacobian, np.sqrt(drag) * drive
    assert motions(table, joints[None], rim[None])[0] == pytest.approx(np.linalg.lstsq(weighted, target, rcond=None)[0])

    held = np.linalg.lstsq(np.delete(weighted, 3, 1), target - 0.3 * weighted[:, 3], rcond=None)[0]
    rates = np.array([[np.nan, 0.3, np.nan, np.nan]])
    assert motions(table, joints[None], rim[None], rates=rates)[0] == pytest.approx(np.insert(held, 3, 0.3), abs=1e-7)


def test_springs_relax_a_joint_to_where_they_cancel_its_preload():
    table = chain_table(ChainSettings(joint_stiffness=[0.5], joint_preload=[0.05, -0.1]))

    def bending(_, joints):
        return np.diff(motions(table, joints[None], np.zeros((1, 3)))[0, 2:])

    assert solve_ivp(bending, (0, 200), [0.5, 0.5], rtol=1e-6).y[:, -1] == pytest.approx([0.1, -0.2], abs=1e-3)


def test_a_list_of_the_wrong_length_is_named():
    with pytest.raises(InputError, match="wheel_x has 3 values, but a chain of 5 links needs 5"):
        validate(ChainSettings, {"links": 5})
