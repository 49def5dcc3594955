"""A day's SVI and a day's arbitrage-free surface, beside SVI by SciPy's least squares."""

import numpy as np
from scipy.optimize import least_squares

from harness import Comparison, best_time
from volflow import Heston, black_price, fit_surface, heston_price, implied_vol
from volflow.core.arrays import Floats
from volflow.surface.smiles import Smiles
from volflow.surface.svi import Svi, fit_svi

_FORWARD, _TICK = 3000.0, 0.05
_PEER = "SVI by scipy's least_squares"


def measure(seed: int) -> list[Comparison]:
    day = _simulated_day(np.random.default_rng(seed))
    smiles = Smiles.of(**day)

    def error(vols: Floats) -> str:
        rmse = 100 * np.sqrt(np.mean((vols - smiles.iv) ** 2))
        return f"{smiles.inside(vols).mean():.1%} inside, RMSE {rmse:.2f} points"

    def svi_error(svi: Svi) -> str:
        return error(Svi(*(field[smiles.expiry] for field in svi)).vol(smiles.k))

    peer_time, peer = best_time(lambda: _scipy_svi(Smiles.of(**day)))
    svi_time, svi = best_time(lambda: fit_svi(Smiles.of(**day)))
    surface_time, fit = best_time(lambda: fit_surface(**day))
    unit = f"simulated day of {smiles.k.size:,} quotes"
    rows = (
        ("SVI", svi_time, svi_error(svi), 20),
        ("arbitrage-free surface", surface_time, error(fit.iv[smiles.rows]), 3),
    )
    return [
        Comparison(work, unit, seconds, _PEER, peer_time, own_error, svi_error(peer), goal)
        for work, seconds, own_error, goal in rows
    ]


def _simulated_day(rng: np.random.Generator) -> dict[str, Floats]:
    """The size of an SPX day: a calm Heston model mixed with a rare stormy one, on a price grid."""
    t = np.repeat(np.geomspace(2, 900, 38) / 365, 170)
    strike = _FORWARD * np.exp(0.15 * np.sqrt(t) * np.sinh(rng.uniform(-2.8, 1.5, t.size)))
    terms = {
        "kind": np.where(strike < _FORWARD, -1, 1),
        "forward": _FORWARD,
        "strike": strike,
        "t": t,
    }
    calm = Heston(*rng.uniform([0.01, 1.5, 0.025, 0.5, -0.8], [0.03, 4.0, 0.04, 0.9, -0.6]))
    stormy = Heston(*rng.uniform([0.2, 2.0, 0.1, 2.0, -0.9], [0.4, 5.0, 0.2, 3.0, -0.8]))
    price = 0.97 * heston_price(calm, **terms) + 0.03 * heston_price(stormy, **terms)
    half_spread = black_price(vol=implied_vol(price=price, **terms) + 7e-4, **terms) - price
    bid = _TICK * np.floor((price - half_spread) / _TICK)
    ask = _TICK * np.ceil((price + half_spread) / _TICK)
    vols = {"iv_bid": implied_vol(price=bid, **terms), "iv_ask": implied_vol(price=ask, **terms)}
    return {"forward": np.full(t.size, _FORWARD), "strike": strike, "t": t, **vols}


def _scipy_svi(smiles: Smiles) -> Svi:
    """Our objective and tolerance, with an analytic Jacobian and a start scaled to each expiry.

    It is cut off at 40 evaluations, after which it only creeps along SVI's flat valley.
    """
    fits = []
    for part, t, deviation in zip(smiles.parts, smiles.t, smiles.deviation, strict=True):
        result = least_squares(
            _residuals,
            [0.5 * deviation**2, 0.5 * deviation, -0.5, 0.0, deviation],
            _jacobian,
            bounds=([-1, 0, -1, -2, 1e-4], [1, 2, 1, 2, 3]),
            x_scale="jac",
            ftol=1e-6,
            max_nfev=40,
            args=(t, smiles.k[part], smiles.iv[part], smiles.half_spread[part]),
        )
        fits.append(result.x)
    return Svi(smiles.t, *np.transpose(fits))


def _residuals(x: Floats, t: float, k: Floats, iv: Floats, half_spread: Floats) -> Floats:
    return (np.sqrt(np.maximum(Svi(t, *x).total_variance(k), 1e-12) / t) - iv) / half_spread


def _jacobian(x: Floats, t: float, k: Floats, _: Floats, half_spread: Floats) -> Floats:
    a, b, rho, m, sigma = x
    distance = k - m
    radius = np.sqrt(distance**2 + sigma**2)
    wing = rho * distance + radius
    slopes = [
        np.ones_like(k),
        wing,
        b * distance,
        -b * (rho + distance / radius),
        b * sigma / radius,
    ]
    return np.transpose(slopes / (2 * np.sqrt(np.maximum(a + b * wing, 1e-12) * t) * half_spread))
