"""Forecasts as tables of vols: the one for the coming days, and those of the past."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats, Integers
from volflow.forecast.arbitrage import remove_arbitrage
from volflow.forecast.history import History
from volflow.forecast.intervals import QUANTILES
from volflow.forecast.trading_days import days_ahead

_SHARED = ["origin", "date", "horizon", "tenor_days", "moneyness", "iv_today", "iv", *QUANTILES]
FORECAST_COLUMNS, BACKTEST_COLUMNS = [*_SHARED, "model"], [*_SHARED, "iv_outcome"]

_STALE_AFTER = 21  # days; a cell that has been missing for longer is no longer delivered


class Forecasts(NamedTuple):
    changes: Floats
    sizes: Floats
    """Of the typical move, in which the quantiles are measured."""
    quantiles: Floats

    def last(self) -> "Forecasts":
        return Forecasts(*(part[-1:].copy() for part in self))


def delivery_table(history: History, latest: Forecasts) -> tuple[pd.DataFrame, float]:
    """From the last day, and the most that any vol was moved to remove arbitrage."""
    horizon = latest.changes.shape[1]
    current = np.flatnonzero(history.observed[-_STALE_AFTER:].any(axis=0))
    today, changes = history.log_vol[-1, current], latest.changes.copy()
    raw = np.exp(today + changes[0][:, current])
    place = history.place(current)
    vols = np.array([remove_arbitrage(v, **place) for v in raw]) if history.strike_ratios else raw
    changes[0][:, current] += np.log(vols / raw)
    step, cell = np.arange(horizon).repeat(len(current)), np.tile(current, horizon)
    table = _table(history, latest._replace(changes=changes), np.full(len(step), -1), step, cell)
    table.insert(1, "date", days_ahead(history.dates[-1:], horizon, history.calendar)[0, step])
    return table, float(np.abs(vols - raw).max())


def backtest_table(
    history: History, forecasts: Forecasts, outcomes: Floats, first: int
) -> pd.DataFrame:
    """From each origin since `first`, wherever the outcome is known."""
    origin, step, cell = np.nonzero(np.isfinite(outcomes[first:]))
    origin += first
    target = history.targets(outcomes.shape[1])[origin, step]
    table = _table(history, forecasts, origin, step, cell)
    table.insert(1, "date", history.dates.astype("datetime64[s]")[target])
    return table.assign(iv_outcome=np.exp(history.log_vol[target, cell]))


def _table(
    history: History, forecasts: Forecasts, origin: Integers, step: Integers, cell: Integers
) -> pd.DataFrame:
    today = np.exp(history.log_vol[origin, cell])
    vols = today * np.exp(forecasts.changes[origin, step, cell])
    size = forecasts.sizes[origin, step, cell]
    bounds = {
        name: vols * np.exp(size * forecasts.quantiles[origin, step, level])
        for level, name in enumerate(QUANTILES)
    }
    when = {"origin": history.dates.astype("datetime64[s]")[origin], "horizon": step + 1}
    columns = when | history.place(cell) | {"iv_today": today, "iv": vols} | bounds
    return pd.DataFrame(columns, copy=False)
