import numpy as np
import pytest

from volflow import InputError, tree_price

TERMS = {"spot": 100, "strike": 105, "t": 1.5, "vol": 0.3, "rate": 0.04, "dividend_yield": 0.07}


def plain_tree(sign, american, steps, spot, strike, t, vol, rate, dividend_yield):
    up = np.exp(vol * np.sqrt(t / steps))
    p = (np.exp((rate - dividend_yield) * t / steps) - 1 / up) / (up - 1 / up)
    values = np.maximum(sign * (spot * up ** np.arange(-steps, steps + 1, 2.0) - strike), 0)
    for level in range(steps - 1, -1, -1):
        values = np.exp(-rate * t / steps) * (p * values[1:] + (1 - p) * values[:-1])
        if american:
            values = np.maximum(
                values, sign * (spot * up ** np.arange(-level, level + 1, 2.0) - strike)
            )
    return values[0]


@pytest.mark.parametrize("steps", [1, 2, 51, 1000])
@pytest.mark.parametrize("exercise", ["european", "american"])
@pytest.mark.parametrize("change", [{}, {"rate": 0.15, "vol": 0.12}, {"vol": 2.5, "rate": -0.02}])
def test_is_the_plain_tree(steps, exercise, change):
    terms = TERMS | change
    expected = [plain_tree(sign, exercise == "american", steps, **terms) for sign in (1, -1)]
    prices = tree_price(["call", "put"], **terms, exercise=exercise, steps=steps)
    assert prices == pytest.approx(expected, abs=1e-9)


def test_american_put_of_andersen_lake_and_offengenden():
    terms = {"spot": 100, "strike": 100, "t": 1, "vol": 0.25, "rate": 0.05, "dividend_yield": 0.05}
    price = tree_price("put", **terms, exercise="american", steps=20_000)
    assert price == pytest.approx(9.5694453, abs=2e-4)


def test_expired_and_missing_rows():
    prices = tree_price("put", **TERMS | {"t": [0, np.nan]})
    np.testing.assert_array_equal(prices, [5, np.nan])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vol": 1e-4}, "too low for a tree"),
        ({"steps": 0}, "steps must be"),
        ({"spot": -1}, "spot must be"),
        ({"exercise": "bermudan"}, "exercise must be"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(InputError, match=message):
        tree_price("call", **TERMS | change)
