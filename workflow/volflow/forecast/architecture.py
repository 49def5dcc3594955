"""An encoder of the last days and a recurrent decoder of the next ones.

With self-attention (Vaswani et al. 2017) and a GRU that attends (Bahdanau et al. 2015) it is the
published forecaster. With LSTMs on both sides it is the two baselines that were tried beside it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Sizes:
    width: int
    layers: int
    heads: int
    dropout: Sequence[float]
    """In the self-attention layers, and between recurrent ones."""


class Decoded(NamedTuple):
    surfaces: Tensor
    """By origin, horizon and cell."""
    attention: Tensor
    """By origin, horizon and day of the window; with no days for a decoder that does not attend."""


def positional_embedding(days: Tensor, width: int) -> Tensor:
    """Sines and cosines, interleaved, of the calendar days since the window's start."""
    frequencies = 10_000 ** (-torch.arange(0, width, 2, device=days.device) / width)
    angles = days[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)[..., :width]


class SelfAttentionEncoder(nn.Module):
    def __init__(self, inputs: int, sizes: Sizes) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, sizes.width)
        shape = (sizes.width, sizes.heads, sizes.width, sizes.dropout[0])
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(*shape, batch_first=True) for _ in range(sizes.layers))
        )

    def forward(self, window: Tensor, days: Tensor) -> tuple[Tensor, None]:
        width = self.embed.out_features
        embedded = self.embed(window) * math.sqrt(width) + positional_embedding(days, width)
        return self.layers(embedded), None


class LstmEncoder(nn.Module):
    def __init__(self, inputs: int, sizes: Sizes) -> None:
        super().__init__()
        self.layers = _recurrent(nn.LSTM, inputs, sizes)

    def forward(self, window: Tensor, days: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        memory, state = self.layers(window)
        return memory, state


class AdditiveAttention(nn.Module):
    """Weighs each day by v . tanh(W [hidden; memory]), with the memory's half computed once."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.keys, self.query = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, hidden: Tensor, keys: Tensor) -> Tensor:
        scores: Tensor = self.score(torch.tanh(keys + self.query(hidden)))
        return scores.mT.softmax(dim=-1)


class EncoderDecoder(nn.Module):
    def __init__(
        self, inputs: int, cells: int, outputs: int, sizes: Sizes, *, lstm: bool, attends: bool
    ) -> None:
        super().__init__()
        self.encoder = LstmEncoder(inputs, sizes) if lstm else SelfAttentionEncoder(inputs, sizes)
        self.attention = AdditiveAttention(sizes.width) if attends else None
        self.embed = nn.Linear(cells, sizes.width)
        self.decoder = _recurrent(nn.LSTM if lstm else nn.GRU, (1 + attends) * sizes.width, sizes)
        self.head = nn.Linear(sizes.width, outputs)

    def forward(
        self,
        window: Tensor,
        days: Tensor,
        previous: Tensor,
        steps: int,
        read_out: Callable[[int, Tensor], Tensor],
        teacher: Tensor | None = None,
    ) -> Decoded:
        """`read_out` makes a step's surface of the head's outputs. Each is fed to the next step,
        except where `teacher`, by origin, horizon and cell, is not NaN."""
        memory, state = self.encoder(window, days)
        hidden = memory[:, -1:] if state else torch.zeros_like(memory[:, -1:])
        keys = self.attention.keys(memory) if self.attention else None
        surfaces, attention = [], []
        for step in range(steps):
            fed, weights = self.embed(previous)[:, None], hidden[..., :0]
            if self.attention:
                weights = self.attention(hidden, keys)
                fed = torch.cat([weights @ memory, fed], dim=-1)
            hidden, state = self.decoder(fed, state)
            previous = read_out(step, self.head(hidden[:, 0]))
            surfaces.append(previous)
            attention.append(weights)
            if teacher is not None:
                previous = torch.where(teacher[:, step].isnan(), previous, teacher[:, step])
        return Decoded(torch.stack(surfaces, dim=1), torch.cat(attention, dim=1))


def _recurrent(kind: type[nn.LSTM] | type[nn.GRU], inputs: int, sizes: Sizes) -> nn.Module:
    between_layers = sizes.dropout[1] if sizes.layers > 1 else 0.0
    return kind(inputs, sizes.width, sizes.layers, batch_first=True, dropout=between_layers)
