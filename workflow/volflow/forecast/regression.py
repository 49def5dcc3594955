"""Walk-forward least squares, pooled over cells, in time linear in the length of the history."""

from collections.abc import Callable, Iterator

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.forecast.history import History
from volflow.forecast.signals import Signals, move_sizes

Design = Callable[[Integers, int], Floats]
"""The regressors, by origin, cell and feature, for some origins and a horizon's index."""
Solver = Callable[[Floats, Floats], Floats]
"""From X'WX and X'Wy at each horizon to the coefficients at each horizon."""

_OUTLIER = 2.5  # typical moves; a larger one counts as Huber's loss has it
_WIDEST_SPACING = 5


def arrivals(history: History, horizon: int) -> Iterator[tuple[slice, list[Integers]]]:
    """Each month's origins, and by horizon the origins whose outcome was new at its cut-off."""
    targets, start = history.targets(horizon), 0
    for period in history.periods():
        first = max(start - horizon, 0)
        recent = targets[first : period.start].T
        arrived = (start <= recent) & (recent < period.start)
        yield period, [first + np.flatnonzero(origins) for origins in arrived]
        start = period.start


def walk_forward(
    history: History, design: Design, outcomes: Floats, weights: Floats, solve: Solver
) -> Floats:
    """Forecasts of `outcomes`, each fitted to those known at its cut-off; zero before the first."""
    horizon = outcomes.shape[1]
    features = design(np.arange(1), 0).shape[-1]
    gram, moment = np.zeros((horizon, features, features)), np.zeros((horizon, features))
    forecasts = np.zeros(outcomes.shape)
    weights = np.broadcast_to(weights, outcomes.shape)
    for period, arrived in arrivals(history, horizon):
        for step, origins in enumerate(arrived):
            x, y = design(origins, step).reshape(-1, features), outcomes[origins, step].ravel()
            weighted = x.T * np.where(np.isnan(y), 0, weights[origins, step].ravel())
            gram[step] += weighted @ x
            moment[step] += weighted @ np.nan_to_num(y)
        origins = np.arange(period.start, period.stop)
        for step, coefficients in enumerate(solve(gram, moment)):
            forecasts[period, step] = design(origins, step) @ coefficients
    return forecasts


def evidence(history: History, signals: Signals, outcomes: Floats) -> Floats:
    """Weights: inverse variances, shared out so that overlapping outcomes and cells count once."""
    _, horizon, cells = outcomes.shape
    size = move_sizes(signals, horizon).mean(axis=-1, keepdims=True)
    variance = np.pi / 2 * size**2
    surprise = np.sqrt(np.mean(np.nan_to_num(outcomes) ** 2, axis=-1, keepdims=True)) / size
    spacing = np.minimum((history.day + 1) / np.arange(1, len(history) + 1), _WIDEST_SPACING)
    overlap = np.arange(1, horizon + 1)[:, None] * horizon * cells / spacing[:, None, None] ** 2
    return np.asarray(1 / (variance * overlap * np.maximum(surprise / _OUTLIER, 1)))


def nearness(horizon: int) -> Floats:
    """How much each horizon borrows from each other one: a half from twice or half its length."""
    days = np.arange(1, horizon + 1)
    return np.asarray(np.minimum.outer(days, days) / np.maximum.outer(days, days))
