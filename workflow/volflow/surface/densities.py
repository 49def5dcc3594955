"""Densities of y = ln(S / F) whose logarithm is piecewise linear, and their exact option prices.

Such a density is positive whatever its parameters, so its prices have no butterfly arbitrage.
Beyond the outer nodes it falls exponentially, which makes total variance linear in the far wings,
as Lee (2004) requires. Oracle: numerical quadrature.
"""

import math
from typing import NamedTuple

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.core.kernel import inline, kernel
from volflow.numerics.elementary import exp, log

_NO_BASIS = np.empty((0, 0))


class Densities(NamedTuple):
    """A row for each expiry."""

    nodes: Floats
    log_density: Floats
    tails: Floats
    """The slopes of the log density below and above the nodes: over 0, and under -1."""

    def log_prices(self, expiry: Integers, k: Floats) -> Floats:
        """Of the out-of-the-money option at each k = ln(K / F), on a forward of one."""
        return self.log_prices_and_slopes(expiry, k, _NO_BASIS, _NO_BASIS)

    def log_prices_and_slopes(
        self, expiry: Integers, k: Floats, basis: Floats, slopes: Floats
    ) -> Floats:
        """Also fills a row of `slopes` for each k, with the derivatives by parameters.

        `basis` holds those of the log density, a row for each node.
        """
        order = np.argsort(expiry, stable=True)
        return _log_prices(self, expiry, np.array(k), order, basis, slopes)

    def log_density_at(self, expiry: Integers, k: Floats) -> Floats:
        return _log_densities(self, expiry, np.array(k))

    def stretched(self, expiry: int, power: Floats) -> "Densities":
        """A row for each power: the law of S^power, with its mean put back at one.

        These laws rise in convex order with the power, so they have no calendar arbitrage.
        """
        nodes, tails = self.nodes[expiry] * power[:, None], self.tails[expiry] / power[:, None]
        raw = Densities(nodes, self.log_density[expiry] - np.log(power)[:, None], tails)
        return raw._replace(nodes=nodes - np.log(cell_integrals(raw)[:, 1].sum(axis=1))[:, None])


@inline
def _growth(x: float) -> float:
    """(exp(x) - 1) / x."""
    series = 1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720)))))
    return series if abs(x) < 0.02 else (exp(x) - 1.0) / x


@inline
def _integrals(y: float, level: float, width: float, rise: float) -> tuple[float, float]:
    """Of f and of exp(y) f, from y to y + width, as ln f goes from `level` up by `rise`."""
    span = abs(width)
    return span * exp(level) * _growth(rise), span * exp(level + y) * _growth(rise + width)


@inline
def _centroid(rise: float) -> float:
    """How far along such a cell its weight lies. It serves derivatives, so a series is enough."""
    return min(max(0.5 + rise / 12, 0.0), 1.0)


@inline
def _cells(densities: Densities, row: int, mass: Floats, mean: Floats) -> None:
    """The integrals up to the first node, between each two, and on from the last."""
    nodes, level = densities.nodes[row], densities.log_density[row]
    left, right, last = densities.tails[row, 0], densities.tails[row, 1], nodes.size - 1
    for i in range(last):
        mass[i + 1], mean[i + 1] = _integrals(
            nodes[i], level[i], nodes[i + 1] - nodes[i], level[i + 1] - level[i]
        )
    mass[0], mean[0] = exp(level[0]) / left, exp(level[0] + nodes[0]) / (left + 1)
    mass[-1], mean[-1] = -exp(level[last]) / right, -exp(level[last] + nodes[last]) / (right + 1)


@kernel
def cell_integrals(densities: Densities) -> Floats:
    """For each row, the mass and then the mean of each cell, from the left tail to the right."""
    rows, size = densities.nodes.shape
    cells = np.empty((rows, 2, size + 1))
    for row in range(rows):
        _cells(densities, row, cells[row, 0], cells[row, 1])
    return cells


@kernel
def normalise(densities: Densities, tilt: Floats) -> Floats:
    """Add a constant and a multiple of `tilt` to each log density, for a mass and mean of one.

    Gives the derivatives of the mass and the mean by the log density at each node.
    """
    rows, size = densities.nodes.shape
    mass, mean, weights = np.empty(size + 1), np.empty(size + 1), np.zeros((rows, 2, size))
    for row in range(rows):
        nodes, level = densities.nodes[row], densities.log_density[row]
        for _ in range(50):
            _cells(densities, row, mass, mean)
            by_mass, by_mean = weights[row, 0], weights[row, 1]
            by_mass[0], by_mean[0] = mass[0], mean[0]
            for i in range(1, size):
                rise = level[i] - level[i - 1]
                by_mass[i] = mass[i] * _centroid(rise)
                by_mean[i] = mean[i] * _centroid(rise + nodes[i] - nodes[i - 1])
                by_mass[i - 1] += mass[i] - by_mass[i]
                by_mean[i - 1] += mean[i] - by_mean[i]
            by_mass[-1] += mass[-1]
            by_mean[-1] += mean[-1]
            total_mass, total_mean, mass_slope, mean_slope = mass.sum(), mean.sum(), 0.0, 0.0
            if abs(total_mass - 1) + abs(total_mean - 1) < 1e-14:
                break
            for i in range(size):
                mass_slope += by_mass[i] * tilt[i] / total_mass
                mean_slope += by_mean[i] * tilt[i] / total_mean
            step = math.log(total_mass / total_mean) / (mean_slope - mass_slope)
            step = min(max(step, -5.0), 5.0)
            shift = math.log(total_mass) + step * mass_slope
            for i in range(size):
                level[i] += step * tilt[i] - shift
    return weights


