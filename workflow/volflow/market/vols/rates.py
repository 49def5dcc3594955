"""One day's rates from all its expiries together.

The slope of parity gives a long expiry's rate to a few basis points and a short one's hardly at
all. So the curve is a Gaussian process in the root of time, around what was known beforehand:
each expiry keeps what it measures well and borrows the rest from its neighbours.
"""

import numpy as np

from volflow.core.arrays import Floats

UNINFORMED_RATE = 0.03
_LEVEL_DOUBT = {True: 0.003, False: 0.03}  # with and without a known curve
_SHAPE_DOUBT = {True: 0.002, False: 0.007}
_CORRELATION_LENGTH = 2.0
_OUTLIER = 3.0


def pool_rates(t: Floats, precision: Floats, score: Floats, anchored: bool) -> Floats:
    """The curve's excess over the prior. Each expiry measures it as score / precision."""
    roots = np.sqrt(t)
    closeness = np.exp(-np.abs(roots[:, None] - roots) / _CORRELATION_LENGTH)
    covariance = _LEVEL_DOUBT[anchored] ** 2 + _SHAPE_DOUBT[anchored] ** 2 * closeness
    precision = np.maximum(precision, 1e-9)
    measured, variance = score / precision, 1 / precision + 1e-12

    # An expiry that the others contradict has stale quotes, and is trusted that much less.
    inverse = np.linalg.inv(covariance + np.diag(variance))
    doubt = 1 / np.diag(inverse)
    surprise = (inverse @ measured) ** 2 * doubt / _OUTLIER**2
    if len(t) > 2:
        variance = variance + doubt * np.maximum(surprise - 1, 0)
    excess: Floats = covariance @ np.linalg.solve(covariance + np.diag(variance), measured)
    return excess
