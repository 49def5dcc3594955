"""Fit the arbitrage-free surface to bids and asks, all expiries at once.

Each expiry's log density is a fixed fat-tailed shape plus a penalised cubic spline (Eilers and
Marx 1996), in a coordinate that is linear near the money and logarithmic in the wings. The cost is
the spline's roughness, a mild pull to the mid, a steep wall at the bid and the ask, and another
against falling under the expiry before. The walls level off, so a quote that cannot be met stops
pulling. Gauss-Newton starts with wide spreads and soft walls, and tightens both. Only neighbouring
expiries interact, so each step is one banded solve.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded

from volflow.core.arrays import Booleans, Floats, broadcast
from volflow.pricing.black import black_price
from volflow.surface.bridging import bridge_gaps
from volflow.surface.densities import Densities, normalise
from volflow.surface.smiles import Smiles
from volflow.surface.surface import Surface

_INTERVALS = 32
_NODES_PER_INTERVAL = 4
_CENTRE, _WIDTH = 0.3, 1.0  # of the coordinate's linear part, in standard deviations
_TAIL_DECAY, _TAIL_POWER = 0.15, 2.0
_CURVATURE, _WIGGLE = 0.1, 0.01
_WALL = 0.8  # where it starts, in half-spreads from the mid
_GIVE_UP = 0.5
_GIVE = 10
_DAMPING = 1e-3
_EVERY = 2
_TOL = 2e-3
_LONGEST_STEP = 2.0


class _Stage(NamedTuple):
    blur: float
    """Added to each half-spread of the log price."""
    stiffness: float
    steps: int


_STAGES = (
    _Stage(0.3, 0.0, 2),
    _Stage(0.05, 0.0, 2),
    _Stage(0.008, 1.0, 2),
    _Stage(0.0, 5.0, 3),
    _Stage(0.0, 40.0, 4),
    _Stage(0.0, 300.0, 8),
)


class SurfaceFit(NamedTuple):
    surface: Surface
    iv: Floats
    """The surface's vol at each quote given."""
    flagged: Booleans
    """Quotes that it cannot meet without arbitrage or a spike in the density."""


def fit_surface(
    *,
    forward: ArrayLike,
    strike: ArrayLike,
    t: ArrayLike,
    iv_bid: ArrayLike,
    iv_ask: ArrayLike,
    smoothing: float = 1.0,
) -> SurfaceFit:
    """Fit one day's quotes. Those without both vols are left out, but still get a fitted vol."""
    batch = broadcast(forward=forward, strike=strike, t=t, iv_bid=iv_bid, iv_ask=iv_ask)
    forwards, strikes, times, bids, asks = batch.columns
    smiles = Smiles.of(forward=forwards, strike=strikes, t=times, iv_bid=bids, iv_ask=asks)
    surface = fit_smiles(smiles, smoothing)
    iv = surface.vol_at(np.log(strikes / forwards), np.where(times > 0, times, np.nan))
    return SurfaceFit(surface, batch.restore(iv), batch.restore((iv < bids) | (iv > asks)))


def fit_smiles(smiles: Smiles, smoothing: float = 1.0) -> Surface:
    problem = _Problem(smiles, smoothing)
    point = problem.evaluate(np.zeros((smiles.t.size, problem.size)))
    for stage in _STAGES:
        loss = problem.loss(point, stage)
        for _ in range(stage.steps):
            step = problem.newton_step(point, loss)
            step *= np.minimum(1, _LONGEST_STEP / np.abs(step).max(axis=1, keepdims=True))
            for fraction in (1, 0.4, 0.15, 0.04):
                trial = problem.evaluate(point.spline + fraction * step)
                if (trial_loss := problem.loss(trial, stage)).total < loss.total:
                    break
            else:
                break
            gain, point, loss = loss.total - trial_loss.total, trial, trial_loss
            LOG.append(
                1
            )  # (stage, fraction, round(loss.total), np.abs(step).max().round(2), (loss.link_weight>0).sum())
            if fraction == 1 and gain < _TOL * loss.total:
                break
    return bridge_gaps(Surface(smiles.t, smiles.forward, smiles.quoted_range, point.densities))


