"""The nearest surface with no static arbitrage, on a grid of tenors by K / F.

Call prices must fall and be convex in the strike, from the forward at a strike of zero, and total
variance must not fall with the tenor. The conditions are linearised in the vols and met with the
least squared move (least-distance programming: Lawson and Hanson 1974), until they hold exactly.
"""

from itertools import pairwise

import numpy as np
from scipy.optimize import nnls

from volflow.core.arrays import Floats
from volflow.core.errors import VolflowError
from volflow.pricing.black import black_greeks

_MARGIN = 1e-7  # of vol
_MOST_ROUNDS = 200
_LARGEST_STEP = 0.2  # of a cell's vol


def remove_arbitrage(vols: Floats, tenor_days: Floats, moneyness: Floats) -> Floats:
    """Cells are in order of tenor, then strike. A surface with no arbitrage comes back as it is."""
    t = tenor_days / 365
    spreads, calendars = _strike_conditions(t, moneyness), _calendar_conditions(t, moneyness)
    side = np.where(moneyness < 1, -1, 1)
    # Only time value goes through the sum, so that a far wing is not lost in rounding.
    intrinsic = spreads @ np.append(np.maximum(1 - moneyness, 0), 1)
    intrinsic[np.abs(intrinsic) < 1e-9] = 0
    spreads = spreads[:, :-1]
    for _ in range(_MOST_ROUNDS):
        option = black_greeks(side, forward=1, strike=moneyness, t=t, vol=vols)
        slack = np.concatenate([spreads @ option.price + intrinsic, calendars @ vols])
        slopes = np.vstack([spreads * option.vega, calendars])
        size = np.linalg.norm(slopes, axis=1)
        movable = size > 1e-100
        slack, slopes = slack[movable] / size[movable], slopes[movable] / size[movable, None]
        if (slack >= 0).all():
            return vols
        near = slack < vols.max()
        step = _least_distance(slopes[near], _MARGIN - slack[near])
        vols = vols + step / max(np.abs(step / vols).max() / _LARGEST_STEP, 1)
    raise VolflowError("the forecast cannot be freed of arbitrage. Is the moneyness really K / F?")


def _strike_conditions(t: Floats, moneyness: Floats) -> Floats:
    """Rows that are not negative on call prices, with the forward as a last column."""
    identity, rows = np.eye(len(t) + 1), []
    for tenor in np.unique(t):
        cells = np.flatnonzero(t == tenor)
        widths = np.diff(moneyness[cells], prepend=0)[:, None]
        slopes = np.diff(identity[[-1, *cells]], axis=0) / widths
        rows.append(np.diff(slopes, axis=0, append=0))
    return np.vstack(rows)


def _calendar_conditions(t: Floats, moneyness: Floats) -> Floats:
    """Rows that are not negative on vols."""
    deviations = np.diag(np.sqrt(t))
    rows = [
        deviations[later] - deviations[earlier]
        for strike in np.unique(moneyness)
        for earlier, later in pairwise(np.flatnonzero(moneyness == strike))
    ]
    return np.reshape(rows, (-1, len(t)))


def _least_distance(slopes: Floats, needed: Floats) -> Floats:
    """The shortest x with slopes @ x >= needed."""
    system = np.vstack([slopes.T, needed])
    wanted = np.append(np.zeros(slopes.shape[1]), 1)
    residual = system @ nnls(system, wanted, maxiter=30 * len(needed))[0] - wanted
    return np.asarray(-residual[:-1] / min(residual[-1], -1e-12))
