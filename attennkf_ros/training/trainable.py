"""A network with what surrounds it on the robot: scaling, holding back where it is unsure, and its ONNX file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from scipy.signal import lfilter
from torch import Tensor, nn

from attennkf_ros.estimation.model_file import Model, save_model
from attennkf_ros.estimation.signals import INPUT_NAMES, INPUT_SIZE, OUTPUTS, PERIOD, WINDOW, columns_of
from attennkf_ros.training.examples import COUNTS, ERROR_SIZE, INPUTS
from attennkf_ros.training.export import to_onnx
from attennkf_ros.training.networks import GAINED_VECTORS, RAW_SIZES, Result, build_network
from attennkf_ros.training.options import Design
from proprio_ros.problems import InputError

TILT_UNIT, SPEED_UNIT = 0.01, 0.03  # rad and m/s: the usual size of an error
ERROR_UNITS = torch.tensor([TILT_UNIT] * 2 + [SPEED_UNIT] * 6)
VARIANCE_FLOOR, LARGEST_LOG_VARIANCE = 0.0003, 8.0  # in SPEED_UNIT²
# The running means: of the novelty, of the drift along x, y and z, and of its level and vertical variance.
NOVELTY_TIME, LEVEL_TIME, VERTICAL_TIME = 0.4, 1.2, 0.4  # s
SHARES = PERIOD / torch.tensor([NOVELTY_TIME, LEVEL_TIME, LEVEL_TIME, VERTICAL_TIME, LEVEL_TIME, VERTICAL_TIME])
# A mean drift counts half when its square is this many of its predicted variances. The footholds already hold the
# height, so a vertical one must stand out further.
HALF_TRUST = torch.tensor([0.5, 9.0])
FAMILIAR = 0.995  # share of the training data that is under the novelty limit
FADED = 1.5  # times that limit, at which the weight reaches zero
KNEE_QUANTILE, LEAST_KNEE = 0.4, 0.05  # of a signal's distance from its median; and in its deviations
RIDGE = 0.05  # keeps a relation that only the simulator holds exactly from counting as a law
LEVEL_AND_VERTICAL = torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])

# Much of an error is a share of one of these vectors, which a network cannot form from logarithmic inputs. With each,
# the usual size of that share.
_GAINED = {"velocity": 0.03, "position_update": 0.5, "recent_updates": 0.3, "earlier_updates": 0.3}
_LARGEST_GAINED = 5.0  # in SPEED_UNIT, so that a jolt is not passed on


def _gained_signals() -> Tensor:
    """Picks those vectors from the signals, then the height correction's rate; once for velocity and once for drift."""
    signals = torch.eye(INPUT_SIZE)
    vectors = [signals[:, columns_of(name)] * share for name, share in _GAINED.items()]
    return torch.cat([*vectors, signals[:, columns_of("ground")[:1]] * torch.eye(3)[2]] * 2, 1) / SPEED_UNIT


_VELOCITY, _DRIFT = (torch.eye(ERROR_SIZE)[OUTPUTS[name]] for name in ("velocity", "drift"))
_GAINED_SIGNALS, _VELOCITY_AND_DRIFT = _gained_signals(), _VELOCITY + _DRIFT
_GAINED_ERRORS = torch.cat([_VELOCITY] * GAINED_VECTORS + [_DRIFT] * GAINED_VECTORS)
_MEAN = torch.full((INPUT_SIZE, 1), 1 / INPUT_SIZE)
_OUTPUT_UNITS = torch.cat([ERROR_UNITS, torch.full([3], SPEED_UNIT**2), torch.ones(1 + WINDOW)])


class Prediction(NamedTuple):
    errors: Tensor  # in ERROR_UNITS
    variances: Tensor  # in SPEED_UNIT², that they leave: in the velocity, and in the level and the vertical mean drift
    result: Result


