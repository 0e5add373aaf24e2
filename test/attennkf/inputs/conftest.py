from typing import NamedTuple

import numpy as np
import pytest
from support import rewriting

from attennkf_ros.sim.bag import START, write_recording
from attennkf_ros.sim.runs import simulate
from attennkf_ros.sim.scenario import Scenario, Sensors
from proprio_ros.evaluation.metrics import score
from proprio_ros.messages.bag import write_bag


class Walk(NamedTuple):
    records: list
    truth: np.ndarray
    track: np.ndarray  # from the unchanged records

    def rpe(self, track, **window):
        return score(track, self.truth, **window)["rpe_1m"]

    def distance(self, track):
        """The furthest that `track` is from the clean one, in metres."""
        clean = np.column_stack([np.interp(track[:, 0], self.track[:, 0], axis) for axis in self.track[:, 1:4].T])
        assert len(track) > 0.95 * len(self.track)
        return np.linalg.norm(track[:, 1:4] - clean, axis=1).max()


def _walk(bag, truth):
    records = rewriting.load(bag)
    return Walk(records, truth, rewriting.estimate(records)[0])


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """Six simulated seconds at 200 Hz."""
    recording = simulate(Scenario(duration=6, route="straight", sensors=Sensors(rate=200)))
    with write_bag(path := tmp_path_factory.mktemp("walk") / "bag") as bag:
        write_recording(bag, recording)
    return _walk(path, recording.tum() + np.eye(8)[0] * START / 1e9)


@pytest.fixture(scope="session")
def real_walk(data):
    return _walk(data / "go1/real_walk", np.loadtxt(data / "go1/real_walk.tum"))
