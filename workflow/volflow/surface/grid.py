"""What is read off each day's surface: a fixed grid, and the level, skew and term slope."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volflow.surface.surface import Surface

_MONTH, _QUARTER = 30 / 365, 91 / 365
_SKEW_STEP = 0.25  # standard deviations either side of the money


def grid_table(
    surfaces: Mapping[pd.Timestamp, Surface], tenor_days: Sequence[int], moneyness: Sequence[float]
) -> pd.DataFrame:
    """Vols by day, tenor and K / F. `quoted` is false where the vol is extrapolated."""
    tenors, ratios = (axis.ravel() for axis in np.meshgrid(tenor_days, moneyness, indexing="ij"))
    k, t = np.log(ratios), tenors / 365
    return pd.DataFrame(
        {
            "date": _dates(surfaces).repeat(k.size),
            "tenor_days": np.tile(tenors, len(surfaces)),
            "moneyness": np.tile(ratios, len(surfaces)),
            "iv": np.ravel([surface.vol_at(k, t) for surface in surfaces.values()]),
            "quoted": np.array([s.is_quoted(k, t) for s in surfaces.values()], bool).ravel(),
        }
    )


def level_table(surfaces: Mapping[pd.Timestamp, Surface]) -> pd.DataFrame:
    """The 30-day at-the-money vol, its slope in ln(K / F), and the 91-day vol less that one."""
    rows = np.reshape([_levels(surface) for surface in surfaces.values()], (-1, 6))
    names = ["front_forward", "atm_vol", "skew", "term_slope", "atm_quoted", "term_quoted"]
    table = pd.DataFrame({"date": _dates(surfaces)} | dict(zip(names, rows.T, strict=True)))
    return table.astype({"atm_quoted": bool, "term_quoted": bool})


def _levels(surface: Surface) -> list[float]:
    k, t = np.zeros(2), np.array([_MONTH, _QUARTER])
    month, quarter = surface.vol_at(k, t)
    step = _SKEW_STEP * month * np.sqrt(_MONTH)
    below, above = surface.vol_at(np.array([-step, step]), np.full(2, _MONTH))
    quoted = surface.is_quoted(k, t)
    skew = (above - below) / (2 * step)
    return [surface.forwards[0], month, skew, quarter - month, quoted[0], bool(quoted.all())]


def _dates(surfaces: Mapping[pd.Timestamp, Surface]) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(list(surfaces), dtype="datetime64[s]")
