"""Five-point differences and interpolation on uneven meshes, from Lagrange's polynomial."""

import numpy as np

from volflow.core.arrays import Floats
from volflow.core.kernel import inline, kernel

WIDTH = 5


@kernel
def difference_stencils(nodes: Floats, back: int, ahead: int) -> tuple[Floats, Floats]:
    """First and second derivatives at each node (a column) from its neighbours -2 to +2 (rows).

    They use `back` and `ahead` neighbours, or as many as there are. Two each way give fourth order.
    """
    first, second = np.zeros((WIDTH, nodes.size)), np.zeros((WIDTH, nodes.size))
    for i in range(nodes.size):
        start, stop = max(i - back, 0), min(i + ahead + 1, nodes.size)
        for k in range(start, stop):
            _, first[k - i + 2, i], second[k - i + 2, i] = _basis(nodes, start, stop, k, nodes[i])
    return first, second


@kernel
def interpolation_weights(nodes: Floats, x: float) -> tuple[int, Floats]:
    """The first of five nodes around x, and their weights for a value and two derivatives."""
    start = 0
    while start + WIDTH < nodes.size and nodes[start + 2] + nodes[start + 3] < 2.0 * x:
        start += 1
    weights = np.empty((3, WIDTH))
    for k in range(WIDTH):
        weights[0, k], weights[1, k], weights[2, k] = _basis(
            nodes, start, start + WIDTH, start + k, x
        )
    return start, weights


@inline
def _basis(nodes: Floats, start: int, stop: int, k: int, x: float) -> tuple[float, float, float]:
    value, slope, curvature = 1.0, 0.0, 0.0
    for other in range(start, stop):
        if other != k:
            rate = 1.0 / (nodes[k] - nodes[other])
            factor = (x - nodes[other]) * rate
            curvature = curvature * factor + 2.0 * slope * rate
            slope = slope * factor + value * rate
            value *= factor
    return value, slope, curvature
