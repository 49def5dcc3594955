"""Learning and hedging on the default config's own cases, and the manual's new product."""

import re

import numpy as np
import pytest

from volflow.app.config.settings import load_settings
from volflow.app.layout import ROOT
from volflow.core.errors import InputError
from volflow.rates.pricing.engine import Engine
from volflow.rates.studies.case import Case
from volflow.rates.studies.hedging import Hedge, hedge_errors
from volflow.rates.studies.learners import Training, learn
from volflow.rates.studies.pricer_file import load_pricer, save_pricer
from volflow.rates.studies.samples import Samples
from volflow.rates.studies.scoring import score_learners
from volflow.rates.studies.summaries import mean_scores, summarise_hedge


def scores(rates, name, learners, seeds=1, pairs=64):
    entry = rates.cases[name]
    case = Case.of(rates.resolve(entry, "states"), seed=7)
    samples, training = case.samples([entry.samples], seeds), Training(network_steps=300)
    found = score_learners(samples, case.test(pairs), learners, training)
    return mean_scores(found.by_seed).set_index("learner")


@pytest.mark.parametrize(
    ("name", "seeds", "price_rmse", "delta_mae"),
    [
        ("vasicek_payer", 10, 35, 0.0018),
        ("vasicek_bermudan", 3, 100, 0.01),
        ("vasicek_barrier", 1, 75, 0.03),
        ("trolle_schwartz_payer", 2, 1000, 0.03),
    ],
)
def test_cases_reach_their_targets(rates, name, seeds, price_rmse, delta_mae):
    found = scores(rates, name, ["differential_regression"], seeds, pairs=256).iloc[0]
    assert found["price_rmse"] <= price_rmse
    assert found["delta_mae"] <= delta_mae


def test_a_network_learns_delta_better_from_gradients(rates):
    found = scores(rates, "vasicek_caplet", ["network", "differential_network"])["delta_mae"]
    assert found["differential_network"] < min(found["network"], 0.01)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("learner", ["regression", "differential_regression", "network"])
def test_a_saved_pricer_is_whole(tmp_path, learner, width):
    inputs = np.random.default_rng(0).normal(size=(128, width))
    samples = Samples(inputs, np.exp(inputs.sum(1)), np.exp(inputs.sum(1))[:, None] + 0 * inputs)
    pricer = learn(learner, samples, Training(network_steps=10))
    save_pricer(pricer, tmp_path / "pricer.safetensors")
    loaded = load_pricer(tmp_path / "pricer.safetensors")
    np.testing.assert_array_equal(np.column_stack(loaded(inputs)), np.column_stack(pricer(inputs)))


def hedged(model, product, rebalances, samples=1024, paths=1024):
    hedge = Hedge(rebalances, paths, samples, "differential_regression", Training())
    table = summarise_hedge(hedge_errors(Engine(model), product, hedge))
    assert (table["mean"].abs() < 6 * table["sd"] / np.sqrt(paths)).all()
    return table.set_index(["greeks", "rebalances"])


def test_learned_hedge_of_a_payer_is_as_good_as_the_exact_one(model, product):
    table = hedged(model("vasicek"), product("payer"), [10, 25, 50, 100])
    assert table["sd"]["learned", 100] < 1.1 * table["sd"]["exact", 100]
    assert table["slope"]["learned", 100] == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize(("name", "terms"), [("bermudan", {}), ("barrier", {"observations": 5})])
def test_hedges_of_exotics_improve_with_rebalancing(model, product, name, terms):
    deviations = hedged(model("vasicek"), product(name, **terms), [2, 30])["sd"]
    assert deviations["learned", 30] < 1.1 * deviations["exact", 30]
    assert deviations["learned", 30] < 0.7 * deviations["learned", 2]


def test_hedging_vega_removes_what_delta_cannot(model, product):
    table = hedged(model("trolle_schwartz"), product("caplet_7"), [10], samples=2048, paths=256)
    assert table["sd"]["learned", 10] < 0.6 * table["sd"]["learned_delta_only", 10]


def test_the_manuals_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/rates.md").read_text(), re.S):
        exec(example, names)
    engine, steep = names["engine"], names["steepener"]
    # With a strike so low that it always pays, it is worth its forward, whatever the volatility.
    sure = type(steep)(steep.short, steep.long, strike=-0.5)
    lower = type(steep)(steep.short, steep.long, strike=-0.6)
    discount = float(names["zero_bond"](1.0).value(engine.model))
    assert engine.price(lower, 1024).price - engine.price(sure, 1024).price == pytest.approx(
        1e5 * discount, rel=1e-3
    )
    assert 0 < names["risk"].price < engine.price(sure, 1024).price


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cases": {"vasicek_payer": {"model": "vasiceck"}}}, "'vasiceck' is none of"),
        ({"cases": {"trolle_schwartz_payer": {"states": [0, 0.1]}}}, "burn-in"),
        ({"cases": {"mine": {"model": "vasicek"}}}, "cases.mine.product"),
        ({"products": {"payer": {"strike": 8.71}}}, "strike"),
        ({"products": {"payer": {"end": 0.5}}}, "after `start`"),
        ({"models": {"three_factor": {"v0": [1]}}}, "each factor"),
        ({"hedges": {"vasicek_payer": {"product": "asian"}}}, "can be hedged"),
        ({"market": {"cap_vols": __file__}}, "exactly one of"),
    ],
)
def test_config_mistakes_are_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load_settings({"rates": change}, tmp_path)
