"""Fit the arbitrage-free surface to bids and asks, all expiries at once.

The fit starts with blurred spreads and soft walls, where the cost is nearly quadratic, and tightens
both in stages. Oracles: Heston and Black-Scholes surfaces, whose vols and densities are known.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import Values, broadcast
from volflow.core.errors import InputError
from volflow.surface.bridging import bridge_gaps
from volflow.surface.smiles import Smiles
from volflow.surface.surface import Surface
from volflow.surface.surface_problem import Point, Stage, SurfaceProblem

_LONGEST_STEP = 2.0  # in log density
_SETTLED = 0.01  # a stage ends when a whole step saves less than this share of the cost
_STAGES = (
    Stage(blur=0.3, stiffness=0.0, damping=1e-3, steps=2),
    Stage(blur=0.02, stiffness=0.0, damping=1e-3, steps=3),
    Stage(blur=0.004, stiffness=1.0, damping=0.03, steps=2),
    Stage(blur=0.0, stiffness=10.0, damping=0.3, steps=2),
    Stage(blur=0.0, stiffness=150.0, damping=1.0, steps=5),
)


class SurfaceFit(NamedTuple):
    surface: Surface
    iv: Values
    """The surface's vol at each quote given."""
    flagged: Values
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
    if not 0 < smoothing < np.inf:
        raise InputError(f"smoothing must be positive and finite, not {smoothing!r}")
    problem = SurfaceProblem(smiles, smoothing)
    point = problem.start()
    for stage in _STAGES:
        point = _descend(problem, point, stage)
    return bridge_gaps(Surface(smiles.t, smiles.forward, smiles.quoted_range, point.densities))


def _descend(problem: SurfaceProblem, point: Point, stage: Stage) -> Point:
    loss = problem.loss(point, stage)
    for _ in range(stage.steps):
        step = problem.newton_step(point, loss, stage.damping)
        step *= _LONGEST_STEP / np.maximum(np.abs(step).max(axis=1, keepdims=True), _LONGEST_STEP)
        for fraction in (1, 0.4, 0.15, 0.04):
            trial = problem.evaluate(point.spline + fraction * step)
            if (trial_loss := problem.loss(trial, stage)).total < loss.total:
                break
        else:
            break
        gain, point, loss = loss.total - trial_loss.total, trial, trial_loss
        if fraction == 1 and gain < _SETTLED * loss.total:
            break
    return point
