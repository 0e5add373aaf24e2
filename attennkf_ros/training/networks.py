"""The compensators. Each maps inputs (run, period, signal) and a memory to errors and the next memory.

So one `forward` serves training, on long stretches, and the robot, one period at a time.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from attennkf_ros.estimation.signals import FILTER_SIZE, FOOT_INPUTS, FOOT_SIZE, INPUT_SIZE, WINDOW
from attennkf_ros.training.examples import ERROR_SIZE
from attennkf_ros.training.options import Design

FILTER_WIDTH, SLIP_WIDTH, DECODER_WIDTH, LATENT, HEADS, HEAD_WIDTH = 48, 64, 48, 32, 4, 12
RAW_SIZE = ERROR_SIZE + 3  # errors in their usual sizes, then the logarithm of the velocity's variance


class Result(NamedTuple):
    raw: Tensor
    memory: Tensor  # (run, value)
    latent: Tensor | None = None  # what the error encoder teaches
    attention: Tensor | None = None  # (run, head, period, key)


class Encoder(nn.Module):
    """A GRU behind one dense layer."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.embed, self.gru = nn.Linear(inputs, width), nn.GRU(width, width, batch_first=True)

    def forward(self, inputs: Tensor, memory: Tensor | None = None) -> Tensor:
        """The latent of each period; the last is the next memory."""
        return self.gru(self.embed(inputs).relu(), None if memory is None else memory[None].contiguous())[0]


class Decoder(nn.Module):
    def __init__(self, latent: int, outputs: int) -> None:
        super().__init__()
        self.gru, self.head = nn.GRU(latent, DECODER_WIDTH, batch_first=True), nn.Linear(DECODER_WIDTH, outputs)

    def forward(self, latent: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states = self.gru(latent, None if memory is None else memory[None].contiguous())[0]
        return self.head(states), states[:, -1]


class Attention(nn.Module):
    """Each period's query attends to the latents of the last WINDOW periods, with a learned bias for their age."""

    def __init__(self, query_width: int) -> None:
        super().__init__()
        self.query = nn.Linear(query_width, HEADS * HEAD_WIDTH)
        self.key_and_value = nn.Linear(FILTER_WIDTH, 2 * HEADS * HEAD_WIDTH)
        self.age_bias = nn.Parameter(torch.linspace(-1, 0, WINDOW) * 3.0 ** torch.arange(HEADS)[:, None])

    def forward(self, query: Tensor, latents: Tensor) -> tuple[Tensor, Tensor]:
        """`latents` begin WINDOW − 1 periods before `query`."""
        runs, length = int(query.shape[0]), int(query.shape[1])
        queries = self.query(query).reshape(runs, length, HEADS, HEAD_WIDTH).transpose(1, 2)
        keys, values = (
            self.key_and_value(latents).reshape(runs, -1, 2 * HEADS, HEAD_WIDTH).transpose(1, 2).split(HEADS, 1)
        )
        place = np.arange(length + WINDOW - 1) - np.arange(length)[:, None]
        outside = torch.from_numpy(np.where((place < 0) | (place >= WINDOW), -1e4, 0).astype(np.float32))
        bias = self.age_bias[:, torch.from_numpy(place.clip(0, WINDOW - 1))] + outside
        weights = (queries @ keys.transpose(2, 3) * HEAD_WIDTH**-0.5 + bias).softmax(3)
        return (weights @ values).transpose(1, 2).reshape(runs, length, -1), weights


class AttenNKF(nn.Module):
    """Slip asks, the filter's history answers, and the error decoder reads the answer."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        feet = FILTER_SIZE + np.arange(4 * FOOT_SIZE).reshape(4, FOOT_SIZE)
        part = {"learned": slice(None), "velocity": FOOT_INPUTS["velocity"]}.get(design.slip_input, FOOT_INPUTS["slip"])
        self.slip_columns = torch.from_numpy(feet[:, part].flatten())
        self.uses_slip = design.fusion != "self"
        is_encoded = self.uses_slip and design.slip_input in ("learned", "encoded-level")
        query_width = SLIP_WIDTH if is_encoded else len(self.slip_columns) if self.uses_slip else FILTER_WIDTH

        self.filter_encoder = Encoder(FILTER_SIZE, FILTER_WIDTH)
        self.slip_encoder = Encoder(len(self.slip_columns), SLIP_WIDTH) if is_encoded else None
        self.attention = None if design.fusion == "concat" else Attention(query_width)
        self.mix = nn.Sequential(nn.Linear(query_width + FILTER_WIDTH, 96), nn.ReLU(), nn.Linear(96, LATENT))
        self.decoder = Decoder(LATENT, RAW_SIZE)
        self.memory_sizes = [(WINDOW - 1) * FILTER_WIDTH, SLIP_WIDTH, DECODER_WIDTH]
        self.memory_size = sum(self.memory_sizes)

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        past, slip_memory, decoder_memory = memory.split(self.memory_sizes, 1)
        past = past.reshape(-1, WINDOW - 1, FILTER_WIDTH)
        query = latent = self.filter_encoder(inputs[..., :FILTER_SIZE], past[:, -1])
        latents = torch.cat([past, latent], 1)
        if self.uses_slip:
            query = inputs.index_select(2, self.slip_columns)
        if self.slip_encoder is not None:
            query = self.slip_encoder(query, slip_memory)
            slip_memory = query[:, -1]
        answer, weights = (latent, None) if self.attention is None else self.attention(query, latents)
        error_latent = self.mix(torch.cat([query, answer], 2))
        raw, decoder_memory = self.decoder(error_latent, decoder_memory)
        memory = torch.cat([latents[:, 1 - WINDOW :].flatten(1), slip_memory, decoder_memory], 1)
        return Result(raw, memory, error_latent, weights)


class InNKF(nn.Module):
    """A temporal convolutional network over the last 50 periods of all signals side by side."""

    DILATIONS, WIDTH = (1, 2, 4, 8, 16, 18), 64

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(INPUT_SIZE, self.WIDTH), nn.Linear(self.WIDTH, RAW_SIZE)
        self.layers = nn.ModuleList(nn.Linear(2 * self.WIDTH, self.WIDTH) for _ in self.DILATIONS)  # two taps each
        self.memory_size = sum(self.DILATIONS) * self.WIDTH

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        state, length, kept = self.embed(inputs).relu(), int(inputs.shape[1]), []
        pasts = memory.reshape(len(memory), -1, self.WIDTH).split(list(self.DILATIONS), 1)
        for layer, past in zip(self.layers, pasts, strict=True):
            history = torch.cat([past, state], 1)
            kept.append(history[:, length:])
            state = state + layer(torch.cat([history[:, :length], state], 2)).relu()
        return Result(self.head(state), torch.cat(kept, 1).flatten(1))


class Linear(nn.Module):
    """The control: one matrix on the present period's inputs."""

    memory_size = 1  # unused, but every model file has one

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(INPUT_SIZE, RAW_SIZE)

    def forward(self, inputs: Tensor, memory: Tensor) -> Result:
        return Result(self.head(inputs), memory)


Network = AttenNKF | InNKF | Linear


def build_network(design: Design) -> Network:
    return InNKF() if design.fusion == "tcn" else Linear() if design.fusion == "linear" else AttenNKF(design)
