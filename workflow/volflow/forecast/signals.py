"""What is known on each day that bears on the next move. No row depends on a later one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats
from volflow.forecast.history import History
from volflow.forecast.trading_days import count_days, days_ahead

HALF_LIVES = (2.0, 8.0, 32.0, 250.0)
"""Of the moving means toward which vol may return, in trading days."""
GROWTH = 0.4
"""Moves in log vol grow with about this power of the horizon."""

_RETURN_HALF_LIVES = (2.0, 8.0, 32.0)
_YEAR = 252
_LARGEST_RETURN = 8  # standard deviations; beyond it lie splits and wrong spots
_SMALLEST_MOVE = 1e-5


class Calendars(NamedTuple):
    open_share: Floats
    """By origin, horizon and tenor: the change in log vol if variance accrued on open days only."""
    weekend: Floats
    """By origin and horizon: the change in being the day after a break, and the day before one."""


@dataclass(frozen=True, eq=False)
class Signals:
    move: Floats
    """By day and cell: the size of a day's change in log vol that is to be expected."""
    beta: Floats
    """By day and cell: how far the cell moves with the level, which is the mean log vol."""
    level_gaps: Floats
    """By day, cell and half-life: the part of moving mean less log vol that the level explains."""
    shape_gaps: Floats
    """The rest of it."""
    own_reversion: Floats
    """By day and cell: the share of its shortest shape gap that has closed by the next day seen."""
    tilts: Floats
    """By day: the term slope and the skew, less their long means."""
    spot: Floats
    """By day: three trends of the underlying and two realised vols, less their long means."""


def find_signals(history: History) -> Signals:
    log_vol = history.log_vol
    gaps = np.stack([history.smooth(log_vol, life) - log_vol for life in HALF_LIVES], axis=-1)
    common = gaps.mean(axis=1, keepdims=True)
    beta = _running_slope(history, common[..., 0], gaps[..., 0], default=1.0)
    level_gaps = beta[..., None] * common
    shape_gaps = gaps - level_gaps
    changes = np.diff(log_vol, axis=0, prepend=log_vol[:1])
    own_changes = changes - beta * changes.mean(axis=1, keepdims=True)
    opened = np.vstack([np.zeros(history.cells), shape_gaps[:-1, :, 0]])
    contrasts = [_contrast(np.log(history.tenor_days)), _contrast(history.relative_strike)]
    return Signals(
        move=_typical_move(history),
        beta=beta,
        level_gaps=level_gaps,
        shape_gaps=shape_gaps,
        own_reversion=np.clip(_running_slope(history, opened, own_changes, default=0.0), -1, 2),
        tilts=-gaps[..., -1] @ np.column_stack(contrasts),
        spot=np.column_stack(_spot_signals(history)),
    )


def move_sizes(signals: Signals, horizon: int) -> Floats:
    """The typical size of a change, by origin, horizon and cell."""
    return signals.move[:, None] * np.arange(1, horizon + 1)[:, None] ** GROWTH


def calendar_effects(history: History, horizon: int) -> Calendars:
    ahead = days_ahead(history.dates, horizon, history.calendar)
    dates = np.column_stack([history.dates, ahead])
    tenors = np.ceil(np.unique(history.tenor_days)).astype(int)
    start = dates[..., None]
    open_days = 0.5 * np.log1p(count_days(start, start + tenors, history.calendar))
    neighbours = start + np.array([-1, 1])
    breaks = 1.0 - count_days(neighbours - 1, neighbours, history.calendar)
    return Calendars(open_days[:, 1:] - open_days[:, :1], breaks[:, 1:] - breaks[:, :1])


def weekly_pattern(history: History, signals: Signals, horizon: int) -> Floats:
    """By origin, horizon and cell: the change of shape that the two weekdays have brought so far.

    A surface that is marked once a week and rolled forward in between has a strong one.
    """
    ahead = days_ahead(history.dates, horizon, history.calendar)
    today, later = (dates.astype(np.int64) % 7 for dates in (history.dates, ahead))
    gaps, rows = pd.DataFrame(signals.shape_gaps[..., 0]), np.arange(len(history))
    usual = np.full((7, *gaps.shape), np.nan)
    for weekday in np.unique(today):
        means = gaps[today == weekday].ewm(halflife=52).mean()
        usual[weekday] = means.reindex(rows, method="ffill")
    return np.asarray(np.nan_to_num(usual[today, rows][:, None] - usual[later, rows[:, None]]))


def _running_slope(history: History, x: Floats, y: Floats, default: float) -> Floats:
    floor = _SMALLEST_MOVE**2
    return (history.smooth(x * y, _YEAR) + default * floor) / (history.smooth(x**2, _YEAR) + floor)


def _typical_move(history: History) -> Floats:
    """A cell's own size of move over months, scaled by how rough the last weeks have been."""
    elapsed = np.diff(history.day, prepend=-1)[:, None]
    moves = np.abs(np.diff(history.log_vol, axis=0, prepend=np.nan)) / elapsed**GROWTH
    moves[~history.observed] = np.nan
    slow, fast = (
        np.nan_to_num(history.smooth(moves, life), nan=0.02) + _SMALLEST_MOVE for life in (120, 8)
    )
    return np.asarray(slow * np.sqrt(fast.mean(axis=1) / slow.mean(axis=1))[:, None])


def _contrast(coordinate: Floats) -> Floats:
    """Weights that give the rise across the grid along a coordinate."""
    centred = coordinate - coordinate.mean()
    return np.asarray(
        centred / (np.abs(centred).sum() / 2) if np.ptp(coordinate) else np.zeros_like(centred)
    )


def _spot_signals(history: History) -> list[Floats]:
    """Returns are measured in the standard deviations that the surface implied."""
    distance = np.abs(history.relative_strike)
    central = np.flatnonzero(distance == distance.min())
    vol = np.exp(history.log_vol[:, central[np.abs(history.tenor_days[central] - 30).argmin()]])
    elapsed = np.diff(history.day, prepend=-1)
    returns = np.diff(history.log_spot, prepend=np.nan)
    deviation = np.maximum(vol, np.append(vol[0], vol[:-1])) * np.sqrt(elapsed / _YEAR)
    returns[~(np.abs(returns) < _LARGEST_RETURN * deviation)] = np.nan
    path = np.nancumsum(returns)
    trends = [
        (path - history.smooth(path, life)) / (vol * np.sqrt(life / _YEAR))
        for life in _RETURN_HALF_LIVES
    ]
    variance = returns**2 / elapsed * _YEAR
    realised = [0.5 * np.log(history.smooth(variance, life) / vol**2 + 0.05) for life in (4, 20)]
    return [np.nan_to_num(each - history.smooth(each, _YEAR)) for each in (*trends, *realised)]
