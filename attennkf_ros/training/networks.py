"""The compensators. Each maps inputs (row, signal) and a memory (stream, value) to raw outputs and the next memory.

The rows are every stream's first period, then every stream's second, and so on. So one `forward` serves training, on
long stretches, and the robot, one period at a time. Flat rows export to far fewer ONNX operators than three axes do.
Each *kind* of operator costs a live node more than many of one kind, as its code has left the processor's caches since
the last period. So columns are picked and summed by products, and shapes change only by `reshape` and `split`.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from attennkf_ros.estimation.legs import LEG_COUNT
from attennkf_ros.estimation.signals import INPUT_NAMES, INPUT_SIZE, WINDOW, columns_of
from attennkf_ros.training.examples import ERROR_SIZE
from attennkf_ros.training.options import Design

FILTER_WIDTH, FOOT_WIDTH, SLIP_WIDTH, MIX_WIDTH, DECODER_WIDTH, LATENT = 32, 24, 40, 64, 32, 32
MASKED = -1e4  # an attention score that counts for nothing
FOOT_COLUMNS = np.array([[i for i, name in enumerate(INPUT_NAMES) if f"[{leg}]" in name] for leg in range(LEG_COUNT)])
FILTER_COLUMNS = np.setdiff1d(np.arange(INPUT_SIZE), FOOT_COLUMNS)
GAINED_VECTORS = 5  # signals that reach the errors of velocity and drift directly, through a predicted gain
RAW_SIZES = {"errors": ERROR_SIZE, "log_variances": 5, "gains": 2 * 3 * GAINED_VECTORS}
RAW_SIZE = sum(RAW_SIZES.values())


class Result(NamedTuple):
    raw: Tensor
    memory: Tensor  # (stream, value)
    latent: Tensor | None = None  # what the error encoder teaches
    attention: Tensor | None = None  # (stream, period, key)


def _head(inputs: int, outputs: int) -> nn.Linear:
    """It starts by predicting nothing."""
    head = nn.Linear(inputs, outputs)
    head.weight.data *= 0.1
    return head


def _pick(rows: Tensor, columns: Tensor) -> Tensor:
    """Those columns, as a product. Its matrix is not in the model file: ONNX Runtime builds it once, on loading."""
    return rows @ torch.eye(rows.shape[1])[:, columns]


def _gru_cell(gru: nn.GRU, inputs: Tensor, state: Tensor) -> Tensor:
    """One period of `gru`, without the operator that is made for long sequences."""
    gates, new = slice(2 * gru.hidden_size), slice(2 * gru.hidden_size, None)
    Wi, Wh, bi, bh = gru.all_weights[0]
    both = linear(torch.cat([inputs, state], 1), torch.cat([Wi[gates], Wh[gates]], 1), bi[gates] + bh[gates])
    reset, kept = both.sigmoid().split(gru.hidden_size, 1)
    candidate = torch.addmm(bi[new] + reset * linear(state, Wh[new], bh[new]), inputs, Wi[new].T).tanh()
    return candidate + kept * (state - candidate)


def _recur(gru: nn.GRU, rows: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """The state in each row, and the next memory."""
    if int(rows.shape[0]) == int(memory.shape[0]):
        return (state := _gru_cell(gru, rows, memory)), state
    states, last = gru(rows.reshape(-1, int(memory.shape[0]), gru.input_size), memory[None].contiguous())
    return states.reshape(-1, gru.hidden_size), last[0]


class Encoder(nn.Module):
    """A GRU behind one dense layer."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embed, self.gru = nn.Linear(inputs, width), nn.GRU(width, width)

    def forward(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What the dense layer makes of each period, its latent, and the next memory."""
        present = self.embed(inputs).relu()
        return present, *_recur(self.gru, present, memory)


class Decoder(nn.Module):
    def __init__(self, latent: int, outputs: int) -> None:
        super().__init__()
        self.gru, self.head = nn.GRU(latent, DECODER_WIDTH), _head(DECODER_WIDTH + latent, outputs)

    def forward(self, latent: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        states, memory = _recur(self.gru, latent, memory)
        return self.head(torch.cat([states, latent], 1)), memory


class Feet(nn.Module):
    """Two dense layers that all four feet share, so that each learns from the others' steps."""

    WIDTH = LEG_COUNT * FOOT_WIDTH + 3

    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Linear(FOOT_COLUMNS.shape[1], FOOT_WIDTH, bias=False)
        self.context = nn.Linear(FILTER_WIDTH, LEG_COUNT * FOOT_WIDTH)
        self.second, self.weights = nn.Linear(FOOT_WIDTH, FOOT_WIDTH), nn.Linear(FOOT_WIDTH, 3)
        self.velocity_columns = torch.tensor(np.flatnonzero(np.isin(FOOT_COLUMNS[0], columns_of("stance_velocity"))))
        self.sum_feet = torch.eye(3).repeat(LEG_COUNT, 1)

    def forward(self, feet: Tensor, context: Tensor) -> Tensor:
        """Each foot's features, and a weighted sum of their velocities: a still foot shows the filter's error."""
        feet = feet.reshape(-1, FOOT_COLUMNS.shape[1])
        features = self.second((self.own(feet) + self.context(context).reshape(-1, FOOT_WIDTH)).relu()).relu()
        weighted = self.weights(features).sigmoid() * _pick(feet, self.velocity_columns)
        velocity = weighted.reshape(-1, 3 * LEG_COUNT) @ self.sum_feet
        return torch.cat([features.reshape(-1, LEG_COUNT * FOOT_WIDTH), velocity], 1)


class Attention(nn.Module):
    """Each period's query attends to the latents of the last WINDOW periods, with a learned bias for their age."""

    def __init__(self, query_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, FILTER_WIDTH)  # with one head, it also holds the keys' projection
        self.query.weight.data *= FILTER_WIDTH**-0.5
        self.age_bias = nn.Parameter(torch.linspace(-2, 0, WINDOW))

    def forward(self, query: Tensor, latent: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The answer, the weights (stream, period, key), and the next memory: the last WINDOW − 1 latents."""
        streams = int(memory.shape[0])
        length = int(latent.shape[0]) // streams

        def by_stream(rows: Tensor) -> Tensor:
            return rows.reshape(streams, 1, -1) if length == 1 else rows.reshape(length, streams, -1).transpose(0, 1)

        latents = torch.cat([memory.reshape(streams, -1, FILTER_WIDTH), by_stream(latent)], 1)
        place = np.arange(length + WINDOW - 1) - np.arange(length)[:, None]
        outside = torch.from_numpy(np.where((place < 0) | (place >= WINDOW), MASKED, 0).astype(np.float32))
        bias = self.age_bias[torch.from_numpy(place.clip(0, WINDOW - 1))] + outside
        weights = (by_stream(self.query(query)) @ latents.transpose(1, 2) + bias).softmax(2)
        answer = weights @ latents if length == 1 else (weights @ latents).transpose(0, 1)
        _, kept = latents.split([length, WINDOW - 1], 1)
        return answer.reshape(-1, FILTER_WIDTH), weights, kept.reshape(streams, -1)


class Encoding(NamedTuple):
    latent: Tensor  # the filter's
    query: Tensor
    present: list[Tensor]  # each period as the encoders' dense layers see it
    memories: tuple[Tensor, Tensor]


class AttenNKF(nn.Module):
    """The slip latent is the query, the filter's latents are the keys and values, and a decoder gives the error."""

    MEMORY_SIZES = (FILTER_WIDTH, SLIP_WIDTH, (WINDOW - 1) * FILTER_WIDTH, DECODER_WIDTH)
    memory_size = sum(MEMORY_SIZES)

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.uses_slip, is_learned = design.fusion != "self", design.slip_input == "learned"
        named = columns_of("foot_velocity" if design.slip_input == "velocity" else "slip")
        self.slip_columns = torch.tensor(FOOT_COLUMNS.ravel() if is_learned else named)
        self.filter_columns = torch.from_numpy(FILTER_COLUMNS)
        is_encoded = self.uses_slip and (is_learned or design.slip_input == "encoded-level")
        query_width = SLIP_WIDTH if is_encoded else len(named) if self.uses_slip else FILTER_WIDTH

        self.filter_encoder = Encoder(len(FILTER_COLUMNS), FILTER_WIDTH)
        self.feet = Feet() if self.uses_slip and is_learned else None
        self.slip_encoder = Encoder(Feet.WIDTH if self.feet else len(named), SLIP_WIDTH) if is_encoded else None
        self.attention = None if design.fusion == "concat" else Attention(query_width)
        mixed = query_width + 2 * FILTER_WIDTH + SLIP_WIDTH * is_encoded
        self.mix = nn.Sequential(nn.Linear(mixed, MIX_WIDTH), nn.ReLU(), nn.Linear(MIX_WIDTH, LATENT))
        self.decoder = Decoder(LATENT, RAW_SIZE)

    def encoders(self) -> nn.ModuleList:
        return nn.ModuleList(filter(None, (self.filter_encoder, self.feet, self.slip_encoder)))

    def encode(self, inputs: Tensor, filter_memory: Tensor, slip_memory: Tensor) -> Encoding:
        present, latent, filter_memory = self.filter_encoder(_pick(inputs, self.filter_columns), filter_memory)
        query, presents = _pick(inputs, self.slip_columns) if self.uses_slip else latent, [present]
        if self.feet:
            query = self.feet(query, present)
        if self.slip_encoder:
            present, query, slip_memory = self.slip_encoder(query, slip_memory)
            presents.append(present)
        return Encoding(latent, query, presents, (filter_memory, slip_memory))

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        filter_memory, slip_memory, past, decoder_memory = memory.split(list(self.MEMORY_SIZES), 1)
        latent, query, present, memories = self.encode(inputs, filter_memory, slip_memory)
        answer, weights, past = self.attention(query, latent, past) if self.attention else (latent, None, past)
        error_latent = self.mix(torch.cat([query, answer, *present], 1))
        raw, decoder_memory = self.decoder(error_latent, decoder_memory)
        return Result(raw, torch.cat([*memories, past, decoder_memory], 1), error_latent, weights)


class InNKF(nn.Module):
    """A temporal convolutional network over the last 50 periods of all signals side by side."""

    DILATIONS, WIDTH = (1, 2, 4, 8, 16, 18), 48

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(INPUT_SIZE, self.WIDTH), _head(self.WIDTH, RAW_SIZE)
        self.layers = nn.ModuleList(nn.Linear(2 * self.WIDTH, self.WIDTH) for _ in self.DILATIONS)  # two taps each
        self.memory_size = sum(self.DILATIONS) * self.WIDTH

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        state, rows, streams, kept = self.embed(inputs).relu(), int(inputs.shape[0]), int(memory.shape[0]), []
        pasts = memory.reshape(streams, -1, self.WIDTH).transpose(0, 1).reshape(-1, self.WIDTH)
        for layer, past in zip(self.layers, pasts.split([streams * each for each in self.DILATIONS]), strict=True):
            history = torch.cat([past, state])
            kept.append(history[rows:])
            state = state + layer(torch.cat([history[:rows], state], 1)).relu()
        return Result(self.head(state), torch.cat(kept).reshape(-1, streams, self.WIDTH).transpose(0, 1).flatten(1))


class Linear(nn.Module):
    """The control: one matrix on the present period's inputs."""

    memory_size = 1  # unused, but every model file has one

    def __init__(self) -> None:
        super().__init__()
        self.head = _head(INPUT_SIZE, RAW_SIZE)

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        return Result(self.head(inputs), memory)


Network = AttenNKF | InNKF | Linear


def build_network(design: Design) -> Network:
    return InNKF() if design.fusion == "tcn" else Linear() if design.fusion == "linear" else AttenNKF(design)
