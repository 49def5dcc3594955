"""American prices and implied vols, beside QuantLib's fast fixed-point scheme.

Only the peer's own calls are timed: its options and engines are built beforehand. Errors are
against QuantLib's high-precision scheme.
"""

from collections.abc import Callable

import numpy as np
import QuantLib as ql
from scipy.optimize import brentq

import volflow as vf
from harness import Comparison, best_time

TODAY = ql.Date(2, 1, 2024)
SPOT = 100.0
CONTRACTS = 2000
LEAST_TIME_VALUE = 0.005  # half a tick: under it a quote says nothing of the vol


def draw_contracts(seed: int) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Every one has a premium, since both sides price the others as Europeans."""
    random = np.random.default_rng(seed)
    t = random.integers(7, 731, CONTRACTS) / 365
    vol = random.uniform(0.1, 0.6, CONTRACTS)
    terms = {
        "strike": SPOT * np.exp(random.uniform(-1.5, 1.5, CONTRACTS) * vol * np.sqrt(t)),
        "t": t,
        "rate": random.uniform(0.005, 0.08, CONTRACTS),
        "dividend_yield": random.uniform(0.002, 0.06, CONTRACTS),
    }
    return random.choice([-1, 1], CONTRACTS), vol, terms


def peer_pricer(
    scheme: object, sign: int, strike: float, t: float, rate: float, dividend_yield: float
) -> Callable[[float], float]:
    basis, vol = ql.Actual365Fixed(), ql.SimpleQuote(0.2)
    curves = [ql.FlatForward(TODAY, level, basis) for level in (dividend_yield, rate)]
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(SPOT)),
        *map(ql.YieldTermStructureHandle, curves),
        ql.BlackVolTermStructureHandle(
            ql.BlackConstantVol(TODAY, ql.NullCalendar(), ql.QuoteHandle(vol), basis)
        ),
    )
    exercise = ql.AmericanExercise(TODAY, TODAY + round(365 * t))
    option = ql.VanillaOption(ql.PlainVanillaPayoff(int(sign), strike), exercise)
    option.setPricingEngine(ql.QdFpAmericanEngine(process, scheme))

    def price(level: float) -> float:
        vol.setValue(level)
        option.recalculate()
        return option.NPV()

    return price


def brent(pricer: Callable[[float], float], price: float) -> float:
    return brentq(lambda vol: pricer(vol) - price, 0.05, 1.0, xtol=1e-5)


def measure(seed: int) -> list[Comparison]:
    sign, vol, terms = draw_contracts(seed)
    rows = list(zip(sign, *terms.values(), strict=True))
    with ql.SavedSettings():
        ql.Settings.instance().evaluationDate = TODAY
        fast = [peer_pricer(ql.QdFpAmericanEngine.fastScheme(), *row) for row in rows]
        precise = (peer_pricer(ql.QdFpAmericanEngine.highPrecisionScheme(), *row) for row in rows)
        exact = np.array([price(level) for price, level in zip(precise, vol, strict=True)])
        floor = vf.american_price(sign, spot=SPOT, vol=0.05, **terms)
        (quoted,) = np.nonzero(exact - floor > LEAST_TIME_VALUE)
        quotes = {name: values[quoted] for name, values in terms.items()}

        our_prices = best_time(lambda: vf.american_price(sign, spot=SPOT, vol=vol, **terms))
        peer_prices = best_time(lambda: [price(v) for price, v in zip(fast, vol, strict=True)])
        our_vols = best_time(
            lambda: vf.american_implied_vol(sign[quoted], price=exact[quoted], spot=SPOT, **quotes)
        )
        peer_vols = best_time(lambda: [brent(fast[i], exact[i]) for i in quoted])

    def compare(
        work: str, peer_name: str, ours: tuple, peer: tuple, truth: np.ndarray, goal: float
    ) -> Comparison:
        errors = [f"{np.abs(result - truth).max():.0e} at most" for _, result in (ours, peer)]
        each = [seconds / len(truth) for seconds, _ in (ours, peer)]
        return Comparison(work, "option", each[0], peer_name, each[1], *errors, goal)

    return [
        compare("American price", "QuantLib QdFp, fast", our_prices, peer_prices, exact, 3),
        compare("American implied vol", "Brent over it", our_vols, peer_vols, vol[quoted], 5),
    ]
