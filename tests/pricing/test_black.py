import mpmath
import numba
import numpy as np
import pandas as pd
import pytest

import volflow as vf


def forward_terms(table):
    forward, discount = (
        table.S * np.exp((table.r - table.q) * table["T"]),
        np.exp(-table.r * table["T"]),
    )
    return {"forward": forward, "strike": table.K, "t": table["T"], "discount": discount}


def test_haug_prices(reference):
    table = reference("bs_european_haug")
    prices = vf.black_price(table.type, vol=table.vol, **forward_terms(table))
    assert (abs(prices - table.price) <= table.tol).all()


def test_haug_greeks(reference):
    table = reference("bs_greeks_haug")
    greeks = vf.black_greeks(table.type, vol=table.vol, spot=table.S, **forward_terms(table))
    values = greeks._asdict() | {
        "elasticity": greeks.delta * table.S / greeks.price,
        "thetaPerDay": greeks.theta / 365,
        "dividendRho": greeks.dividend_rho,
    }
    for row in table.itertuples():
        assert values[row.greek][row.Index] == pytest.approx(row.value, abs=row.tol)


@pytest.mark.parametrize("kind", ["call", "put"])
def test_greeks_match_bumps(kind):
    base = {"spot": 100.0, "vol": 0.3, "t": 0.7, "rate": 0.04, "q": 0.015}

    def greeks(**bumps):
        spot, vol, t, rate, q = (value + bumps.get(name, 0) for name, value in base.items())
        forward, discount = spot * np.exp((rate - q) * t), np.exp(-rate * t)
        return vf.black_greeks(
            kind, forward=forward, strike=[70, 100, 140], t=t, vol=vol, discount=discount, spot=spot
        )

    def slope(name, of="price"):
        return (getattr(greeks(**{name: 1e-5}), of) - getattr(greeks(**{name: -1e-5}), of)) / 2e-5

    bumped = [
        slope("spot"),
        slope("spot", "delta"),
        slope("vol"),
        -slope("t"),
        slope("rate"),
        slope("q"),
    ]
    np.testing.assert_allclose(greeks()[1:], bumped, rtol=1e-6)


@pytest.fixture(scope="module")
def exact_quotes():
    """Out-of-the-money calls from total vols of 1e-5 to 6, and out to 30 standard deviations."""
    rng = np.random.default_rng(1)
    total_vol = np.exp(rng.uniform(np.log(1e-5), np.log(6), 1500))
    strike = np.exp(np.minimum(total_vol * np.exp(rng.uniform(-12, 3.4, 1500)), 30))
    with mpmath.workdps(60):
        prices = [
            float(
                mpmath.ncdf(s / 2 - mpmath.log(k) / s) - k * mpmath.ncdf(-s / 2 - mpmath.log(k) / s)
            )
            for k, s in zip(map(mpmath.mpf, strike), map(mpmath.mpf, total_vol), strict=True)
        ]
    return strike, total_vol, np.array(prices)


def test_prices_keep_their_digits_in_the_wings(exact_quotes):
    strike, vol, price = exact_quotes
    np.testing.assert_allclose(
        vf.black_price(1, forward=1, strike=strike, t=1, vol=vol), price, rtol=1e-12
    )


def test_implied_vol_is_exact(exact_quotes):
    strike, vol, price = exact_quotes
    calls = vf.implied_vol("call", price=price, forward=1, strike=strike, t=1)
    puts = vf.implied_vol("put", price=price / 2, forward=strike, strike=1, t=4, discount=0.5)
    np.testing.assert_allclose([calls, 2 * puts], [vol, vol], rtol=3e-14)


def test_in_the_money_vols_are_as_good_as_the_price_allows():
    rng = np.random.default_rng(2)
    kind, vol, t = (
        rng.choice([-1, 1], 50_000),
        rng.uniform(0.01, 3, 50_000),
        rng.uniform(0.001, 15, 50_000),
    )
    terms = {
        "forward": 100,
        "strike": 100 * np.exp(rng.normal(size=50_000)),
        "t": t,
        "discount": 0.9,
    }
    greeks = vf.black_greeks(kind, vol=vol, **terms)
    determined = greeks.vega * 1e-13 > np.spacing(greeks.price) + 1e-308
    errors = vf.implied_vol(kind, price=greeks.price, **terms) - vol
    assert determined.mean() > 0.8
    assert np.abs(errors[determined]).max() < 1e-12


def test_each_failure_has_its_reason():
    result = vf.solve_implied_vol(
        "call",
        price=[12, np.nan, 12, 12, 9, 100, 10],
        forward=[100, 100, -1, 100, 100, 100, 100],
        strike=90,
        t=[1, 1, 1, 0, 1, 1, 1],
    )
    assert list(result.status) == [
        "ok",
        "no_quote",
        "bad_input",
        "expired",
        "below_floor",
        "above_cap",
        "no_vega",
    ]
    assert list(np.isnan(result.vol)) == [False, *[True] * 6]


def test_a_european_put_may_be_worth_less_than_strike_minus_spot():
    vol = vf.implied_vol(
        "put", price=25.299418, forward=100 * np.exp(0.05), strike=130, t=1, discount=np.exp(-0.05)
    )
    assert vol == pytest.approx(0.2, abs=1e-7)


def test_arguments_broadcast():
    kinds = pd.Series(["call", " Put"])
    prices = vf.black_price(kinds, forward=np.array([[90], [100], [110]]), strike=100, t=0, vol=0.2)
    np.testing.assert_allclose(prices, [[0, 10], [0, 0], [10, 0]], atol=1e-100)
    assert isinstance(vf.black_price(-1, forward=100, strike=100, t=1, vol=0.2), float)
    assert vf.implied_vol("call", price=[], forward=100, strike=100, t=1).shape == (0,)


@pytest.mark.parametrize("name", ["forward", "strike", "t", "vol", "discount"])
def test_a_missing_input_gives_nan_and_a_bad_one_an_error(name):
    terms = {"forward": 100, "strike": 90, "t": 1, "vol": 0.2, "discount": 1}
    assert np.isnan(vf.black_price("call", **terms | {name: np.nan}))
    assert np.isnan(vf.black_greeks("call", **terms | {name: np.nan}).delta)
    with pytest.raises(vf.InputError, match=f"{name} must be .*not -2"):
        vf.black_price("call", **terms | {name: [1, -2]})


@pytest.mark.parametrize("kind", ["straddle", 0, ["call", None]])
def test_an_unknown_kind_is_refused(kind):
    with pytest.raises(vf.InputError, match="kind must be"):
        vf.black_price(kind, forward=100, strike=100, t=1, vol=0.2)


def test_threads_do_not_change_a_result():
    terms = {"price": np.linspace(0.01, 99, 100_001), "forward": 100, "strike": 103, "t": 1}
    threaded, before = vf.implied_vol("call", **terms), numba.get_num_threads()
    numba.set_num_threads(1)
    alone = vf.implied_vol("call", **terms)
    numba.set_num_threads(before)
    np.testing.assert_array_equal(threaded, alone)
