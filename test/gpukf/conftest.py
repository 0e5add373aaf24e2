import pytest
from support.chain import ROBOT

from gpukf_ros.estimation.settings import ChainSettings
from gpukf_ros.sim.simulate import Scenario, as_mocap_sees, simulate
from gpukf_ros.training.train import train


@pytest.fixture(scope="session")
def training_run():
    return as_mocap_sees(simulate(Scenario(duration=100, robot=ROBOT)))


@pytest.fixture(scope="session")
def model(training_run):
    return train([training_run], ChainSettings())


@pytest.fixture(scope="session")
def run():
    """Another run of the robot that `model` was trained on."""
    return simulate(Scenario(duration=50, robot=ROBOT, seed=1))
