"""From a grid in long form to a `History`, with every choice made before the first cut-off."""

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats
from volflow.core.errors import InputError
from volflow.forecast.history import FIRST_FIT_DAYS, History, cut_offs
from volflow.forecast.trading_days import calendar_of, day_numbers


class TooLittleHistoryError(InputError):
    """The market is sound, but cannot support a forecast."""


def build_history(
    grid: pd.DataFrame,
    spot: "pd.Series[float] | None" = None,
    *,
    strike_ratios: bool = True,
    min_quoted_share: float = 0.5,
) -> History:
    """`grid` has date, tenor_days, moneyness, iv and quoted; `spot` is indexed by date."""
    grid = grid[np.isfinite(grid["iv"]) & (grid["iv"] > 0)]
    by_cell = grid.set_index(["date", "tenor_days", "moneyness"])
    vols = by_cell["iv"].unstack([1, 2]).sort_index().sort_index(axis="columns")
    opening = _first_cut_off(vols)
    quoted = by_cell["quoted"].astype(float).unstack([1, 2]).reindex_like(vols).fillna(0)
    share = quoted.iloc[:opening].mean()
    vols = vols.loc[:, (share >= min_quoted_share) & (share > 0)].dropna(how="all")
    if vols.empty:
        raise TooLittleHistoryError(
            f"no cell of the grid lies among the quotes on {min_quoted_share:.0%} of the first "
            f"{opening} days. Move `surfaces.grid` to the tenors and strikes that are quoted"
        )
    dates = vols.index.to_numpy("datetime64[D]")
    calendar = calendar_of(dates[: _first_cut_off(vols)])
    spots = np.full(len(vols), np.nan) if spot is None else spot.reindex(vols.index).to_numpy()
    return History(
        dates=dates,
        day=day_numbers(dates, calendar),
        log_vol=_fill(np.log(vols.to_numpy(float))),
        observed=vols.notna().to_numpy(),
        log_spot=np.log(np.where(spots > 0, spots, np.nan)),
        tenor_days=vols.columns.get_level_values(0).to_numpy(float),
        moneyness=vols.columns.get_level_values(1).to_numpy(float),
        strike_ratios=strike_ratios,
        calendar=calendar,
    )


def _first_cut_off(vols: pd.DataFrame) -> int:
    if not (rows := cut_offs(vols.index.to_numpy("datetime64[D]"))):
        raise TooLittleHistoryError(
            f"it needs {FIRST_FIT_DAYS} days of surfaces before the start of the latest month, "
            f"and the market has {len(vols)} in all"
        )
    return rows[0]


def _fill(log_vol: Floats) -> Floats:
    """A missing cell keeps its distance from the cells that were seen."""
    seen = pd.DataFrame(log_vol)
    level = seen.diff().mean(axis="columns").fillna(0).cumsum()
    distance = seen.sub(level, axis="index").ffill().bfill()
    return seen.fillna(distance.add(level, axis="index")).to_numpy()
