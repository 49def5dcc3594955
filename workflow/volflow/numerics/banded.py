"""Pentadiagonal systems, a block of LANES at once, without pivoting.

A block's factors are indexed by equation, band and lane.
"""

from typing import Any

from volflow.core.arrays import Floats
from volflow.core.kernel import inline, kernel
from volflow.numerics.vectors import LANES, load, spread, store

_RECORD = 5 * LANES
_FAR, _NEAR, _PER_PIVOT, _UPPER, _OUTER = range(0, _RECORD, LANES)


@kernel
def factorise(
    fixed: Floats, varying: Floats, scales: Floats, weight: float, factors: Floats
) -> None:
    """LU factors of I - weight (fixed + scale x varying), with a scale for each lane.

    `fixed` and `varying` have a row per band and a column per equation.
    """
    one, scale, minus_weight = spread(1.0), load(scales, 0), spread(-weight)
    upper_1 = outer_1 = upper_2 = outer_2 = spread(0.0)  # of the equations one and two back
    for i in range(fixed.shape[1]):
        far = minus_weight * _band(fixed, varying, scale, 0, i)
        near = minus_weight * _band(fixed, varying, scale, 1, i) - far * upper_2
        pivot = one + minus_weight * _band(fixed, varying, scale, 2, i) - far * outer_2
        per_pivot = one / (pivot - near * upper_1)
        upper = (minus_weight * _band(fixed, varying, scale, 3, i) - near * outer_1) * per_pivot
        outer = minus_weight * _band(fixed, varying, scale, 4, i) * per_pivot
        store(factors, i * _RECORD + _FAR, far * per_pivot)
        store(factors, i * _RECORD + _NEAR, near * per_pivot)
        store(factors, i * _RECORD + _PER_PIVOT, per_pivot)
        store(factors, i * _RECORD + _UPPER, upper)
        store(factors, i * _RECORD + _OUTER, outer)
        upper_1, outer_1, upper_2, outer_2 = upper, outer, upper_1, outer_1


@inline
def _band(fixed: Floats, varying: Floats, scale: Any, band: int, i: int) -> Any:
    return spread(fixed[band, i]) + scale * spread(varying[band, i])


@kernel
def substitute(factors: Floats, sides: Floats, start: int, stride: int) -> None:
    """Solve in place. Equation i's right-hand sides lie at start + i x stride, counted flat."""
    last = before = spread(0.0)
    for i in range(factors.shape[0]):
        side = load(sides, start + i * stride) * load(factors, i * _RECORD + _PER_PIVOT)
        side = side - load(factors, i * _RECORD + _FAR) * before
        last, before = side - load(factors, i * _RECORD + _NEAR) * last, last
        store(sides, start + i * stride, last)
    last = before = spread(0.0)
    for i in range(factors.shape[0] - 1, -1, -1):
        side = load(sides, start + i * stride) - load(factors, i * _RECORD + _OUTER) * before
        last, before = side - load(factors, i * _RECORD + _UPPER) * last, last
        store(sides, start + i * stride, last)
