"""Every model through the same walk-forward test, and the forecast that the test supports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats
from volflow.forecast.classical import arima, har, moving_average, pca_var
from volflow.forecast.combination import combine
from volflow.forecast.delivery import (
    BACKTEST_COLUMNS,
    FORECAST_COLUMNS,
    Forecasts,
    backtest_table,
    delivery_table,
)
from volflow.forecast.history import FIRST_FIT_DAYS, History, Prediction
from volflow.forecast.intervals import error_quantiles
from volflow.forecast.reversion import reversion_forecasts
from volflow.forecast.ridge import ridge_forecasts
from volflow.forecast.scores import SCORE_COLUMNS, WHOLE, Comparison, Scorer
from volflow.forecast.signals import find_signals, move_sizes

OURS, NO_CHANGE = "volflow", "no_change"
MEMBERS = ("volflow_reversion", "volflow_ridge", "volflow_network")

_COLUMNS = {
    "forecast": FORECAST_COLUMNS,
    "regions": ["model", "region", *SCORE_COLUMNS],
    "backtest": BACKTEST_COLUMNS,
    "observed": ["date", "tenor_days", "moneyness", "iv"],
    "attention": ["model", "horizon", "days_back", "weight"],
}


@dataclass(frozen=True)
class StudySettings:
    days_ahead: int
    window: int
    warm_up_months: int
    significance: float


class Study(NamedTuple):
    forecast: pd.DataFrame
    regions: pd.DataFrame
    """Scores by model, region and horizon."""
    backtest: pd.DataFrame
    observed: pd.DataFrame
    attention: pd.DataFrame
    summary: dict[str, Any]

    def tables(self) -> dict[str, pd.DataFrame]:
        whole = self.regions[self.regions["region"] == WHOLE].drop(columns="region")
        return {name: getattr(self, name) for name in _COLUMNS} | {"scores": whole}


def skipped_study(reason: str) -> Study:
    tables = {name: pd.DataFrame(columns=columns) for name, columns in _COLUMNS.items()}
    return Study(**tables, summary={"skipped": reason})


def run_study(
    history: History, predictions: Mapping[str, Prediction], settings: StudySettings
) -> Study:
    """`predictions` are those of the networks, ours among them."""
    networks = {name: prediction.changes for name, prediction in predictions.items()}
    horizon, signals = settings.days_ahead, find_signals(history)
    outcomes, sizes = history.outcomes(horizon), move_sizes(signals, horizon)
    first = first_scored(history, settings.warm_up_months)
    scorer = Scorer(history, outcomes, first)
    linear = [each(history, signals, horizon) for each in (reversion_forecasts, ridge_forecasts)]
    members = dict(zip(MEMBERS, [*linear, networks[MEMBERS[-1]]], strict=True))
    mixed, weights = combine(history, signals, list(members.values()))

    rows, pooled, latest = [], {}, {}
    for name, changes in _models(history, {OURS: mixed, **members, **networks}, settings):
        errors = (outcomes - changes) / sizes
        quantiles = error_quantiles(history, errors)
        inside = (
            (quantiles[..., [low]] <= errors) & (errors <= quantiles[..., [high]])
            for low, high in ((0, 3), (1, 2))
        )
        rows += [{"model": name} | row for row in scorer.by_horizon(changes, *inside)]
        pooled[name] = scorer.pooled(changes)
        forecasts = Forecasts(changes, sizes, quantiles)
        latest[name] = forecasts.last()
        if name == OURS:
            backtest = backtest_table(history, forecasts, outcomes, first)

    delivered = choose_model(pooled, settings.significance)
    forecast, repair = delivery_table(history, latest[delivered])
    summary = {
        "skipped": None,
        "delivered": delivered,
        "significance": settings.significance,
        "pooled": {name: comparison.plain() for name, comparison in pooled.items()},
        "weights": dict(zip(MEMBERS, weights[-1].tolist(), strict=True)),
        "scored_from": str(history.dates[first]),
        "learned_until": str(history.dates[history.periods()[-1].start - 1]),
        "has_spot": bool(np.isfinite(history.log_spot).any()),
        "strike_ratios": history.strike_ratios,
        "largest_repair": repair,
    }
    return Study(
        forecast=forecast.assign(model=delivered),
        regions=pd.DataFrame(rows, columns=_COLUMNS["regions"]),
        backtest=backtest,
        observed=history.table(),
        attention=_attention_table(predictions),
        summary=summary,
    )


def first_scored(history: History, warm_up_months: int) -> int:
    """The first origin after the warm-up; in a short history, the first that has a forecast."""
    end = pd.Timestamp(history.dates[0]) + pd.DateOffset(months=warm_up_months)
    row, first = (
        int(np.searchsorted(history.dates, end.to_datetime64())),
        history.periods()[0].start,
    )
    return max(row, first) if len(history) - row >= FIRST_FIT_DAYS else first


def choose_model(pooled: Mapping[str, Comparison], significance: float) -> str:
    """Ours if it beats no change. Any other must do so at a level that allows for their number."""
    if pooled[OURS].p_value < significance:
        return OURS
    winners = {name: ratio for name, (ratio, p) in pooled.items() if p < significance / len(pooled)}
    return min(winners, key=winners.__getitem__, default=NO_CHANGE)


def _models(
    history: History, ready: Mapping[str, Floats], settings: StudySettings
) -> Iterator[tuple[str, Floats]]:
    horizon = settings.days_ahead
    yield NO_CHANGE, np.zeros((len(history), horizon, history.cells))
    yield from ready.items()
    yield "har", har(history, horizon)
    yield "pca_var", pca_var(history, horizon)
    yield "arima", arima(history, horizon)
    yield "moving_average", moving_average(history, horizon, settings.window)


def _attention_table(predictions: Mapping[str, Prediction]) -> pd.DataFrame:
    rows = [
        (name, step + 1, days_back, weight)
        for name, prediction in predictions.items()
        for (step, days_back), weight in np.ndenumerate(prediction.attention[:, ::-1])
    ]
    return pd.DataFrame(rows, columns=_COLUMNS["attention"])
