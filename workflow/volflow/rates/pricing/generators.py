"""The Gaussians that drive paths. A draw depends on its seed and number, never on the batching."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from volflow.core.arrays import Floats
from volflow.core.kernel import kernel
from volflow.core.seeds import derive_seed
from volflow.numerics.bridge import apply_bridge, plan_bridge
from volflow.numerics.random import gaussian, random_bits, sobol_bits


@dataclass(frozen=True)
class Generator:
    """Pseudo-random numbers, or scrambled Sobol points through a Brownian bridge."""

    kind: Literal["sobol", "pseudo"] = "sobol"
    seed: int = 0

    def named(self, *labels: str | int) -> "Generator":
        """An independent generator of the same kind."""
        return replace(self, seed=derive_seed(self.seed, *labels))

    def pairs(self, steps: Floats, drivers: int, draws: range, run: int) -> Tensor:
        """(step, driver, path): these draws, and then their antithetic twins.

        Every `run` draws are one set of Sobol points, independent of the other sets.
        """
        count, key = len(draws), derive_seed(self.seed, "gaussians")
        paths = np.empty((len(steps), drivers, 2 * count))
        if self.kind == "pseudo":
            _fill_pseudo(key, draws.start, paths.reshape(-1, 2 * count))
        elif len(steps):
            points = sobol_bits(len(steps) * drivers, 1 << (run - 1).bit_length())
            _fill_sobol(key, draws.start, run, points, steps, paths)
        return torch.from_numpy(paths)


@kernel
def _fill_pseudo(key: int, first: int, paths: Floats) -> None:
    dimensions, count = len(paths), paths.shape[1] // 2
    for dimension in range(dimensions):
        row, counter = paths[dimension], (dimension // 2 << 40) + first
        for draw in range(count):
            high, low = random_bits(key, counter + draw)
            row[draw] = gaussian(low if dimension % 2 else high)
        _mirror(row[:count], row)


@kernel
def _fill_sobol(
    key: int, first: int, run: int, points: NDArray[np.uint32], steps: Floats, paths: Floats
) -> None:
    drivers, count = paths.shape[1], paths.shape[2] // 2
    bridge = plan_bridge(steps)
    ranked, work = np.empty((len(steps), count)), np.empty((len(steps) + 1, count))
    for driver in range(drivers):
        for rank in range(len(steps)):
            dimension, done = rank * drivers + driver, 0
            while done < count:
                replicate, offset = divmod(first + done, run)
                shift, _ = random_bits(key, (dimension << 40) + replicate)
                bits = points[dimension, offset : min(run, offset + count - done)]
                row = ranked[rank, done:]
                for draw in range(len(bits)):
                    row[draw] = gaussian(np.int64(bits[draw]) ^ shift)  # type: ignore[arg-type]
                done += len(bits)
        apply_bridge(bridge, ranked, work)
        for step in range(len(steps)):
            _mirror(ranked[step], paths[step, driver])


@kernel
def _mirror(draws: Floats, row: Floats) -> None:
    twins = row[len(draws) :]
    for draw in range(len(draws)):
        twins[draw] = -draws[draw]
    for draw in range(len(draws)):
        row[draw] = -twins[draw]
