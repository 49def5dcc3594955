"""Errors in vol against those of no change, over origins and targets that were both observed."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from volflow.core.arrays import Booleans, Floats, Integers
from volflow.forecast.history import History

SCORE_COLUMNS = [
    "horizon", "rmse", "ratio_to_no_change", "p_value", "coverage_90", "coverage_50", "n_origins",
]  # fmt: skip
WHOLE = "all"


class Comparison(NamedTuple):
    ratio: float
    """Of RMSE to that of no change."""
    p_value: float

    def plain(self) -> dict[str, float | None]:
        """JSON has no NaN."""
        return {name: None if math.isnan(x) else x for name, x in self._asdict().items()}


def regions(history: History) -> dict[str, Booleans]:
    """The whole grid, and each part of it that has cells."""
    days, strike = history.tenor_days, history.moneyness
    tenors = {
        "to 45 days": days <= 45,
        "to a year": (days > 45) & (days <= 366),
        "longer": days > 366,
    }
    if history.strike_ratios:
        central = (strike >= 0.9) & (strike <= 1.05)
        strikes = {"K/F < 0.9": strike < 0.9, "K/F 0.9-1.05": central, "K/F > 1.05": strike > 1.05}
    else:
        strikes = {"all strikes": np.ones(history.cells, bool)}
    parts = {
        f"{a}, {b}": rows & columns for a, rows in tenors.items() for b, columns in strikes.items()
    }
    return {WHOLE: np.ones(history.cells, bool)} | {n: c for n, c in parts.items() if c.any()}


class Scorer:
    """Scores forecasts from the origins of a history, starting at the row `first`."""

    def __init__(self, history: History, outcomes: Floats, first: int) -> None:
        origins = slice(first, None)
        self._origins, self._day = origins, history.day[origins]
        self._today = np.exp(history.log_vol[origins, None])
        self._growth = np.exp(outcomes[origins])
        self._regions = regions(history)
        self._membership = np.column_stack(list(self._regions.values())).astype(float)
        self._counts = np.isfinite(self._growth) @ self._membership
        self._no_change = self._squared_errors(np.zeros(outcomes.shape))

    def by_horizon(
        self, changes: Floats, inside_90: Booleans, inside_50: Booleans
    ) -> Iterator[dict[str, Any]]:
        """A row for each region and each horizon that has an outcome."""
        squares = self._squared_errors(changes)
        covered = [
            inside[self._origins].sum(0) @ self._membership for inside in (inside_90, inside_50)
        ]
        for part, region in enumerate(self._regions):
            for step in np.flatnonzero(self._counts[..., part].any(axis=0)):
                at = np.s_[:, step, part]
                counts, horizon = self._counts[at], int(step) + 1
                scores = (
                    horizon,
                    math.sqrt(squares[at].sum() / counts.sum()),
                    *_compare(squares[at], self._no_change[at], self._day, horizon),
                    *(inside[step, part] / counts.sum() for inside in covered),
                    np.count_nonzero(counts),
                )
                yield {"region": region} | dict(zip(SCORE_COLUMNS, scores, strict=True))

    def pooled(self, changes: Floats) -> Comparison:
        """Over all cells and horizons."""
        ours, theirs = (s[..., 0].sum(1) for s in (self._squared_errors(changes), self._no_change))
        return _compare(ours, theirs, self._day, changes.shape[1])

    def _squared_errors(self, changes: Floats) -> Floats:
        errors = self._today * (np.exp(changes[self._origins]) - self._growth)
        return np.asarray(np.where(np.isnan(self._growth), 0, errors**2) @ self._membership)


def diebold_mariano(gains: Floats, day: Integers, horizon: int) -> float:
    """The one-sided p-value of a mean gain in loss above zero, for origins on the given days.

    Outcomes overlap, so the variance is a long-run one. It comes from the gains' slowest cosine
    waves, which makes the statistic Student's t even in short samples. No wave is shorter than
    eight horizons.
    """
    span = day[-1] - day[0] + 1 if len(day) else 0
    waves = int(min(0.4 * len(day) ** (2 / 3), span / (4 * horizon)))
    if waves < 2:
        return math.nan
    phases = np.pi * np.outer(np.arange(1, waves + 1), (day - day[0] + 0.5) / span)
    variance = 2 * np.mean((np.cos(phases) @ (gains - gains.mean())) ** 2)
    return float(stdtr(waves, -gains.sum() / math.sqrt(variance))) if variance > 0 else math.nan


def _compare(squares: Floats, no_change: Floats, day: Integers, horizon: int) -> Comparison:
    scored = squares + no_change > 0
    ratio = math.sqrt(squares.sum() / no_change.sum()) if no_change.any() else math.nan
    return Comparison(ratio, diebold_mariano((no_change - squares)[scored], day[scored], horizon))
