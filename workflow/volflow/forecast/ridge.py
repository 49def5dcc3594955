"""The linear half of our model: a Bayesian ridge regression, pooled over cells and horizons.

It learns how the market departs from `reversion`. Each signal has a fast and a slow effect, so
that a horizon which the spacing of the days leaves rare borrows from the others.
"""

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.forecast.history import History
from volflow.forecast.regression import evidence, walk_forward
from volflow.forecast.reversion import progress, reversion_forecasts, shortness
from volflow.forecast.signals import Signals, calendar_effects, weekly_pattern

_CALENDAR_DEVIATIONS = (0.3, 0.02, 0.02, 1.0)


def ridge_forecasts(history: History, signals: Signals, horizon: int) -> Floats:
    blocks = _features(history, signals)
    features = np.concatenate([block for block, _ in blocks], axis=-1)
    fast, slow = np.array([prior for block, prior in blocks for _ in range(block.shape[-1])]).T
    precision = np.diag(np.concatenate([fast, slow, _CALENDAR_DEVIATIONS]) ** -2)
    basis = _basis(len(fast), horizon)
    calendars = calendar_effects(history, horizon)
    weekly = weekly_pattern(history, signals, horizon)[..., None]
    _, tenor = np.unique(history.tenor_days, return_inverse=True)
    weekend_reach = np.sqrt(14 / np.maximum(history.tenor_days, 7))[:, None]

    def design(origins: Integers, step: int) -> Floats:
        open_share = calendars.open_share[origins, step][:, tenor, None]
        weekend = calendars.weekend[origins, step, None] * weekend_reach
        return np.concatenate(
            [features[origins], open_share, weekend, weekly[origins, step]], axis=-1
        )

    def solve(gram: Floats, moment: Floats) -> Floats:
        information = (basis.mT @ gram @ basis).sum(axis=0) + precision
        return basis @ np.linalg.solve(information, np.einsum("hfp,hf->p", basis, moment))

    outcomes, expected = history.outcomes(horizon), reversion_forecasts(history, signals, horizon)
    weights = evidence(history, signals, outcomes)
    return expected + walk_forward(history, design, outcomes - expected, weights, solve)


def _features(history: History, signals: Signals) -> list[tuple[Floats, tuple[float, float]]]:
    """Blocks by day, cell and feature, with the prior deviations of their fast and slow effects.

    A quick change of shape is far less noisy than one of level, and so is allowed to learn faster.
    """
    short = shortness(history)[:, None]
    reach = signals.beta[..., None] * short
    return [
        (signals.level_gaps * short, (0.04, 0.04)),
        (signals.level_gaps, (0.02, 0.02)),
        (signals.shape_gaps * short, (0.6, 0.3)),
        (signals.shape_gaps, (0.2, 0.1)),
        (signals.own_reversion[..., None] * signals.shape_gaps[..., :1], (1.0, 1.0)),
        (reach * signals.tilts[:, None], (0.08, 0.08)),
        (reach * signals.spot[:, None], (0.01, 0.01)),
    ]


def _basis(features: int, horizon: int) -> Floats:
    """From the parameters to each horizon's coefficients."""
    fast, slow = progress(horizon).T[..., None, None]
    timed, calendar = np.split(np.eye(features + len(_CALENDAR_DEVIATIONS)), [features], axis=1)
    return np.concatenate([fast * timed, slow * timed, np.ones_like(fast) * calendar], axis=-1)