LOG = []


class _Point(NamedTuple):
    spline: Floats
    densities: Densities
    moments: Floats
    misses: Floats
    """Log price over the middle of the log bid and log ask, for each quote."""
    excess: Floats
    """How far an expiry's log price is over the most that the next allows, by link and probe."""


class _Loss(NamedTuple):
    """A cost, and half its first and second derivatives by the misses and the excess."""

    total: float
    force: Floats
    weight: Floats
    link_force: Floats
    link_weight: Floats


class _Problem:
    def __init__(self, smiles: Smiles, smoothing: float) -> None:
        self.smiles = smiles
        self.basis = _spline_basis(_INTERVALS)
        self.size = self.basis.shape[1]
        deviation = smiles.deviation[:, None]
        coordinate = _coordinates(smiles, len(self.basis))
        u = _CENTRE + _WIDTH * np.sinh(coordinate)
        decay = 0.5 + _TAIL_DECAY / np.maximum.accumulate(deviation)
        nodes = u * deviation
        radius = np.sqrt(4 + u * u)
        level = -0.5 * nodes - decay * deviation * radius - 2 * _TAIL_POWER * np.log(radius)
        steep = decay + 0.3 / np.maximum.accumulate(deviation)
        self.shape = Densities(nodes, level, np.hstack([steep - 0.5, -steep - 0.5]))
        self.tilt = np.linspace(-1, 1, u.shape[1])

        spacing = (coordinate[:, -1] - coordinate[:, 0])[:, None, None] / _INTERVALS
        second, third = (np.diff(np.eye(self.size), order, axis=0) for order in (2, 3))
        self.roughness = smoothing * (
            _CURVATURE * (second.T @ second) / spacing**3 + _WIGGLE * (third.T @ third) / spacing**5
        )

        contract = {"forward": 1, "strike": np.exp(smiles.k), "t": smiles.t[smiles.expiry]}
        vols = smiles.iv + np.array([[-1], [1]]) * smiles.half_spread
        prices = black_price(np.where(smiles.k < 0, -1, 1), vol=vols, **contract)
        low, high = np.log(np.maximum(prices, 1e-100))
        self.middle, self.half_width = 0.5 * (low + high), np.maximum(0.5 * (high - low), 1e-5)

        probes = nodes[1:, ::_EVERY]
        reach = 1 + np.abs(u[1:, ::_EVERY])
        self.margin = reach * (2e-4 * reach + 0.02 * np.diff(np.log(smiles.t))[:, None])
        earlier = np.repeat(np.arange(len(probes)), probes.shape[1])
        self.expiry = np.concatenate([smiles.expiry, earlier, earlier + 1])
        self.k = np.concatenate([smiles.k, probes.ravel(), probes.ravel()])

    def evaluate(self, spline: Floats) -> _Point:
        densities = self.shape._replace(log_density=self.shape.log_density + spline @ self.basis.T)
        moments = normalise(densities, self.tilt)
        values = densities.log_prices(self.expiry, self.k)
        earlier, later = values[self.middle.size :].reshape(2, *self.margin.shape)
        misses = values[: self.middle.size] - self.middle
        return _Point(spline, densities, moments, misses, earlier - later + self.margin)

    def loss(self, point: _Point, stage: _Stage) -> _Loss:
        per_width = 1 / (self.half_width + stage.blur)
        z = point.misses * per_width
        over = z - np.clip(z, -_WALL, _WALL)
        pull_cost, pull = _cauchy(z, 3.0)
        wall_cost, wall = _cauchy(over, _GIVE_UP)
        wall *= stage.stiffness * (over != 0)
        excess = np.maximum(point.excess, 0)
        link_weight = (excess > 0) * stage.stiffness / (_GIVE * self.margin + stage.blur) ** 2
        rough = np.vdot(point.spline, np.matvec(self.roughness, point.spline))
        return _Loss(
            pull_cost + stage.stiffness * wall_cost + np.vdot(link_weight, excess**2) + rough,
            (pull * z + wall * over) * per_width,
            (pull + wall) * per_width**2,
            link_weight * excess,
            link_weight,
        )

    def newton_step(self, point: _Point, loss: _Loss) -> Floats:
        size, active = self.size, loss.link_weight > 0
        slopes, link_slopes = self._slopes(point, active.ravel())
        # For each expiry: its own block of the Hessian, the block with the next, and padding.
        blocks = np.zeros((len(point.spline), size, 3 * size))
        blocks[..., :size] = self.roughness + _DAMPING * np.eye(size)
        gradient = np.matvec(self.roughness, point.spline)
        for j, part in enumerate(self.smiles.parts):
            blocks[j, :, :size] += (slopes[part].T * loss.weight[part]) @ slopes[part]
            gradient[j] += loss.force[part] @ slopes[part]
        for j, rows in enumerate(np.split(link_slopes, active.sum(axis=1).cumsum()[:-1])):
            if rows.size:
                hessian = (rows.T * loss.link_weight[j, active[j]]) @ rows
                blocks[j, :, : 2 * size] += hessian[:size]
                blocks[j + 1, :, :size] += hessian[size:, size:]
                gradient[j : j + 2] += (loss.link_force[j, active[j]] @ rows).reshape(2, size)
        return -_solve_block_tridiagonal(blocks, gradient)

    def _slopes(self, point: _Point, active: Booleans) -> tuple[Floats, Floats]:
        """Of each miss by its expiry's spline, and of each active excess by its two expiries'."""
        # Any move of the spline comes with the tilt that keeps the mass and the mean at one.
        tilts = np.column_stack([np.ones_like(self.tilt), self.tilt])
        correction = np.linalg.solve(point.moments @ tilts, point.moments @ self.basis)
        wanted = np.concatenate([np.ones(self.middle.size, bool), active, active])
        slopes = point.densities.log_price_slopes(
            self.expiry[wanted], self.k[wanted], self.basis - tilts @ correction
        )
        earlier, later = np.split(slopes[self.middle.size :], 2)
        return slopes[: self.middle.size], np.hstack([earlier, -later])


