"""QuantLib's prices on plain numbers, as an independent check. Its global date stays in here."""

import math
from typing import Literal

import QuantLib as ql

Engine = Literal["analytic", "tree", "monte_carlo"]


def quantlib_vanilla(
    kind: str,
    *,
    spot: float,
    strike: float,
    t: float,
    vol: float,
    rate: float,
    dividend_yield: float = 0.0,
    exercise: str = "european",
    engine: Engine = "analytic",
    size: int = 1000,
    seed: int = 1,
) -> float:
    """`size` is the tree's steps or the number of paths. Only the tree can be American.

    QuantLib counts whole days, so the option is restated on a clock where it lives one year.
    """
    today, basis = ql.Date(1, 1, 2001), ql.Actual365Fixed()
    with ql.SavedSettings():
        ql.Settings.instance().evaluationDate = today
        curves = [ql.FlatForward(today, level * t, basis) for level in (dividend_yield, rate)]
        total_vol = ql.BlackConstantVol(today, ql.NullCalendar(), vol * math.sqrt(t), basis)
        process = ql.BlackScholesMertonProcess(
            ql.QuoteHandle(ql.SimpleQuote(spot)),
            *map(ql.YieldTermStructureHandle, curves),
            ql.BlackVolTermStructureHandle(total_vol),
        )
        payoff = ql.PlainVanillaPayoff(ql.Option.Call if kind == "call" else ql.Option.Put, strike)
        early, expiry = exercise == "american", today + 365
        dates = ql.AmericanExercise(today, expiry) if early else ql.EuropeanExercise(expiry)
        option = ql.VanillaOption(payoff, dates)
        option.setPricingEngine(_vanilla_engine(process, engine, size, seed))
        return float(option.NPV())


def _vanilla_engine(
    process: ql.StochasticProcess, engine: Engine, size: int, seed: int
) -> ql.PricingEngine:
    if engine == "tree":
        return ql.BinomialVanillaEngine(process, "crr", size)
    if engine == "monte_carlo":
        return ql.MCEuropeanEngine(
            process, "pseudorandom", timeSteps=1, requiredSamples=size, seed=seed
        )
    return ql.AnalyticEuropeanEngine(process)
