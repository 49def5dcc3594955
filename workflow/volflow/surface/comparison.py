"""Our surface, SVI, SABR and Heston on the same quotes of the same days."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats, Integers
from volflow.core.errors import InputError
from volflow.pricing.heston_vanilla import heston_price
from volflow.pricing.implied_vol import implied_vol
from volflow.surface.days import Day
from volflow.surface.heston_calibration import calibrate_heston
from volflow.surface.models import MODELS, FitSettings, Fitted, score_expiries
from volflow.surface.smiles import Smiles

Fit = Callable[[Smiles, FitSettings], Fitted]

_HESTON_DEVIATIONS, _HESTON_DAYS = 1.7, (7, 730)
_COLUMNS = [
    "date", "model", "n_quotes", "inside", "rmse", "held_out_inside", "held_out_rmse",
    "butterfly_share", "calendar_share", "seconds",
]  # fmt: skip


def compare_models(days: Iterable[Day], settings: FitSettings) -> pd.DataFrame:
    """A row for each day and model. Held-out scores come from a fit to every other strike."""
    rows = []
    for day in days:
        for name, fit in (MODELS | {"heston": _heston}).items():
            try:
                rows.append({"date": day.date, "model": name, **_scores(day.smiles, fit, settings)})
            except InputError:  # too few quotes for Heston's five parameters
                continue
    return pd.DataFrame(rows, columns=_COLUMNS)


def _scores(smiles: Smiles, fit: Fit, settings: FitSettings) -> dict[str, Any]:
    t = smiles.t[smiles.expiry]
    held_out = (np.arange(t.size) - smiles.starts[smiles.expiry]) % 2 == 1
    # This fit comes first, so that the timed one loads no machine code.
    predicted = fit(smiles.subset(~held_out), settings).vols(smiles.k, t)
    start = time.process_time()
    model = fit(smiles, settings)
    seconds = time.process_time() - start
    vols = model.vols(smiles.k, t)
    by_expiry = score_expiries(smiles, model, vols)
    return {
        "n_quotes": t.size,
        "inside": smiles.inside(vols).mean(),
        "rmse": _rmse(vols - smiles.iv),
        "held_out_inside": pd.Series(smiles.inside(predicted)[held_out]).mean(),
        "held_out_rmse": _rmse((predicted - smiles.iv)[held_out]),
        "butterfly_share": np.mean(by_expiry["butterfly"] > 0),
        "calendar_share": np.mean(by_expiry["calendar"] > 0),
        "seconds": seconds,
    }


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(pd.Series(errors**2).mean()))


def _heston(smiles: Smiles, _: FitSettings) -> Fitted:
    """Fitted to the heart of the surface, where five parameters can follow it."""
    t = smiles.t[smiles.expiry]
    near = np.abs(smiles.k) <= _HESTON_DEVIATIONS * smiles.iv * np.sqrt(t)
    heart = near & (_HESTON_DAYS[0] <= 365 * t) & (365 * t <= _HESTON_DAYS[1])
    fit = calibrate_heston(forward=1, strike=np.exp(smiles.k), t=t, iv=smiles.iv, weight=heart)

    def contract(k: Floats, t: Floats) -> dict[str, Any]:
        return {"kind": np.where(k < 0, -1, 1), "forward": 1, "strike": np.exp(k), "t": t}

    def vols(k: Floats, t: Floats) -> Floats:
        terms = contract(k, t)
        return np.asarray(implied_vol(price=heston_price(fit.model, **terms), **terms))

    def prices(expiry: Integers, k: Floats) -> Floats:
        return np.asarray(heston_price(fit.model, **contract(k, smiles.t[expiry])))

    return Fitted(fit.model, vols, prices)
