"""Quotes around surfaces whose vols are known, and an independent check for arbitrage."""

import numpy as np
import pandas as pd

from volflow import Heston, black_price, heston_price, implied_vol

MODEL = Heston(v0=0.03, kappa=2.0, theta=0.05, xi=0.7, rho=-0.7)
DAYS = (7, 14, 30, 60, 120, 365)
RATE = 0.03


def forward_at(t):
    return 100 * np.exp(RATE * t)


def heston_vols(strike, t, model=MODEL):
    terms = {"forward": forward_at(t), "strike": strike, "t": t}
    kind = np.where(strike < terms["forward"], -1, 1)
    return implied_vol(kind, price=heston_price(model, kind, **terms), **terms)


def quotes(vols=heston_vols, days=DAYS, half_spread=0.001, count=41):
    """Arguments for `fit_surface`. The true vol lies anywhere in the inner part of each spread."""
    t = np.repeat(np.array(days) / 365, count)
    strike = forward_at(t) * np.exp(
        0.17 * np.sqrt(t) * np.tile(np.linspace(-3.5, 2, count), len(days))
    )
    mid = vols(strike, t) + half_spread * np.random.default_rng(1).uniform(-0.7, 0.7, t.size)
    band = {"iv_bid": mid - half_spread, "iv_ask": mid + half_spread}
    return {"forward": forward_at(t), "strike": strike, "t": t, **band}


def vol_table(date="2024-03-04", **how):
    """The same as rows of implied_vols/, with a call and a put at each strike."""
    table = pd.DataFrame(quotes(**how)).merge(pd.Series(["call", "put"], name="kind"), how="cross")
    table = table.assign(
        iv=(table["iv_bid"] + table["iv_ask"]) / 2, discount=np.exp(-RATE * table["t"])
    )
    terms = {name: table[name] for name in ("kind", "forward", "strike", "t", "discount")}
    bid, price, ask = (black_price(vol=table[name], **terms) for name in ("iv_bid", "iv", "iv_ask"))
    date = pd.Timestamp(date).as_unit("s")
    expiry = date + pd.to_timedelta((365 * table["t"]).round(), "D")
    labels = {"root": "XYZ", "exercise": "european", "iv_status": "ok", "spot": 100.0}
    blank = dict.fromkeys(["last", "volume", "vendor_iv"], np.nan)
    prices = {"bid": bid, "ask": ask, "price": price, "european_price": price}
    return table.assign(date=date, expiry=expiry, **labels, **blank, **prices)


def assert_no_arbitrage(surface, times, points=600):
    """From the surface's vols alone, out to strikes of 2% and 500% of the forward."""
    ratio = np.exp(0.02 * np.sinh(np.linspace(-6, 5.1, points)))
    t = np.sort(times)[:, None]
    vols = surface.vol(strike=ratio * surface.forward(t), t=t)
    calls = black_price("call", forward=1, strike=ratio, t=t, vol=vols)
    slopes = np.diff(calls) / np.diff(ratio)
    assert np.diff(slopes).min() > -1e-9
    assert slopes.min() > -1 - 1e-9
    assert slopes.max() < 1e-12
    assert np.diff(calls, axis=0).min() > -1e-13
