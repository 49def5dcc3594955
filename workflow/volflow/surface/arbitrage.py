"""Static arbitrage in any smile model, from its prices on a grid that goes past the quotes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.surface.smiles import Smiles

Prices = Callable[[Integers, Floats], Floats]
"""(expiry, k): the undiscounted out-of-the-money price on a forward of one, or NaN."""

_POINTS = 101
_DEVIATIONS, _PAST_QUOTES = 10, 1.5
_TOLERANCE = 1e-9  # of the forward


class Arbitrage(NamedTuple):
    """For each expiry, the most that a trade with no downside pays today, over the forward."""

    butterfly: Floats
    """Butterflies and vertical spreads, between neighbouring points of the grid."""
    calendar: Floats
    """Against the expiry before."""


def find_arbitrage(smiles: Smiles, prices: Prices) -> Arbitrage:
    """Out to ten standard deviations, or half as far again as the quotes if that is further."""
    deviation = smiles.deviation[:, None]
    reach = np.maximum(_PAST_QUOTES * smiles.quoted_range * [-1, 1] / deviation, _DEVIATIONS)
    low, high = np.arcsinh(0.5 * reach).T
    k = 2 * deviation * np.sinh(np.linspace(-low, high, _POINTS, axis=1))
    expiry = np.indices(k.shape)[0]
    values = prices(np.append(expiry, expiry[:-1]), np.append(k, k[1:])).reshape(-1, _POINTS)
    own, earlier = np.split(values, [len(k)])

    strike = np.exp(k)
    width = np.diff(strike)
    slope = (np.diff(own) - np.diff(np.minimum(strike, 1))) / width  # of the call
    convexity = np.diff(slope) * width[:, 1:] * width[:, :-1] / (width[:, 1:] + width[:, :-1])
    costs = np.hstack([convexity, -slope * width, (1 + slope) * width])
    return Arbitrage(_gain(-costs), np.append(0.0, _gain(earlier - own[1:])))


def _gain(gains: Floats) -> Floats:
    return np.asarray(np.where(gains > _TOLERANCE, gains, 0).max(axis=1))
