"""The four networks: what each reads of a history, what it writes, and its loss.

A network holds its history, so that a batch is just the rows of some origins.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from volflow.forecast.architecture import Decoded, EncoderDecoder, Sizes
from volflow.forecast.history import History
from volflow.forecast.reversion import progress, reversion_forecasts, shortness
from volflow.forecast.signals import GROWTH, find_signals

_LOWEST_VOL = 1e-3
_LARGEST_INPUT = 5.0
_LARGEST_SHARE = 0.1


@dataclass(frozen=True)
class Design(Sizes):
    """A network and its training, as the config gives them."""

    window: int
    horizon: int
    teacher_forcing: float
    temporal_weight: float
    spatial_weight: float
    learning_rate: float
    batch_size: int
    steps: int
    refit_months: int


class SurfaceNetwork(nn.Module, ABC):
    network: EncoderDecoder
    calendar_day: Tensor
    neighbours: Tensor

    def __init__(self, history: History, design: Design) -> None:
        super().__init__()
        self.design = design
        self.hold(calendar_day=(history.dates - history.dates[0]).astype(float))
        self.register_buffer("neighbours", torch.tensor(_neighbours(history)), persistent=False)

    @abstractmethod
    def decode(self, origins: Tensor, steps: int, teacher: Tensor | None = None) -> Decoded:
        """Surfaces in the network's own units."""

    @abstractmethod
    def outcomes(self, origins: Tensor, targets: Tensor) -> Tensor:
        """The surfaces at the rows `targets` in those units, and NaN where none was observed."""

    @abstractmethod
    def changes(self, origins: Tensor, surfaces: Tensor) -> Tensor:
        """From those units to changes in log vol."""

    def loss(self, origins: Tensor, targets: Tensor) -> Tensor:
        """RMSE. In training, also the day-to-day changes and the gradient over the grid."""
        design, truth = self.design, self.outcomes(origins, targets)
        if not self.training:
            with torch.no_grad():
                return _rmse(self.decode(origins, design.horizon).surfaces, truth)
        forced = (torch.rand(design.horizon, 1) < design.teacher_forcing).to(truth.device)
        surfaces = self.decode(origins, design.horizon, truth.where(forced, torch.nan)).surfaces
        today = self.outcomes(origins, origins[:, None])
        today = today.where(~today.isnan(), surfaces[:, :1])
        temporal = surfaces.diff(dim=1, prepend=today).abs().mean(dim=(0, 2)).sum()
        down, across = (surfaces.index_select(-1, to) - surfaces for to in self.neighbours)
        spatial = torch.sqrt(down**2 + across**2 + 1e-12).mean(dim=(0, 2)).sum()
        smoothness = design.temporal_weight * temporal + design.spatial_weight * spatial
        return _rmse(surfaces, truth) + smoothness

    def windows(self, origins: Tensor) -> Tensor:
        """The rows of the last observed days. Before the history starts, its first day repeats."""
        back = torch.arange(1 - self.design.window, 1, device=origins.device)
        return (origins[:, None] + back).clamp(min=0)

    def hold(self, **arrays: NDArray[Any]) -> None:
        """Data that follows the network to its device, but is not saved with it."""
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32), persistent=False)


class LevelNetwork(SurfaceNetwork):
    """Reads vols and writes vols. Beyond its horizon it reads its own forecasts, block by block."""

    centre: Tensor
    spread: Tensor
    vols: Tensor
    seen: Tensor

    def __init__(self, history: History, design: Design, *, lstm: bool, attends: bool) -> None:
        super().__init__(history, design)
        cells, vols = history.cells, np.exp(history.log_vol)
        self.network = EncoderDecoder(cells, cells, cells, design, lstm=lstm, attends=attends)
        self.hold(vols=vols, seen=_with_missing_row(np.where(history.observed, vols, np.nan)))
        # The published forecaster reads raw vols. The LSTMs start from the earliest days' scale.
        self.register_buffer("centre", self.vols[: design.window].mean(dim=0) * lstm)
        self.register_buffer("spread", self.centre.mean() / 5 if lstm else torch.ones(()))

    def decode(self, origins: Tensor, steps: int, teacher: Tensor | None = None) -> Decoded:
        rows, block = self.windows(origins), self.design.horizon
        window, days = (self.vols[rows] - self.centre) / self.spread, self.calendar_day[rows]
        teacher = None if teacher is None else (teacher - self.centre) / self.spread
        ahead = torch.arange(1, block + 1, device=days.device) * 7 / 5
        blocks: list[Decoded] = []
        for _ in range(0, steps, block):
            days = days - days[:, :1]
            blocks.append(self.network(window, days, window[:, -1], block, self._positive, teacher))
            window = torch.cat([window, blocks[-1].surfaces], dim=1)[:, block:]
            days = torch.cat([days, days[:, -1:] + ahead], dim=1)[:, block:]
        surfaces = torch.cat([each.surfaces for each in blocks], dim=1)[:, :steps]
        return Decoded(self.centre + self.spread * surfaces, blocks[0].attention[:, :steps])

    def outcomes(self, origins: Tensor, targets: Tensor) -> Tensor:
        return self.seen[targets]

    def changes(self, origins: Tensor, surfaces: Tensor) -> Tensor:
        return torch.log(surfaces.clamp(min=_LOWEST_VOL) / self.vols[origins, None])

    def _positive(self, step: int, outputs: Tensor) -> Tensor:
        offset = self.centre / self.spread
        return (outputs + offset).abs() - offset


