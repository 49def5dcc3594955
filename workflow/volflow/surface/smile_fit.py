"""Levenberg-Marquardt for a parametric smile, on every expiry of a day side by side.

One expiry is too little work to repay a Python iteration, so all advance together in compiled code.
Residuals are vol errors in half-spreads.
"""

from collections.abc import Callable

import numpy as np

from volflow.core.arrays import Booleans, Floats, Integers
from volflow.core.kernel import inline, kernel
from volflow.numerics.vectors import LANES, load, spread, store
from volflow.surface.smiles import Smiles

Model = Callable[[Floats, Integers, Floats], None]
"""(parameters by expiry, expiries wanted, out): fills the rows of `out`, a column per quote, with
the vol's derivative by each parameter and lastly the vol."""

_TOLERANCE = 1e-6
_MAX_STEPS = 200
_FIRST_DAMPING = 1e-3


def fit_each_expiry(
    smiles: Smiles, model: Model, start: Floats, lower: Floats, upper: Floats
) -> Floats:
    """The parameters of each expiry, or NaN where it has fewer quotes than parameters."""
    expiries, size = start.shape
    trial = np.clip(start, lower, upper)
    best, active = np.full_like(trial, np.nan), np.diff(smiles.starts) >= size
    gram, damping = (
        np.full((expiries, size + 1, size + 1), np.inf),
        np.full(expiries, _FIRST_DAMPING),
    )
    quotes = (smiles.starts, smiles.iv, 1 / smiles.half_spread)
    values = np.empty((size + 1, smiles.k.size))
    for _ in range(_MAX_STEPS):
        if not (wanted := np.flatnonzero(active)).size:
            break
        model(trial, wanted, values)
        _advance(quotes, values, (lower, upper), trial, best, gram, damping, active)
    return best


@kernel
def _advance(
    quotes: tuple[Integers, Floats, Floats],
    values: Floats,
    box: tuple[Floats, Floats],
    trial: Floats,
    best: Floats,
    grams: Floats,
    damping: Floats,
    active: Booleans,
) -> None:
    """Keep each trial that is better than the best, and make the next. The Gram matrix of the
    Jacobian and the residuals holds the Hessian, the gradient and the cost."""
    starts, iv, weight = quotes
    size = trial.shape[1]
    system, gram = np.empty((size, size + 1)), np.empty((size + 1, size + 1))
    rows, lanes = np.empty((size + 1, iv.size + LANES)), np.empty(LANES)
    for j in range(active.size):
        if not active[j]:
            continue
        first, count = starts[j], starts[j + 1] - starts[j]
        for a in range(size + 1):
            source, target, scale = values[a, first:], iv[first:], weight[first:]
            row, offset = rows[a], 1.0 if a == size else 0.0
            for i in range(count):
                row[i] = (source[i] - offset * target[i]) * scale[i]
            row[count : count + LANES] = 0.0
        _fill_gram(rows, count, lanes, gram)
        kept = grams[j]
        gain = kept[size, size] - gram[size, size]
        if gain > 0:
            active[j] = gain > _TOLERANCE * gram[size, size] or damping[j] > _FIRST_DAMPING
            damping[j] = max(0.5 * damping[j], 1e-12)
            for a in range(size + 1):
                for b in range(size + 1):
                    kept[a, b] = gram[a, b]
            for a in range(size):
                best[j, a] = trial[j, a]
        else:
            damping[j] *= 3
            active[j] = damping[j] < 1e6
        _propose(kept, damping[j], best[j], box, system, trial[j])


@inline
def _fill_gram(rows: Floats, count: int, lanes: Floats, gram: Floats) -> None:
    """Of rows that end in zeros. At this size, BLAS spends most of its time on setting up."""
    width = rows.shape[1]
    for a in range(len(rows)):
        for b in range(a + 1):
            products = spread(0.0)
            for i in range(0, count, LANES):
                products = products + load(rows, a * width + i) * load(rows, b * width + i)
            store(lanes, 0, products)
            total = 0.0
            for lane in range(LANES):
                total += lanes[lane]
            gram[a, b] = gram[b, a] = total


@inline
def _propose(
    gram: Floats, damping: float, x: Floats, box: tuple[Floats, Floats], system: Floats, out: Floats
) -> None:
    """A damped step, by Gauss-Jordan elimination. A parameter that presses on a bound stays."""
    (lower, upper), size = box, x.size
    for a in range(size):
        slope = gram[a, size]
        held = (x[a] <= lower[a] and slope > 0) or (x[a] >= upper[a] and slope < 0)
        for b in range(size + 1):
            system[a, b] = 0.0 if held else gram[a, b]
        system[a, a] += damping * (gram[a, a] + 1e-6 * gram[size, size]) + 1e-30
    for a in range(size):
        for other in range(size):
            factor = 0.0 if other == a else system[other, a] / system[a, a]
            for b in range(a, size + 1):
                system[other, b] -= factor * system[a, b]
    for a in range(size):
        out[a] = min(max(x[a] - system[a, size] / system[a, a], lower[a]), upper[a])