def _solve_block_tridiagonal(blocks: Floats, right: Floats) -> Floats:
    """Row i of a block starts its band at column i."""
    count, size = right.shape
    by_block, by_row, by_column = blocks.strides
    sheared = as_strided(blocks, (count, size, 2 * size), (by_block, by_row + by_column, by_column))
    band = sheared.copy().reshape(-1, 2 * size)
    band[:, 0] *= 1 + 1e-12  # against rounding, where a very tight quote dwarfs the damping
    solution = solveh_banded(
        band.T, right.ravel(), overwrite_ab=True, lower=True, check_finite=False
    )
    return np.asarray(solution).reshape(count, size)


def _cauchy(z: Floats, scale: float) -> tuple[float, Floats]:
    """A sum of squares that levels off beyond `scale`, and the weight left to each term."""
    growth = 1 + (z / scale) ** 2
    return scale**2 * float(np.log(growth).sum()), 1 / growth


def _coordinates(smiles: Smiles, count: int) -> Floats:
    """Even steps to well past the quotes, and past the nodes of earlier expiries."""
    deviation = smiles.deviation[:, None]
    reach = np.maximum(1.5 * smiles.quoted_range * [-1, 1], deviation * [10, 6])
    ends = np.maximum.accumulate(reach) * [-1, 1] / deviation
    low, high = np.arcsinh((ends - _CENTRE) / _WIDTH).T
    return np.ascontiguousarray(np.linspace(low, high, count, axis=1))


@cache
def _spline_basis(intervals: int) -> Floats:
    """Uniform cubic B-splines at the nodes, a column each."""
    places = np.arange(intervals * _NODES_PER_INTERVAL + 1) / _NODES_PER_INTERVAL
    distance = np.abs(places[:, None] - np.arange(-1, intervals + 2))
    return np.asarray(np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
