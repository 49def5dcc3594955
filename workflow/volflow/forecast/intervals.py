"""Intervals from a model's own past errors, in units of the move that was expected on their day.

Errors are kept as a histogram that slowly forgets, so the cost is linear in the history. Each
month the levels read from it are nudged by the misses of the month before, which holds coverage to
its target when markets change (adaptive conformal inference: Gibbs and Candes 2021).
"""

import numpy as np

from volflow.core.arrays import Floats
from volflow.forecast.history import History
from volflow.forecast.regression import arrivals, nearness

QUANTILES = {"lower_90": 0.05, "lower_50": 0.25, "upper_50": 0.75, "upper_90": 0.95}

_BINS, _REACH = 800, 8.0  # even in asinh, out to 1,500 typical moves
_EDGES = np.sinh(np.linspace(-_REACH, _REACH, _BINS + 1))
_PRIOR = np.diff(np.sign(_EDGES) * -np.expm1(-np.abs(_EDGES))) / 2
"""One Laplace error, which is all there is where the days lie further apart than the horizon."""
_HALF_LIFE_MONTHS = 12
_NUDGE = 0.1
_LOWEST_LEVELS, _HIGHEST_LEVELS = (0.005, 0.15, 0.6, 0.85), (0.15, 0.4, 0.85, 0.995)


def error_quantiles(history: History, errors: Floats) -> Floats:
    """By origin and horizon, the `QUANTILES` of the scaled errors known at its cut-off."""
    horizon, first = errors.shape[1], history.periods()[0].start
    borrowing, wanted = nearness(horizon) ** 2, np.array(list(QUANTILES.values()))
    levels, counts = np.tile(wanted, (horizon, 1)), np.zeros((horizon, _BINS))
    quantiles = np.zeros((len(history), *levels.shape))
    for period, arrived in arrivals(history, horizon):
        counts *= 0.5 ** (1 / _HALF_LIFE_MONTHS)
        under, tried = np.zeros(levels.shape), np.zeros((horizon, 1))
        for step, origins in enumerate(arrived):
            counts[step] += _histogram(errors[origins, step])
            with_intervals = origins[origins >= first]
            new = errors[with_intervals, step, :, None]
            under[step] = (new < quantiles[with_intervals, step, None]).sum(axis=(0, 1))
            tried[step] = np.isfinite(new).sum()
        shortfall = borrowing @ (wanted * tried - under) / np.maximum(borrowing @ tried, 1e-9)
        levels = np.clip(levels + _NUDGE * shortfall, _LOWEST_LEVELS, _HIGHEST_LEVELS)
        for step, below in enumerate((borrowing @ counts + _PRIOR).cumsum(axis=1)):
            quantiles[period, step] = np.interp(levels[step] * below[-1], below, _EDGES[1:])
    # The forecast itself lies inside both intervals.
    return np.where(wanted < 0.5, np.minimum(quantiles, 0), np.maximum(quantiles, 0))


def _histogram(errors: Floats) -> Floats:
    bins = (np.arcsinh(errors[~np.isnan(errors)]) / _REACH + 1) * _BINS / 2
    return np.bincount(np.clip(bins, 0, _BINS - 1).astype(int), minlength=_BINS).astype(float)
