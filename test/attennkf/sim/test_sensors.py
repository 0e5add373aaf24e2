from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation

pytest.importorskip("mujoco")

from attennkf_ros.estimation.legs import GO1
from attennkf_ros.sim.physics import run_physics
from attennkf_ros.sim.scenario import Scenario, Sensors
from attennkf_ros.sim.sensors import record

EXACT = Sensors(gyro_noise=0, gyro_bias=0, accel_noise=0, accel_bias=0, joint_noise=0, joint_offset=0, force_lag=0)


@pytest.fixture(scope="module")
def observe():
    scenario = Scenario(duration=5, seed=3)
    motion = run_physics(scenario)
    return lambda **changes: record(replace(scenario, sensors=replace(EXACT, **changes)), motion)


@pytest.mark.parametrize("rate", [500, 1000])
def test_the_imu_integrates_to_the_truth(observe, rate):
    r = observe(rate=rate)
    attitude = Rotation.from_quat(r.orientation)
    turned = attitude[0]
    for turn in Rotation.from_rotvec((r.gyro[1:] + r.gyro[:-1]) / 2 / rate):
        turned = turned * turn
    assert (turned.inv() * attitude[-1]).magnitude() < 1e-3
    velocity = attitude.apply(r.velocity + np.cross(r.angular_velocity, r.imu_position))
    gained = cumulative_trapezoid(attitude.apply(r.accel) - (0, 0, 9.81), r.time, axis=0)
    assert np.abs(velocity[0] + gained - velocity[1:]).max() < 0.01
    travelled = np.sum(attitude.apply(r.velocity), axis=0) / rate
    assert travelled == pytest.approx(r.position[-1] - r.position[0], abs=2e-3)


def test_loaded_feet_are_on_the_ground_by_the_estimators_kinematics(observe):
    r = observe()
    up = Rotation.from_quat(r.orientation).as_matrix()[:, 2]
    soles = np.einsum("tk,tlk->tl", up, GO1.kinematics(r.joint_positions)[0]) + r.position[:, 2:] - 0.02
    assert soles[r.contact].min() > -0.01 and soles[r.contact].max() < 5e-4
    assert soles.max() > 0.05


@pytest.mark.parametrize(("touchdown", "release"), [(-0.12, -0.1), (0.0, 0.12), (0.06, 0.0)])
def test_flags_come_as_early_or_late_as_asked(observe, touchdown, release):
    true = np.diff(observe(force="flags").foot_force[:, 0])
    seen = np.diff(observe(force="flags", touchdown_delay=touchdown, release_delay=release).foot_force[:, 0])
    for edge, delay in ((1, touchdown), (-1, release)):
        shifts = np.flatnonzero(seen == edge)[:5] - np.flatnonzero(true == edge)[:5]
        assert np.median(shifts) / 500 == pytest.approx(delay, abs=0.015)


def test_latency_delays_the_joints_alone(observe):
    prompt, late = observe(), observe(joint_latency=0.01, joint_velocities=False)
    assert late.joint_positions[5:] == pytest.approx(prompt.joint_positions[:-5])
    assert np.array_equal(late.gyro, prompt.gyro) and late.joint_velocities is None
