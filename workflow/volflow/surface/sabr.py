"""SABR by the lognormal formula of Hagan et al. (2002), fitted to each expiry at a given beta.

The formula is an expansion: far from the money or past a few years it leaves the model, and may
hold arbitrage. Oracles: the tables of Antonov and Spector (2012), and QuantLib.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import (
    Columns,
    Floats,
    Integers,
    Values,
    broadcast,
    require,
    require_non_negative,
    require_positive,
)
from volflow.core.kernel import inline, kernel
from volflow.numerics.elementary import exp, log1p
from volflow.surface.smile_fit import fit_each_expiry
from volflow.surface.smiles import Smiles

# The fit works on ln alpha for a forward of one, rho, and nu sqrt(t).
_LOWER, _UPPER = np.array([-9.0, -0.999, 1e-4]), np.array([4.0, 0.999, 10.0])
_BUMP = 1e-7


class Sabr(NamedTuple):
    """dF = v F^beta dW and dv = nu v dZ, from v = alpha. Numbers, or arrays that broadcast."""

    t: Values
    forward: Values
    alpha: Values
    beta: Values
    nu: Values
    rho: Values

    def vol(self, k: ArrayLike) -> Values:
        """At k = ln(K / F)."""
        batch = broadcast(k=k, **self._asdict())
        log_strike, t, forward, alpha, beta, nu, rho = batch.columns
        require_positive(forward=forward, alpha=alpha)
        require_non_negative(t=t, nu=nu)
        require("beta", beta, ~((beta < 0) | (beta > 1)), "from 0 to 1")
        require("rho", rho, ~(np.abs(rho) >= 1), "between -1 and 1")
        level = alpha * forward ** (beta - 1)
        return batch.restore(_vols((log_strike, t, beta, nu, rho), level))


def fit_sabr(smiles: Smiles, beta: float = 1.0) -> Sabr:
    """Each field has an entry per expiry, which is NaN where there are under three quotes."""
    root_t = np.sqrt(smiles.t)
    # A calm start, since at high nu the formula's time term gives a second, spurious alpha.
    start = np.column_stack([np.log(smiles.deviation / root_t), 0 * root_t, 0.5 + 0 * root_t])
    model = partial(_vols_and_slopes, (smiles.starts, smiles.k, smiles.t), float(beta))
    log_level, rho, total_nu = fit_each_expiry(smiles, model, start, _LOWER, _UPPER).T
    alpha = np.exp(log_level) * smiles.forward ** (1 - beta)
    return Sabr(smiles.t, smiles.forward, alpha, np.full_like(alpha, beta), total_nu / root_t, rho)


@inline
def _hagan(k: float, t: float, level: float, beta: float, nu: float, rho: float) -> float:
    """`level` is alpha for a forward of one."""
    skew = (1 - beta) * k
    local = level * exp(-0.5 * skew)
    # z / x(z) is the same for (-z, -rho), and at positive z nothing in x cancels.
    z, turned = max(abs(nu * k / local), 1e-100), -rho if k > 0 else rho
    root = math.sqrt(1 + z * (z - 2 * turned))
    x = log1p(z * (z - 2 * turned + root + 1) / ((root + 1) * (1 - turned)))
    drift = ((1 - beta) * local) ** 2 + 6 * rho * beta * nu * local + (2 - 3 * rho * rho) * nu * nu
    return local * z * (1 + drift * t / 24) / (x * (1 + skew**2 / 24 + skew**4 / 1920))


@kernel
def _vols(options: Columns, level: Floats) -> Floats:
    k, t, beta, nu, rho = options
    vols = np.empty(k.size)
    for i in range(k.size):
        vols[i] = _hagan(k[i], t[i], level[i], beta[i], nu[i], rho[i])
    return vols


@kernel
def _vols_and_slopes(
    day: tuple[Integers, Floats, Floats], beta: float, x: Floats, wanted: Integers, out: Floats
) -> None:
    starts, strikes, times = day
    for j in wanted:
        k, vols = strikes[starts[j] : starts[j + 1]], out[3, starts[j] :]
        for bumped in range(3, -1, -1):
            level = math.exp(x[j, 0] + _BUMP * (bumped == 0))
            rho = x[j, 1] + _BUMP * (bumped == 1)
            nu = (x[j, 2] + _BUMP * (bumped == 2)) / math.sqrt(times[j])
            row, t = out[bumped, starts[j] :], times[j]
            for i in range(k.size):
                row[i] = _hagan(k[i], t, level, beta, nu, rho)
            for i in range(k.size if bumped < 3 else 0):
                row[i] = (row[i] - vols[i]) / _BUMP
