"""The examples of docs/python.md, run as they are written on simulated readings."""

import re
from pathlib import Path

import numpy as np

from attennkf_ros.sim import runs, scenario
from gpukf_ros.sim import simulate as chain

PAGE = Path(__file__).parents[1] / "docs/python.md"
QUADRUPED, CHAIN = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


def last_control(example, readings):
    calls = []
    exec(example, {"readings": readings, "control": lambda *arguments: calls.append(arguments)})
    return calls[-1]


def test_the_quadruped_example():
    run = runs.simulate(scenario.Scenario(duration=5, route="straight"))
    readings = zip(run.time, run.gyro, run.accel, run.joint_positions, run.foot_force, strict=True)
    position, _, velocity, slip = last_control(QUADRUPED, readings)
    walked = np.linalg.norm(run.position[-1, :2] - run.position[0, :2])
    assert walked > 1
    assert abs(np.linalg.norm(position[:2]) - walked) < 0.05 * walked
    assert np.allclose(velocity, run.velocity[-1], atol=0.1)
    assert slip.shape == (4,)


def test_the_chain_example():
    run = chain.simulate(chain.Scenario(gait="forward", duration=11))
    *_, joints = last_control(CHAIN, (sample[:3] for sample in run.samples()))
    assert np.degrees(np.abs(run.joints[-1])).max() > 4
    assert np.degrees(np.abs(joints - run.joints[-1])).max() < 2
