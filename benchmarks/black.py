"""Black prices, Greeks and implied vols, on one chain and on a million rows."""

from collections.abc import Callable, Iterator

import lbriv
import mpmath
import numpy as np
from pyvolr import black76
from scipy.special import ndtr

import volflow as vf
from harness import Comparison, best_time

_CHECKED = 300
_SIZES = {"a chain of 5,000": 5_000, "a million": 1_000_000}


def measure(seed: int) -> list[Comparison]:
    rng = np.random.default_rng(seed)
    return [row for name, size in _SIZES.items() for row in _rows(name, size, rng)]


def _rows(name: str, size: int, rng: np.random.Generator) -> Iterator[Comparison]:
    """Out-of-the-money calls, undiscounted, which every peer takes with no conversion."""
    t, vol = np.exp(rng.uniform(np.log(1 / 365), np.log(5), size)), rng.uniform(0.05, 1, size)
    strike = 100 * np.exp(1.5 * np.abs(rng.normal(size=size)) * vol * np.sqrt(t))
    terms = {"forward": 100.0, "strike": strike, "t": t}
    price = vf.black_price("call", vol=vol, **terms)
    price[:_CHECKED] = [_exact(*row) for row in zip(strike[:_CHECKED], t, vol, strict=False)]

    def compare(
        work: str, truth: np.ndarray, goal: float, **ways: Callable[[], np.ndarray]
    ) -> Comparison:
        timed = {way: best_time(function) for way, function in ways.items()}
        errors = {
            way: f"{np.abs(values / truth - 1)[:_CHECKED].max():.0e} relative"
            for way, (_, values) in timed.items()
        }
        ours, _ = timed.pop("ours")
        peer = min(timed, key=lambda way: timed[way][0])
        return Comparison(
            f"{work}, {name}",
            "option",
            ours / size,
            peer,
            timed[peer][0] / size,
            errors["ours"],
            errors[peer],
            goal,
        )

    def pyvolr_greeks() -> np.ndarray:
        black76.greeks("c", 100.0, strike, t, 0.0, vol)
        return black76.price("c", 100.0, strike, t, 0.0, vol)

    yield compare(
        "Black price with Greeks",
        price,
        3,
        ours=lambda: vf.black_greeks("call", vol=vol, **terms).price,
        pyvolr=pyvolr_greeks,
        NumPy=lambda: _numpy_greeks(100.0, strike, t, 0.0, vol)[0],
    )
    yield compare(
        "implied vol",
        vol,
        4,
        ours=lambda: vf.implied_vol("call", price=price, **terms),
        lbriv=lambda: lbriv.vectorized_implied_vol_strikes(price, 100.0, strike, q=1) / np.sqrt(t),
        pyvolr=lambda: black76.implied_vol(price, "c", 100.0, strike, t, 0.0),
    )


def _exact(strike: float, t: float, vol: float) -> float:
    with mpmath.workdps(50):
        total = mpmath.mpf(vol) * mpmath.sqrt(t)
        d1 = mpmath.log(100 / mpmath.mpf(strike)) / total + total / 2
        return float(100 * mpmath.ncdf(d1) - strike * mpmath.ncdf(d1 - total))


def _numpy_greeks(
    forward: float, strike: np.ndarray, t: np.ndarray, rate: float, vol: np.ndarray
) -> tuple[np.ndarray, ...]:
    root, discount = np.sqrt(t), np.exp(-rate * t)
    total = vol * root
    d1 = np.log(forward / strike) / total + 0.5 * total
    delta, density = discount * ndtr(d1), discount * np.exp(-0.5 * d1 * d1) / np.sqrt(2 * np.pi)
    price, vega = forward * delta - discount * strike * ndtr(d1 - total), forward * density * root
    return (
        price,
        delta,
        density / (forward * total),
        vega,
        rate * price - 0.5 * vega * vol / t,
        -t * price,
    )
