"""The small tables that sum up all cases and hedges."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

_SLOPE_POINTS = 4  # the slope nears its limit only as rebalancing gets frequent


def stack(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """One table, with the name of each part in a first column called `key`."""
    if not (filled := {name: table for name, table in tables.items() if len(table)}):
        return pd.DataFrame(columns=[key])
    return pd.concat(filled, names=[key]).reset_index(key).reset_index(drop=True)


def mean_scores(by_seed: pd.DataFrame) -> pd.DataFrame:
    groups = by_seed.groupby(["learner", "samples"], sort=False)
    means = groups[["price_rmse", "delta_mae", "vega_mae"]].mean()
    means = means.assign(price_rmse_sd=groups["price_rmse"].std(), seeds=groups.size())
    return means.reset_index().sort_values("samples", kind="stable")


def summarise_hedge(errors: pd.DataFrame) -> pd.DataFrame:
    """`slope` is that of the log deviation against the log of the most frequent rebalancings."""
    groups = errors.groupby(["greeks", "rebalances"])["error"]
    table = groups.agg(mean="mean", sd="std", mae=lambda error: error.abs().mean()).reset_index()
    slopes = {greeks: _slope(rows.tail(_SLOPE_POINTS)) for greeks, rows in table.groupby("greeks")}
    return table.assign(slope=table["greeks"].map(slopes))


def _slope(rows: pd.DataFrame) -> float:
    if len(rows) < 2 or not (rows["sd"] > 0).all():
        return np.nan
    return float(np.polyfit(np.log(rows["rebalances"]), np.log(rows["sd"]), 1)[0])
