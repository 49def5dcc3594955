"""European options under Trolle-Schwartz, by Fourier inversion.

An option exchanges the bonds that are paid for those that are received. With one bond a side, as
in a caplet, the log of their ratio is affine and the price is exact. With more, as in a swaption,
each side's weights are frozen at today's curve, which is good to about 1% of the price.

The integral is Lewis's (2001), less that of a Black price. It is taken over octaves by Filon's
rule, so that one set of nodes serves all strikes and variances, and the Riccati equations are
solved once for any number of paths.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.polynomial import legendre
from scipy.special import spherical_jn
from torch import Tensor

from volflow.core.arrays import Floats
from volflow.learning.normal import normal_cdf
from volflow.rates.models.model import Model, tensor
from volflow.rates.models.trolle_schwartz import TrolleSchwartz
from volflow.rates.products.bonds import Bonds
from volflow.rates.products.european import BondOption

_ORDER = 12
_POINTS, _WEIGHTS = legendre.leggauss(_ORDER)
_EDGES = np.append(0.0, 2.0 ** np.arange(24))
_CENTRES, _RADII = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES) / 2
_NODES = tensor(_CENTRES[:, None] + _RADII[:, None] * _POINTS)
_DEGREES = np.arange(_ORDER)
# Rayleigh's expansion: exp(i a x) is the sum over n of j_n(a) times these, at each of the points.
_WAVES = ((2 * _DEGREES + 1) * 1j**_DEGREES * legendre.legvander(_POINTS, _ORDER - 1)).T
_SLOW_TURN = 3.0  # radians over half an octave, up to which Gauss's own rule is exact enough
_NEGLIGIBLE = -25.0  # the log of the transform
_SMALLEST_SIGMA = 1e-7  # the Riccati step divides by it

Volatility = Callable[[Tensor], Tensor]


def transform_price(
    model: TrolleSchwartz, option: BondOption, time: float = 0.0, states: Tensor | None = None
) -> Tensor:
    """On each path at `time`; by default, today. Torch can take its first derivatives."""
    expiry, bonds, quantity = option
    states = model.today() if states is None else states
    if expiry == time or not bonds.sign_changes:
        return quantity * bonds.value(model, time, states).relu()
    received, paid = (leg.value(model, time, states) for leg in bonds.legs())
    of_received, of_paid = (frozen_volatility(model, leg, expiry) for leg in bonds.legs())
    frequencies = torch.cat([tensor([0.0]), _NODES.flatten()])
    constant, loadings = log_transform(model, of_received, of_paid, expiry - time, frequencies)
    variances = model.variances(states).clamp(min=0).to(loadings.dtype)
    logs = torch.addmm(constant, variances, loadings)
    return quantity * received * _unit_put((paid / received).log(), logs)


def frozen_volatility(model: Model, bonds: Bonds, expiry: float) -> Volatility:
    """That of the log value of some bonds, as a function of the time left to `expiry`."""
    values = bonds.amounts * model.bond_prices(0.0, model.today(), bonds.maturities)[0]
    weights, terms = values / values.sum(), bonds.maturities - expiry
    return lambda left: weights @ model.bond_volatility(left.unsqueeze(-1) + terms)


def log_transform(
    model: TrolleSchwartz, received: Volatility, paid: Volatility, span: float, frequencies: Tensor
) -> tuple[Tensor, Tensor]:
    """ln E[(F_end / F_now)^(1/2 + i w)] = constant + variances @ loadings.

    F is the value paid over that received. Two runs of a second-order scheme are extrapolated.
    """
    steps = max(12, math.ceil(3 * span * max(model.gamma.tolist())))
    coarse, fine = (_riccati(model, received, paid, span, frequencies, n * steps) for n in (1, 2))
    return (4 * fine[0] - coarse[0]) / 3, (4 * fine[1] - coarse[1]) / 3


def _riccati(
    model: TrolleSchwartz,
    received: Volatility,
    paid: Volatility,
    span: float,
    frequencies: Tensor,
    steps: int,
) -> tuple[Tensor, Tensor]:
    """Each step is exact for coefficients frozen at its midpoint. Axes: step, factor, frequency."""
    step, power = span / steps, 0.5 + 1j * frequencies
    left = step * (torch.arange(steps, dtype=torch.float64) + 0.5)
    base = received(left).unsqueeze(-1)
    gap = paid(left).unsqueeze(-1) - base
    kappa, theta, rho = model.kappa[:, None], model.theta[:, None], model.rho[:, None]
    sigma = model.sigma.clamp(min=_SMALLEST_SIGMA)[:, None]

    source = (frequencies**2 + 0.25) * gap**2
    reversion = kappa - sigma * rho * (base + power * gap)
    rate = (reversion**2 + sigma**2 * source).sqrt()
    rests = -source / (reversion + rate)
    decays = torch.exp(-step * rate)
    bends = sigma**2 * (decays - 1) / (2 * rate)
    loading, curvatures = torch.zeros_like(rests[0]), []
    for rest, decay, bend in zip(rests, decays, bends, strict=True):
        excess = loading - rest
        curvatures.append(bend * excess)
        loading = rest + excess * decay / (1 + curvatures[-1])
    integral = step * rests.sum(0) - 2 * torch.stack(curvatures).log1p().sum(0) / sigma**2
    return (kappa * theta * integral).sum(0), loading


def _unit_put(log_forward: Tensor, logs: Tensor) -> Tensor:
    """Struck at one. `logs` is each path's log transform, at frequency zero and at the nodes."""
    variance = (-8 * logs[:, 0].real).clamp(min=1e-30)
    deviation = variance.sqrt()
    upper = log_forward / deviation + deviation / 2
    black = normal_cdf(deviation - upper) - log_forward.exp() * normal_cdf(-upper)

    logs = logs[:, 1:].reshape(-1, *_NODES.shape)
    octaves = int((logs.real.amax((0, 2)) > _NEGLIGIBLE).cumprod(0).sum())
    nodes, squares = _NODES[:octaves], _NODES[:octaves] ** 2 + 0.25
    gaps = (torch.exp(-variance[:, None, None] * squares / 2) - logs[:, :octaves].exp()) / squares
    fixed = log_forward.detach()
    terms = gaps * torch.from_numpy(_filon_weights(fixed.numpy(), octaves))
    # The weights are not taped, so their derivative by the forward is put in by hand.
    integral = terms.real.sum((1, 2)) - (log_forward - fixed) * (terms.imag * nodes).sum((1, 2))
    return (black + torch.exp(log_forward / 2) * integral / math.pi).relu()


def _filon_weights(log_forwards: Floats, octaves: int) -> np.typing.NDArray[np.complex128]:
    """For the integral of exp(i w log_forward) f(w): (path, octave, node)."""
    turns = np.outer(log_forwards, _RADII[:octaves])
    fast = np.abs(turns) > _SLOW_TURN
    waves = np.empty((*turns.shape, _ORDER), dtype=np.complex128)
    waves[~fast] = np.exp(1j * turns[~fast, None] * _POINTS)
    waves[fast] = spherical_jn(_DEGREES, turns[fast, None]) @ _WAVES
    phases = np.exp(1j * np.outer(log_forwards, _CENTRES[:octaves])) * _RADII[:octaves]
    return np.asarray(waves * phases[..., None] * _WEIGHTS)
