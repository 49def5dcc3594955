"""The smile models behind one face, so that they are scored and checked by the same code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.surface.arbitrage import Prices, find_arbitrage
from volflow.surface.sabr import Sabr, fit_sabr
from volflow.surface.smiles import Smiles, black_prices
from volflow.surface.surface_fit import fit_smiles
from volflow.surface.svi import Svi, fit_svi


@dataclass(frozen=True)
class FitSettings:
    smoothing: float = 1.0
    sabr_beta: float = 1.0
    trades: bool = False
    """Whether prices are last trades, which have no spread."""


class Fitted(NamedTuple):
    parameters: Any
    vols: Callable[[Floats, Floats], Floats]
    """At (k, t). A model of single expiries gives NaN at any other time."""
    prices: Prices


def surface(smiles: Smiles, settings: FitSettings) -> Fitted:
    fit = fit_smiles(smiles, settings.smoothing)
    return Fitted(fit, fit.vol_at, lambda expiry, k: fit.otm_price_at(k, smiles.t[expiry]))


def svi(smiles: Smiles, _: FitSettings) -> Fitted:
    return _by_expiry(fit_svi(smiles))


def sabr(smiles: Smiles, settings: FitSettings) -> Fitted:
    return _by_expiry(fit_sabr(smiles, settings.sabr_beta))


MODELS = {"surface": surface, "svi": svi, "sabr": sabr}


def score_expiries(smiles: Smiles, model: Fitted, vols: Floats) -> dict[str, Floats | Integers]:
    """`vols` are the model's at the quotes. A quote without one is a miss, but adds no error."""
    fitted = ~np.isnan(vols)
    squares = np.bincount(smiles.expiry, np.where(fitted, vols - smiles.iv, 0) ** 2)
    n_fitted = np.bincount(smiles.expiry, fitted)
    return {
        "t": smiles.t,
        "n_quotes": np.diff(smiles.starts),
        "n_inside": np.bincount(smiles.expiry, smiles.inside(vols)).astype(np.int64),
        "rmse": np.sqrt(squares / np.where(n_fitted > 0, n_fitted, np.nan)),
        **find_arbitrage(smiles, model.prices)._asdict(),
    }


def _by_expiry(model: Svi | Sabr) -> Fitted:
    def at_expiry(expiry: Integers, k: Floats) -> Floats:
        return np.asarray(type(model)(*(field[expiry] for field in model)).vol(k))

    def vols(k: Floats, t: Floats) -> Floats:
        expiry = np.searchsorted(model.t[:-1], t)
        return np.where(model.t[expiry] == t, at_expiry(expiry, k), np.nan)

    return Fitted(model, vols, lambda j, k: black_prices(k, model.t[j], at_expiry(j, k)))
