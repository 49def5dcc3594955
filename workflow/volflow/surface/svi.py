"""Gatheral's raw SVI smile, fitted to each expiry. Oracle: Gatheral and Jacquier (2014).

The fit keeps variance positive and the wings within Lee's bound, and nothing else: like the
baseline that desks know, it may hold arbitrage, which `volflow.surface.arbitrage` reports.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import Floats, Integers, Values
from volflow.core.kernel import kernel
from volflow.surface.smile_fit import fit_each_expiry
from volflow.surface.smiles import Smiles

# The fit works on: least variance, the square roots of the left and right wing slopes, m and
# ln sigma. Each is in units of the expiry's own standard deviation, apart from the slopes.
_LOWER = np.array([1e-4, 0.0, 0.0, -30.0, math.log(0.01)])
_UPPER = np.array([100.0, math.sqrt(2), math.sqrt(2), 30.0, math.log(50.0)])
_CENTRES, _WIDTHS = (
    axis.ravel() for axis in np.meshgrid([-3, -1.5, -0.5, 0.2, 0.8, 1.6], [0.3, 0.8, 2, 5])
)
_THIN_QUOTES = 14


class JumpWings(NamedTuple):
    variance: Values
    skew: Values
    put_slope: Values
    call_slope: Values
    least_variance: Values


class Svi(NamedTuple):
    """Total variance is a + b (rho (k - m) + sqrt((k - m)^2 + sigma^2)), with k = ln(K / F).

    The fields are numbers, or arrays that broadcast.
    """

    t: Values
    a: Values
    b: Values
    rho: Values
    m: Values
    sigma: Values

    def total_variance(self, k: ArrayLike) -> Values:
        x = np.asarray(k) - self.m
        return self.a + self.b * (self.rho * x + np.sqrt(x * x + self.sigma**2))

    def vol(self, k: ArrayLike) -> Values:
        return np.sqrt(self.total_variance(k) / self.t)

    def density_factor(self, k: ArrayLike) -> Values:
        """Gatheral's g(k). The density has its sign, so below zero is butterfly arbitrage."""
        x, w = np.asarray(k) - self.m, self.total_variance(k)
        radius = np.hypot(x, self.sigma)
        slope, bend = self.b * (self.rho + x / radius), self.b * self.sigma**2 / radius**3
        return (1 - (x + self.m) * slope / (2 * w)) ** 2 - slope**2 * (1 / w + 1 / 4) / 4 + bend / 2

    def jump_wings(self) -> JumpWings:
        w = self.total_variance(0.0)
        unit = self.b / np.sqrt(w)
        return JumpWings(
            w / self.t,
            0.5 * unit * (self.rho - self.m / np.hypot(self.m, self.sigma)),
            unit * (1 - self.rho),
            unit * (1 + self.rho),
            (self.a + self.b * self.sigma * np.sqrt(1 - self.rho**2)) / self.t,
        )

    def without_butterflies(self) -> "Svi":
        """Gatheral and Jacquier's repair: the SSVI smile with this level, skew and put wing."""
        wings = self.jump_wings()
        w, call_slope = wings.variance * self.t, wings.put_slope + 2 * wings.skew
        b = 0.5 * np.sqrt(w) * (call_slope + wings.put_slope)
        rho, phi = 1 - wings.put_slope * np.sqrt(w) / b, 2 * b / w
        return Svi(self.t, 0.5 * w * (1 - rho**2), b, rho, -rho / phi, np.sqrt(1 - rho**2) / phi)


def fit_svi(smiles: Smiles) -> Svi:
    """Each field has an entry per expiry, which is NaN where there are under five quotes."""
    deviation = smiles.deviation
    model = partial(_vols, (smiles.starts, smiles.k, deviation, smiles.t))
    least, left, right, m, log_sigma = fit_each_expiry(
        smiles, model, _starts(smiles), _LOWER, _UPPER
    ).T
    b, sigma = 0.5 * (left**2 + right**2), np.exp(log_sigma) * deviation
    rho = 0.5 * (right**2 - left**2) / np.maximum(b, 1e-300)
    return Svi(smiles.t, least * deviation**2 - sigma * left * right, b, rho, m * deviation, sigma)


def _starts(smiles: Smiles) -> Floats:
    """The best of a grid of m and sigma, given which the rest is linear (Zeliade 2009)."""
    places = np.linspace(smiles.starts[:-1], smiles.starts[1:] - 1, _THIN_QUOTES, axis=1)
    rows, deviation = np.rint(places).astype(int)[:, None], smiles.deviation[:, None, None]
    variance = smiles.iv[rows] ** 2 * smiles.t[:, None, None] / deviation**2
    weight = smiles.iv[rows] / (variance * smiles.half_spread[rows])
    x = smiles.k[rows] / deviation - _CENTRES[:, None]
    radius = np.sqrt(x * x + _WIDTHS[:, None] ** 2)
    design = np.stack([np.ones_like(x), (radius - x) / 2, (radius + x) / 2], 2) * weight[:, None]
    target = (variance * weight)[..., None]
    normal = design @ design.mT
    ridged = normal * (1 + 1e-9 * np.eye(3))
    level, *slopes = np.linalg.solve(ridged, design @ target)[..., 0].transpose(2, 0, 1)
    left, right = np.sqrt(np.clip(slopes, 1e-3, 2 / deviation[..., 0]))
    least = np.maximum(level + _WIDTHS * left * right, 0.05)
    linear = np.stack([least - _WIDTHS * left * right, left**2, right**2], -1)
    cost = ((design.mT @ linear[..., None] - target) ** 2).sum(axis=(2, 3))
    best = np.arange(len(cost)), cost.argmin(axis=1)
    root = np.sqrt(smiles.deviation)
    return np.column_stack(
        [
            least[best],
            left[best] * root,
            right[best] * root,
            _CENTRES[best[1]],
            np.log(_WIDTHS[best[1]]),
        ]
    )


@kernel
def _vols(
    day: tuple[Integers, Floats, Floats, Floats], x: Floats, wanted: Integers, out: Floats
) -> None:
    starts, strikes, deviations, times = day
    for j in wanted:
        unit, per_t, left, right = deviations[j], 1 / times[j], x[j, 1], x[j, 2]
        least, m, sigma = x[j, 0] * unit * unit, x[j, 3] * unit, math.exp(x[j, 4]) * unit
        for i in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            distance = strikes[i] - m
            radius = math.sqrt(distance * distance + sigma * sigma)
            below, above = left * (radius - distance), right * (radius + distance)
            vol = math.sqrt(
                (least + (left * below + right * above) / 2 - sigma * left * right) * per_t
            )
            per_both = 0.5 * per_t / (vol * radius)
            by_variance = per_both * radius
            out[0, i] = by_variance * unit * unit
            out[1, i] = by_variance * (below - sigma * right)
            out[2, i] = by_variance * (above - sigma * left)
            out[3, i] = per_both * unit * (left * below - right * above) / 2
            out[4, i] = (
                per_both * sigma * (sigma * (left**2 + right**2) / 2 - radius * left * right)
            )
            out[5, i] = vol