class ChangeNetwork(SurfaceNetwork):
    """The published architecture, made to win.

    It reads a summary of each day that is free of the level of vol. It writes not surfaces but
    the weight of each signal on top of what `reversion` expects, and it starts from writing
    zeros. Its units are each origin's typical move, so that a crisis does not drown the
    other years.
    """

    tokens: Tensor
    drivers: Tensor
    expected: Tensor
    progress: Tensor
    unit: Tensor
    log_vol: Tensor
    seen: Tensor

    def __init__(self, history: History, design: Design, reach: int) -> None:
        super().__init__(history, design)
        signals = find_signals(history)
        move = signals.move.mean(axis=1, keepdims=True)
        unit = move * design.horizon**GROWTH
        roughness = np.log(move / history.smooth(move, 250))
        market = np.hstack([signals.tilts / unit, signals.spot])
        tokens = np.hstack([signals.level_gaps.mean(axis=1) / unit, market, roughness])
        gaps = np.concatenate([signals.level_gaps, signals.shape_gaps], axis=-1) / unit[..., None]
        drivers = np.concatenate([gaps, signals.beta[..., None] * market[:, None]], axis=-1)
        self.hold(
            tokens=np.clip(tokens, -_LARGEST_INPUT, _LARGEST_INPUT) / np.sqrt(design.width),
            drivers=np.ascontiguousarray(drivers.mT * shortness(history)),
            expected=reversion_forecasts(history, signals, reach) / unit[..., None],
            progress=progress(reach).mean(axis=1),
            unit=unit[..., None],
            log_vol=history.log_vol,
            seen=_with_missing_row(np.where(history.observed, history.log_vol, np.nan)),
        )
        shape = (tokens.shape[1], history.cells, self.drivers.shape[1])
        self.network = EncoderDecoder(*shape, design, lstm=False, attends=True)
        for parameter in self.network.head.parameters():
            nn.init.zeros_(parameter)

    def decode(self, origins: Tensor, steps: int, teacher: Tensor | None = None) -> Decoded:
        rows, drivers, expected = (
            self.windows(origins),
            self.drivers[origins],
            self.expected[origins],
        )

        def read_out(step: int, outputs: Tensor) -> Tensor:
            shares = _LARGEST_SHARE * self.progress[step] * outputs.tanh()
            return expected[:, step] + (shares[:, None] @ drivers)[:, 0]

        days = self.calendar_day[rows] - self.calendar_day[rows[:, :1]]
        unchanged = torch.zeros_like(expected[:, 0])
        decoded: Decoded = self.network(
            self.tokens[rows], days, unchanged, steps, read_out, teacher
        )
        return decoded

    def outcomes(self, origins: Tensor, targets: Tensor) -> Tensor:
        moves = (self.seen[targets] - self.log_vol[origins, None]) / self.unit[origins]
        return moves.clamp(-_LARGEST_INPUT, _LARGEST_INPUT)

    def changes(self, origins: Tensor, surfaces: Tensor) -> Tensor:
        return surfaces * self.unit[origins]


def build_network(name: str, history: History, design: Design, reach: int) -> SurfaceNetwork:
    """An untrained network that can forecast `reach` days."""
    if name == "volflow_network":
        return ChangeNetwork(history, design, max(reach, design.horizon))
    return LevelNetwork(history, design, lstm=name != "forecaster", attends=name != "lstm")


def _rmse(surfaces: Tensor, truth: Tensor) -> Tensor:
    known = ~truth.isnan()
    squares = ((surfaces - truth.nan_to_num()) * known).square().sum()
    return torch.sqrt(squares / known.sum().clamp(min=1) + 1e-12)


def _with_missing_row(values: NDArray[Any]) -> NDArray[Any]:
    """So that the row -1, which stands for a day with no surface, is NaN."""
    return np.vstack([values, np.full(values.shape[1], np.nan)])


def _neighbours(history: History) -> list[list[int]]:
    """For each cell the one at the next tenor, and at the next strike; itself at the edge."""
    axes = (history.tenor_days, history.moneyness)
    places = list(zip(*(np.unique(axis, return_inverse=True)[1] for axis in axes), strict=True))
    cell_at = {place: cell for cell, place in enumerate(places)}
    return [
        [
            cell_at.get((row + down, column + across), cell)
            for (row, column), cell in cell_at.items()
        ]
        for down, across in ((1, 0), (0, 1))
    ]
