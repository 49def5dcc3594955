"""Arithmetic Asians under Heston: simulate only the gap between their put and the geometric one.

The geometric put is known exactly, and the difference of the two averages, whose mean is known
too, is a second control. Puts are bounded, so heavy tails do no harm; calls follow by parity.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volflow.core.arrays import Floats, Integers
from volflow.core.kernel import kernel
from volflow.core.seeds import derive_seed
from volflow.core.threads import run_in_chunks
from volflow.numerics.elementary import exp
from volflow.numerics.random import sobol_bits
from volflow.pricing.heston import Heston
from volflow.pricing.heston_paths import (
    LANES,
    SOBOL_DIMENSIONS,
    PathPlan,
    new_block,
    plan_paths,
    simulate,
)

_MOST_STEPS = 2_000


class Effort(NamedTuple):
    substeps: Integers
    """Before each fixing."""
    replicates: int
    paths: int
    """In each replicate: a power of two, and at least LANES."""
    seed: int


def arithmetic_forward(times: Floats, drift: float) -> float:
    return float(np.exp(drift * times).mean())


def choose_substeps(
    model: Heston, times: Floats, spread: float, bias: float
) -> tuple[Integers, float]:
    """Steps before each fixing that keep the scheme's bias near `bias`, and a bound on that bias.

    `spread` is the arithmetic forward less the geometric one. The bound is empirical: it covers
    what refining the steps shows for kappa up to 20 and xi up to 4.
    """
    last, scale = float(times[-1]), abs(spread) / bias
    count = max(
        12, 0.06 * scale, model.kappa * last * max(1, math.sqrt(0.02 * scale)), 2 * model.xi * last
    )
    count = min(count, _MOST_STEPS)
    substeps = np.ceil(np.diff(times, prepend=0.0) * count / last - 1e-9).clip(1).astype(np.int64)
    count = max(count, last / (np.diff(times, prepend=0.0) / substeps).max())
    return substeps, abs(spread) * (0.03 / count + 0.01 * (model.kappa * last / count) ** 2)


def put_gaps(
    model: Heston,
    times: Floats,
    drift: float,
    geometric_forward: float,
    strikes: Floats,
    effort: Effort,
) -> Floats:
    """Arithmetic put less geometric put, undiscounted, on a spot of one.

    A row for each independent replicate, and a column for each strike.
    """
    plan = plan_paths(model, np.diff(times, prepend=0.0), effort.substeps)
    sobol = sobol_bits(SOBOL_DIMENSIONS, effort.paths)
    mean_spread = arithmetic_forward(times, drift) - geometric_forward
    sums = np.empty((effort.replicates, strikes.size + 1, 2))

    def work(part: slice) -> None:
        for replicate in range(part.start, part.stop):
            key = derive_seed(effort.seed, "asian", replicate)
            _moments(_averages(plan, drift * times, sobol, key), strikes, sums[replicate])

    grain = math.ceil(50_000 / (effort.paths * effort.substeps.sum()))
    run_in_chunks(work, effort.replicates, grain=grain)
    means, products = sums.transpose(2, 0, 1) / effort.paths
    covariances = products.mean(axis=0) - means.mean(axis=0) * means[:, -1].mean()
    slopes = covariances[:-1] / max(covariances[-1], 1e-300)
    gaps: Floats = means[:, :-1] - slopes * (means[:, -1:] - mean_spread)
    return gaps


@kernel
def _averages(plan: PathPlan, drifts: Floats, sobol: NDArray[np.uint32], key: int) -> Floats:
    """The arithmetic and the geometric average of each path."""
    averages, block = np.zeros((2, sobol.shape[1])), new_block(plan)
    share = 1.0 / drifts.size
    for first in range(0, sobol.shape[1], LANES):
        simulate(plan, sobol, key, first, block)
        arithmetic, geometric = averages[0, first:], averages[1, first:]
        for date in range(drifts.size):
            drift = drifts[date]
            for lane in range(LANES):
                log_spot = block.log_spot[date, lane] + drift
                arithmetic[lane] += share * exp(log_spot)
                geometric[lane] += share * log_spot
        for lane in range(LANES):
            geometric[lane] = exp(geometric[lane])
    return averages


@kernel
def _moments(averages: Floats, strikes: Floats, sums: Floats) -> None:
    """For each strike and last for the control itself: the sum, and the sum times the control."""
    partial = np.empty(2 * LANES)
    for i in range(strikes.size + 1):
        control = i == strikes.size
        strike = 0.0 if control else strikes[i]
        for lane in range(2 * LANES):
            partial[lane] = 0.0
        for first in range(0, averages.shape[1], LANES):
            arithmetic, geometric = averages[0, first:], averages[1, first:]
            for lane in range(LANES):
                spread = arithmetic[lane] - geometric[lane]
                gap = min(geometric[lane], strike) - min(arithmetic[lane], strike)
                partial[lane] += spread if control else gap
                partial[LANES + lane] += (spread if control else gap) * spread
        sums[i, 0], sums[i, 1] = partial[:LANES].sum(), partial[LANES:].sum()