class Trainable(nn.Module):
    """`forward` is one period of each stream, as the estimator runs it. `predict` is a stretch, for training."""

    centre: Tensor
    knee: Tensor
    gain: Tensor
    whitening: Tensor
    typical: Tensor
    novelty_limit: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design, self.network = design, build_network(design)
        self.memory_sizes = [self.network.memory_size, 1, 3, 2]  # then running means of novelty, drift and its variance
        for name in ("centre", "knee", "gain", "typical"):
            self.register_buffer(name, torch.ones(INPUT_SIZE))
        self.register_buffer("whitening", torch.eye(INPUT_SIZE))
        self.register_buffer("novelty_limit", torch.zeros(1))

    def scaled(self, inputs: Tensor) -> Tensor:
        """Linear near the usual values and logarithmic beyond, so that a creep and a swing both register."""
        offset = (inputs - self.centre) / self.knee
        return offset.sign() * offset.abs().log1p() * self.gain

    def novelty(self, scaled: Tensor) -> Tensor:
        """The squared Mahalanobis distance from the training data, over the number of signals."""
        return ((scaled - self.typical) @ self.whitening).square() @ _MEAN

    def fit_scaling(self, rows: np.ndarray) -> None:
        inputs = torch.from_numpy(rows[rows[:, COUNTS] > 0, INPUTS])
        self.centre = inputs.median(0).values
        distances = (inputs - self.centre).abs().numpy()
        self.knee = (
            torch.from_numpy(np.quantile(distances, KNEE_QUANTILE, 0)).maximum(LEAST_KNEE * inputs.std(0)) + 1e-6
        )
        self.gain = 1 / (self.scaled(inputs).std(0) + 0.1)
        scaled = self.scaled(inputs)
        self.typical = scaled.mean(0)
        self.whitening = torch.linalg.cholesky(torch.linalg.inv(scaled.T.cov() + RIDGE * torch.eye(INPUT_SIZE)))

    def admit(self, examples: Sequence[np.ndarray]) -> None:
        """Raise the novelty limit until nearly all of these examples are familiar."""
        levels, share = [], PERIOD / NOVELTY_TIME
        for example in examples:
            novelty = self.novelty(self.scaled(torch.from_numpy(example[:, INPUTS]))).numpy()[:, 0]
            levels.append(lfilter([share], [1, share - 1], novelty)[example[:, COUNTS] > 0])
        self.novelty_limit = self.novelty_limit.clamp(min=float(np.quantile(np.concatenate(levels), FAMILIAR)))

    def predict(self, signals: Tensor, scaled: Tensor, memory: Tensor) -> Prediction:
        """`signals` are rows as the networks take them, and `scaled` the same after scaling and any noise."""
        result = self.network(scaled, memory)
        errors, log_variances, gains = result.raw.split(list(RAW_SIZES.values()), 1)
        vectors = (signals @ _GAINED_SIGNALS).clamp(-_LARGEST_GAINED, _LARGEST_GAINED)
        variances = log_variances.clamp(max=LARGEST_LOG_VARIANCE).exp() + VARIANCE_FLOOR
        return Prediction(torch.addmm(errors, gains * vectors, _GAINED_ERRORS), variances, result)

    def forward(self, signals: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory, means = memory.split([self.memory_sizes[0], sum(self.memory_sizes[1:])], 1)
        scaled = self.scaled(signals)
        errors, variances, result = self.predict(signals, scaled, memory)
        velocity_variance, drift_variance = variances.split([3, 2], 1)
        present = torch.cat([self.novelty(scaled), errors @ _DRIFT.T, drift_variance], 1)
        means = means + SHARES * (present - means)
        novelty, mean_drift, drift_variance = means.split(self.memory_sizes[1:], 1)

        # A mean drift that is small beside its own predicted deviation may as well be one robot's calibration.
        significance = mean_drift.square() @ (LEVEL_AND_VERTICAL / HALF_TRUST) / drift_variance
        held = mean_drift / (1 + significance.square() @ LEVEL_AND_VERTICAL.T)
        errors = torch.addmm(errors, held, -_VELOCITY_AND_DRIFT)
        familiarity = (FADED / (FADED - 1) - novelty / (self.novelty_limit * (FADED - 1))).clamp(0, 1)
        attention = torch.zeros(len(signals), WINDOW) if result.attention is None else result.attention
        prediction = torch.cat(
            [errors, velocity_variance + held.square(), familiarity, attention.reshape(-1, WINDOW)], 1
        )
        return prediction * _OUTPUT_UNITS, torch.cat([result.memory, means], 1)

    def save(self, path: Path, robot: str, training: dict[str, Any], fingerprint: Sequence[float]) -> None:
        inputs = {"signals": (1, INPUT_SIZE), "memory": (1, sum(self.memory_sizes))}
        network, record = to_onnx(self, inputs, ["prediction", "next_memory"]), {"design": asdict(self.design)}
        save_model(path, network, self.design.method, robot, record | training, INPUT_NAMES, fingerprint)


def load_trainable(model: Model) -> Trainable:
    """A saved model as torch weights again."""
    if model.signals != INPUT_NAMES:
        raise InputError(f"the model {model.path} is from an earlier release, so start from the shipped one instead")
    trainable = Trainable(Design(**model.training["design"]))
    weights = onnx.load(model.path, "protobuf").graph.initializer
    trainable.load_state_dict({item.name: torch.tensor(numpy_helper.to_array(item)) for item in weights})
    return trainable
