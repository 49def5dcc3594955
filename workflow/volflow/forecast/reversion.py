"""What to expect of a surface before seeing its history: mean reversion at several speeds.

A few years hold too few independent fortnights to learn this from nothing, so both halves of our
model start from it. The shares are the least-squares ones for a stylised 30-day index vol: the sum
of three Ornstein-Uhlenbeck factors, with half-lives of 2, 14 and 250 days and variances of 0.004,
0.027 and 0.085. They fade as the tenor grows. Oracle: a simulation of that process.
"""

import numpy as np

from volflow.core.arrays import Floats
from volflow.forecast.history import History
from volflow.forecast.signals import Signals

SHARES = np.array([[0.22, 0.03, 0.0, 0.0], [0.0, 0.07, 0.22, 0.13]])
"""By speed (fast, slow) and moving mean: how much of the gap closes, at a shortness of one."""

_FAST_HALF_LIFE, _SLOW_HALF_LIFE = 1.5, 14.0


def shortness(history: History) -> Floats:
    """By cell: one for the shortest options, a half at three months, and zero in the limit."""
    return 1 / (1 + history.tenor_days / 91)


def progress(horizon: int) -> Floats:
    """By horizon and speed: how much of an effect has come. A slow one is scaled to ten days."""
    days = np.arange(1, horizon + 1)
    slow = (1 - 0.5 ** (days / _SLOW_HALF_LIFE)) / (1 - 0.5 ** (10 / _SLOW_HALF_LIFE))
    return np.column_stack([1 - 0.5 ** (days / _FAST_HALF_LIFE), slow])


def reversion_forecasts(history: History, signals: Signals, horizon: int) -> Floats:
    gaps = (signals.level_gaps + signals.shape_gaps) * shortness(history)[:, None]
    return np.asarray(progress(horizon) @ SHARES @ gaps.mT)
