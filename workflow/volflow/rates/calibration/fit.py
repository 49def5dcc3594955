"""Fitting a model's entry in the config to a curve and to at-the-money vols.

The search runs on quick approximate vols. Their gap to the model's true vols changes slowly with
the parameters, so it is measured a few times and held fixed in between.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from volflow.core.arrays import Floats
from volflow.rates.calibration.market import RatesMarket
from volflow.rates.calibration.quotes import Quotes
from volflow.rates.catalogue import Entry, build_model
from volflow.rates.models.model import tensor
from volflow.rates.models.trolle_schwartz import SLOWEST_DECAY

_STARTS, _CORRECTIONS = 4, 2
_PULL = 1e-5  # of each parameter to its start, in vol: it settles what the quotes leave open
_CURVE_TIMES = np.arange(0.25, 15.01, 0.25)  # at which Vasicek is fitted to the curve


class Calibration(NamedTuple):
    entry: dict[str, Any]
    quotes: pd.DataFrame
    """Each quote, with its market and model normal vols in basis points."""


class _Search(NamedTuple):
    """A vector of one scale, and the entry that it stands for."""

    start: Floats
    lower: Floats
    upper: Floats
    entry: Callable[[Floats], dict[str, Any]]


def calibrate(entry: Entry, market: RatesMarket, expiries: tuple[float, float]) -> Calibration:
    """With no vols, the model keeps its volatility and takes only the curve."""
    curve = {"times": market.times, "zero_rates": market.zero_rates}
    table = pd.DataFrame(columns=["instrument", "expiry", "tenor", "market_bp", "model_bp"])
    fitted = {**entry, "curve": curve}
    if entry["type"] == "vasicek":  # its vols are those of Hull-White, but for the curve
        fitted = {"type": "hull_white", "a": entry["a"], "sigma": entry["sigma"], "curve": curve}
    if market.swaption_vols is not None or market.cap_vols is not None:
        quotes = Quotes(market, expiries)
        search = _gaussian if fitted["type"] == "hull_white" else _trolle_schwartz
        fitted, vols = _fit(search(fitted), quotes)
        table = quotes.table.assign(market_bp=1e4 * quotes.market_vols, model_bp=1e4 * vols)
    if entry["type"] == "vasicek":
        fitted = _fit_level({**entry, "a": fitted["a"], "sigma": fitted["sigma"]}, fitted)
    return Calibration(fitted, table)


def _fit(search: _Search, quotes: Quotes) -> tuple[dict[str, Any], Floats]:
    centre = search.start.clip(search.lower, search.upper)

    def descend(start: Floats, target: Floats) -> tuple[float, Floats]:
        def residuals(x: Floats) -> Floats:
            misses = quotes.quick_vols(build_model(search.entry(x))) - target
            return 1e4 * np.append(misses, _PULL * (x - centre))

        bounds = search.lower, search.upper
        result = least_squares(
            residuals, start.clip(*bounds), bounds=bounds, ftol=1e-3, max_nfev=40
        )
        return result.cost, result.x

    jitters = np.random.default_rng(0).normal(0, 0.7, (_STARTS - 1, len(centre)))
    tries = [descend(start, quotes.market_vols) for start in (centre, *(centre + jitters))]
    _, x = min(tries, key=lambda found: found[0])
    for _ in range(_CORRECTIONS):
        model = build_model(search.entry(x))
        _, x = descend(x, quotes.market_vols * quotes.quick_vols(model) / quotes.model_vols(model))
    return search.entry(x), quotes.model_vols(build_model(search.entry(x)))


def _gaussian(entry: Entry) -> _Search:
    def fitted(x: Floats) -> dict[str, Any]:
        a, sigma = np.exp(x).tolist()
        return {**entry, "a": a, "sigma": sigma}

    start = np.log([entry["a"], entry["sigma"]])
    return _Search(start, np.log([1e-3, 1e-4]), np.log([3.0, 0.1]), fitted)


def _trolle_schwartz(entry: Entry) -> _Search:
    """At-the-money vols say next to nothing of sigma and rho.

    As in Trolle and Schwartz's own estimates, theta is one and sigma^2 is 2 kappa. Rho is kept.
    """
    factors, scale = len(entry["theta"]), np.sqrt(entry["theta"])

    def fitted(x: Floats) -> dict[str, Any]:
        rows = x.reshape(-1, factors)
        (alpha0, alpha1), (gamma, kappa, v0) = rows[:2] / 100, np.exp(rows[2:])
        values = {"alpha0": alpha0, "alpha1": alpha1, "gamma": gamma, "kappa": kappa, "v0": v0}
        values |= {"theta": np.ones(factors), "sigma": np.sqrt(2 * kappa)}
        return {**entry, **{name: value.tolist() for name, value in values.items()}}

    alphas = 100 * scale * [entry["alpha0"], entry["alpha1"]]
    start = np.append(alphas, np.log([entry["gamma"], entry["kappa"], np.ones(factors)]))
    lower = np.repeat([-10, -10, *np.log([2 * SLOWEST_DECAY, 0.02, 0.1])], factors)
    upper = np.repeat([10, 10, *np.log([4.0, 3.0, 10.0])], factors)
    return _Search(start, lower, upper, fitted)


def _fit_level(vasicek: Entry, on_curve: Entry) -> dict[str, Any]:
    """Vasicek's zero rates are linear in r0 and b."""

    def zero_rates(entry: Entry) -> Floats:
        model = build_model(entry)
        prices = model.bond_prices(0.0, model.today(), tensor(_CURVE_TIMES))[0]
        return np.asarray(-prices.log().numpy() / _CURVE_TIMES)

    base, *units = (zero_rates({**vasicek, "r0": r, "b": b}) for r, b in ((0, 0), (1, 0), (0, 1)))
    r0, b = np.linalg.lstsq((units - base).T, zero_rates(on_curve) - base)[0].tolist()
    return {**vasicek, "r0": r0, "b": b}
