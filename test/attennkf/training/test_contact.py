from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("mujoco")
pytest.importorskip("torch")

import torch

from attennkf_ros.estimation.learned_contact import HISTORY, LearnedContact
from attennkf_ros.estimation.legs import GO1
from attennkf_ros.estimation.model_file import open_model, save_model
from attennkf_ros.sim.runs import simulate
from attennkf_ros.sim.scenario import Scenario, Sensors
from attennkf_ros.training.contact import ContactNetwork, examples, export, train_contact


def test_streaming_onnx_agrees_with_torch(tmp_path):
    torch.manual_seed(0)
    network = ContactNetwork()
    for weights in network.parameters():
        weights.data *= 3
    save_model(tmp_path / "contact.onnx", export(network), "contact", "go1", {})
    r = simulate(Scenario(duration=3, sensors=Sensors(rate=50)))
    contact = LearnedContact(GO1, tmp_path / "contact.onnx")
    readings = zip(r.gyro, r.accel, GO1.kinematics(r.joint_positions)[0], strict=True)
    streamed = np.array([contact.step(*reading, 0.02).copy() for reading in readings])
    expected = network.logits(torch.from_numpy(examples(r)[0]).float()).sigmoid().detach().numpy().T
    assert np.ptp(expected) > 0.3
    assert streamed[HISTORY - 1 : -1] == pytest.approx(expected, abs=2e-3)


def test_training_learns(tmp_path):
    scenarios = [replace(Scenario(duration=10), seed=seed) for seed in range(4)]
    assert train_contact(scenarios, tmp_path / "contact.onnx", workers=1, epochs=15) > 0.9
    assert open_model(tmp_path / "contact.onnx", "contact").training["gaits"] == ["trot"]
