from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("mujoco")

from attennkf_ros.estimation.learned_contact import LearnedContact
from attennkf_ros.estimation.legs import GO1
from attennkf_ros.sim.runs import simulate
from attennkf_ros.sim.scenario import GAITS, TERRAINS, Scenario, Sensors

AT_50_HZ = Scenario(duration=8, seed=987_654, sensors=Sensors(rate=50))


def guess(gyro, accel, feet):
    contact = LearnedContact(GO1)
    return np.array([contact.step(*reading, 0.02).copy() for reading in zip(gyro, accel, feet, strict=True)])


@pytest.mark.parametrize(
    ("gait", "terrain", "route"),
    [("trot", "stairs", "wander"), ("walk", "flat", "wander"), ("pace", "slope", "wander"), ("trot", "flat", "sway")],
)
def test_the_shipped_model_finds_the_loaded_feet(gait, terrain, route):
    r = simulate(replace(AT_50_HZ, gait=GAITS[gait], ground=TERRAINS[terrain], route=route))
    down = guess(r.gyro, r.accel, GO1.kinematics(r.joint_positions)[0])[:-1] > 0.5
    assert np.mean(down[np.minimum(r.load[:-1], r.load[1:]) > 15]) > 0.95
    assert np.sum(down & ~r.contact[:-1] & ~r.contact[1:]) < 0.02 * np.sum(down)


def test_a_mirrored_robot_gets_mirrored_contacts():
    r = simulate(AT_50_HZ)
    feet, mirror, swap = GO1.kinematics(r.joint_positions)[0], np.array([1, -1, 1]), [1, 0, 3, 2]
    mirrored = guess(-r.gyro * mirror, r.accel * mirror, feet[:, swap] * mirror)
    assert mirrored[:, swap] == pytest.approx(guess(r.gyro, r.accel, feet), abs=1e-4)


def test_it_holds_without_new_joints_and_starts_afresh_after_a_gap():
    r = simulate(AT_50_HZ)
    readings = list(zip(r.gyro, r.accel, GO1.kinematics(r.joint_positions)[0], strict=True))
    contact = LearnedContact(GO1)
    for reading in readings[:200]:
        last = contact.step(*reading, 0.02).copy()
    assert np.array_equal(contact.step(*readings[205], 0.0), last)
    assert np.array_equal(contact.step(*readings[300], 2.0), LearnedContact(GO1).step(*readings[300], 2.0))
