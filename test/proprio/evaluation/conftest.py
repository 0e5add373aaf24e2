import pytest

from attennkf_ros.sim.bag import write_recording
from attennkf_ros.sim.runs import simulate
from attennkf_ros.sim.scenario import Scenario
from proprio_ros.messages.bag import BagWriter


@pytest.fixture(scope="session")
def walk_bag(tmp_path_factory):
    """Six simulated seconds of a Go1, with truth."""
    path = tmp_path_factory.mktemp("bags") / "walk"
    with BagWriter(path) as bag:
        write_recording(bag, simulate(Scenario(route="straight", duration=6)))
    return path