@inline
def _first_above(nodes: Floats, x: float, guess: int) -> int:
    """Strikes mostly come in order, so a walk from the last answer beats bisection."""
    while guess < nodes.size and nodes[guess] < x:
        guess += 1
    while guess > 0 and nodes[guess - 1] >= x:
        guess -= 1
    return guess


@kernel
def _log_densities(densities: Densities, expiry: Integers, k: Floats) -> Floats:
    values, above = np.empty(k.size), 0
    for i in range(k.size):
        nodes, level = densities.nodes[expiry[i]], densities.log_density[expiry[i]]
        above = _first_above(nodes, k[i], above)
        if 0 < above < nodes.size:
            slope = (level[above] - level[above - 1]) / (nodes[above] - nodes[above - 1])
        else:
            slope = densities.tails[expiry[i], min(above, 1)]
        node = min(above, nodes.size - 1)
        values[i] = level[node] + slope * (k[i] - nodes[node])
    return values


@kernel
def _log_prices(
    densities: Densities,
    expiry: Integers,
    k: Floats,
    order: Integers,
    basis: Floats,
    slopes: Floats,
) -> Floats:
    size, count = densities.nodes.shape[1], basis.shape[1]
    log_prices = np.empty(k.size)
    # By side (puts, calls), integral (mass, mean) and node: all that lies outside that node.
    outside, outside_slopes = np.empty((2, 2, size)), np.empty((2, 2, size, count))
    cells, row, above = np.empty((2, size + 1)), -1, 0
    for i in order:
        if expiry[i] != row:
            row = expiry[i]
            _cells(densities, row, cells[0], cells[1])
            _accumulate(densities, row, basis, cells, outside, outside_slopes)
        nodes, level, x = densities.nodes[row], densities.log_density[row], k[i]
        above, side = _first_above(nodes, x, above), int(x >= 0.0)
        if above in (0, size):
            end, tail = min(above, size - 1), densities.tails[row, min(above, 1)]
            log_prices[i] = level[end] + tail * (x - nodes[end]) + x - log(tail * (tail + 1))
            if min(above, 1) != side:  # a long stretch has moved every node to one side
                log_prices[i] = log(exp(log_prices[i]) + abs(math.expm1(x)))
            for c in range(count):
                slopes[i, c] = basis[end, c]
            continue

        outer, inner = (above, above - 1) if side else (above - 1, above)
        width = x - nodes[outer]
        part = width / (nodes[inner] - nodes[outer])
        rise = part * (level[inner] - level[outer])
        mass, mean = _integrals(nodes[outer], level[outer], width, rise)
        strike = exp(x)
        put_like = strike * (outside[side, 0, outer] + mass) - outside[side, 1, outer] - mean
        log_prices[i] = log(max(abs(put_like), 1e-300))
        on_inner = part * (strike * mass * _centroid(rise) - mean * _centroid(rise + width))
        on_outer, per_price = strike * mass - mean - on_inner, 1 / put_like
        for c in range(count):
            whole = strike * outside_slopes[side, 0, outer, c] - outside_slopes[side, 1, outer, c]
            partial = on_outer * basis[outer, c] + on_inner * basis[inner, c]
            slopes[i, c] = (whole + partial) * per_price
    return log_prices


@inline
def _accumulate(
    densities: Densities, row: int, basis: Floats, cells: Floats, totals: Floats, slopes: Floats
) -> None:
    """Sum the cells inwards from each end, so that small prices keep their precision."""
    nodes, level = densities.nodes[row], densities.log_density[row]
    for side in range(2):
        end, step = (nodes.size - 1, -1) if side else (0, 1)
        for power in range(2):
            total, slope = totals[side, power], slopes[side, power]
            total[end] = cells[power, end + side]
            for c in range(basis.shape[1]):
                slope[end, c] = total[end] * basis[end, c]
            before = end
            while nodes[before] * step < 0.0 and 0 <= before + step < nodes.size:
                node = before + step
                cell = cells[power, node + side]
                total[node] = total[before] + cell
                rise = level[node] - level[before] + power * (nodes[node] - nodes[before])
                on_node = cell * _centroid(rise)
                for c in range(basis.shape[1]):
                    added = on_node * basis[node, c] + (cell - on_node) * basis[before, c]
                    slope[node, c] = slope[before, c] + added
                before = node
