"""What the page's explorer draws for one day, as plain lists, small enough to embed."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from volflow.report.section import Section
from volflow.surface.surface import Surface

_VOLS = ["iv_bid", "iv_ask", "iv_surface", "iv_svi", "iv_sabr", "iv_heston"]
_MOST_STRIKES = 36
_GRID = 36


def add_explorer(section: Section, days: list[dict[str, Any]]) -> None:
    if not days:
        section.add_text("There is no surface to show.")
        return
    caption = "Pick a day and an expiry, and drag to turn the surface. Long chains are thinned."
    section.add_explorer(days[::-1], caption)


def thin_quotes(smiles: pd.DataFrame) -> pd.DataFrame:
    """Of each expiry, every n-th quote that has a bid, in order of strike."""
    quotes = smiles.dropna(subset=["iv_bid", "iv_ask"], how="all").sort_values(
        ["t", "root", "strike"]
    )
    slices = quotes.groupby(["t", "root"])["strike"]
    stride = -(-slices.transform("size") // _MOST_STRIKES)
    return quotes.loc[slices.cumcount() % stride == 0]


def explorer_day(quotes: pd.DataFrame, surface: Surface) -> dict[str, Any]:
    slices = [rows for _, rows in quotes.groupby(["t", "root"])]
    days = np.array([365 * rows["t"].iloc[0] for rows in slices])
    return {
        "label": f"{quotes['date'].iloc[0]:%Y-%m-%d}",
        "slices": [
            {
                "label": f"{rows.expiry.iloc[0]:%Y-%m-%d} {rows.root.iloc[0]}, {life:.0f} days",
                "strike": rows["strike"].tolist(),
            }
            | {name: _percent(rows[name]) for name in _VOLS}
            for rows, life in zip(slices, days, strict=True)
        ],
        "nearest_month": int(np.abs(days - 30).argmin()),
        "grid": _grid(quotes, surface, days.min(), days.max()),
    }


def _grid(quotes: pd.DataFrame, surface: Surface, first: float, last: float) -> dict[str, Any]:
    low, high = (quotes["strike"] / quotes["forward"]).quantile([0.1, 0.95])
    days = np.linspace(max(first, min(7, last / 2)) ** 0.5, (1.01 * last) ** 0.5, _GRID) ** 2
    moneyness = np.linspace(low, high, _GRID)
    k, t = np.meshgrid(np.log(moneyness), days / 365)
    vols = surface.vol_at(k.ravel(), t.ravel()).reshape(k.shape)
    # Far beyond its quotes, a short expiry's wing would dwarf the rest.
    vols[~surface.is_quoted(k, t.clip(surface.t[0], surface.t[-1]))] = np.nan
    return {
        "moneyness": moneyness.round(3).tolist(),
        "days": days.round(1).tolist(),
        "vols": [_percent(row) for row in vols],
    }


def _percent(vols: ArrayLike) -> list[float | None]:
    rounded = (100 * np.asarray(vols, dtype=np.float64)).round(2).tolist()
    return [vol if abs(vol) < np.inf else None for vol in rounded]  # JSON has no NaN
