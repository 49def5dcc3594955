import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

from market.synthetic import read, reasons, vols_of
from volflow import implied_vol
from volflow.core.seeds import generator
from volflow.market.sample.chains import simulate_chains
from volflow.market.sample.dynamics import simulate_states

DAYS, SEED = 12, 5
STATES = list(simulate_states(DAYS, generator(SEED, "sample", "market")))


@pytest.mark.parametrize("strike", [3200.0, 4000.0, 4400.0])
def test_prices_are_those_of_the_bates_model(strike):
    state, today, one = STATES[-1], ql.Date(2, 1, 2024), np.ones(1)
    rates = [-np.log(state.discount(one)[0]), state.dividend_yield]
    curves = [ql.FlatForward(today, rate, ql.Actual365Fixed()) for rate in rates]
    process = ql.BatesProcess(
        *map(ql.YieldTermStructureHandle, curves),
        ql.QuoteHandle(ql.SimpleQuote(state.spot)),
        *state.heston.parameters,
        state.jump_rate,
        state.jump,
        1e-8,
    )
    option = ql.VanillaOption(
        ql.PlainVanillaPayoff(ql.Option.Put, strike), ql.EuropeanExercise(today + 365)
    )
    option.setPricingEngine(ql.BatesEngine(ql.BatesModel(process), 1e-10, 100_000))
    with ql.SavedSettings():
        ql.Settings.instance().evaluationDate = today
        assert state.put_prices(strike * one, one)[0] == pytest.approx(option.NPV(), abs=1e-5)


def test_the_sample_depends_on_its_seed_alone():
    pd.testing.assert_frame_equal(simulate_chains(2, SEED), simulate_chains(2, SEED))
    assert not simulate_chains(2, SEED).equals(simulate_chains(2, SEED + 1))


def test_the_market_stages_see_through_its_junk(tmp_path):
    raw = simulate_chains(DAYS, SEED)
    quotes = read(tmp_path, raw)
    assert len(quotes) == len(raw)
    junk = {"expired", "no_bid", "crossed", "duplicate", "non_standard", "holiday_copy"}
    assert reasons(quotes).keys() == {"kept", *junk}

    for state, (_, vols) in zip(STATES, vols_of(quotes).groupby("date"), strict=True):
        t, strike = vols["t"].to_numpy(), vols["strike"].to_numpy()
        terms = {"forward": state.forward(t), "discount": state.discount(t)}
        np.testing.assert_allclose(vols["forward"], terms["forward"], rtol=1e-4)
        np.testing.assert_allclose(vols["discount"], terms["discount"], rtol=1e-3)
        true = implied_vol("put", price=state.put_prices(strike, t), strike=strike, t=t, **terms)
        assert (vols["iv"] - true).abs().median() < 5e-4
