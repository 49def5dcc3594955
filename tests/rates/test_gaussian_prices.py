"""Vasicek and Hull-White against QuantLib, published tables, and one method against another."""

import numpy as np
import pytest
import QuantLib as ql

from volflow.core.errors import InputError
from volflow.rates.models.curve import Curve
from volflow.rates.models.gaussian import HullWhite, Vasicek
from volflow.rates.pricing.closed_form import gaussian_option_price
from volflow.rates.pricing.engine import Engine
from volflow.rates.pricing.exercise import bermudan_bounds, with_exercise_rule
from volflow.rates.pricing.quadrature import Induction
from volflow.rates.pricing.references import exact_pricer
from volflow.rates.products.bermudan import Bermudan
from volflow.rates.products.bonds import Bonds, Swap, zero_bond
from volflow.rates.products.european import BondOption, swaption

SIGNS = {"call": 1, "put": -1, "payer": 1, "receiver": -1}


def exact(model, product):
    return float(exact_pricer(model, product, model.today())(0.0, model.today()))


def bond_option(model, kind, strike, expiry, maturity, face=1.0):
    bonds = SIGNS[kind] * (zero_bond(maturity, face) - zero_bond(expiry, strike))
    return float(gaussian_option_price(model, BondOption(expiry, bonds)))


def test_vasicek_bonds_and_bond_options_match_quantlib(model):
    ours, theirs = model("vasicek"), ql.Vasicek(0.08, 0.86, 0.09, 0.0148)
    for maturity in (1, 5, 10):
        expected = theirs.discountBond(0, maturity, 0.08)
        assert float(zero_bond(maturity).value(ours)) == pytest.approx(expected, rel=1e-13)
    for kind, strike in (("call", 0.7), ("put", 0.7), ("put", 0.68), ("call", 0.2)):
        expected = theirs.discountBondOption(SIGNS[kind], strike, 1, 5)
        assert bond_option(ours, kind, strike, 1, 5) == pytest.approx(expected, rel=1e-9)


def test_hull_white_bond_option_matches_quantlib():
    flat = ql.YieldTermStructureHandle(ql.FlatForward(0, ql.NullCalendar(), 0.04, ql.Actual360()))
    expected = ql.HullWhite(flat, 0.1, 0.01).discountBondOption(ql.Option.Put, 0.8, 3, 9)
    ours = HullWhite(a=0.1, sigma=0.01, curve=Curve.flat(0.04))
    assert bond_option(ours, "put", 0.8, 3, 9) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("measure", ["bank_account", "terminal"])
@pytest.mark.parametrize(("name", "value"), [("caplet", 840.865), ("payer", 11_141.84)])
def test_europeans_by_formula_quadrature_and_paths(model, product, name, value, measure):
    vasicek, option = model("vasicek", measure=measure), product(name)
    assert exact(vasicek, option) == pytest.approx(value, rel=5e-7)
    by_quadrature = Induction(vasicek, option.events(), vasicek.today())(0.0, vasicek.today())
    assert float(by_quadrature) == pytest.approx(exact(vasicek, option), rel=1e-8)
    for jumps in ("none", "conditioning"):
        price, error = Engine(vasicek, jumps=jumps).price(option)
        assert abs(price - value) < 4 * error < 5e-4 * value


@pytest.mark.parametrize("measure", ["bank_account", "terminal"])
def test_bermudan_lies_between_its_bounds(model, product, measure):
    engine, bermudan = Engine(model("vasicek", measure=measure)), product("bermudan")
    assert exact(engine.model, bermudan) == pytest.approx(5735.6, abs=0.05)
    lower, upper = bermudan_bounds(engine, with_exercise_rule(engine, bermudan), outer=256)
    assert lower.price - 3 * lower.error < 5735.6 < upper.price + 3 * upper.error
    assert upper.price - lower.price < 5
    assert lower.error < 5


def test_upper_bound_exposes_a_poor_rule(model, product):
    engine, rights = Engine(model("vasicek")), product("bermudan").rights
    hasty = Bermudan(rights, dict.fromkeys([1.0, 2.0], lambda seen: 0 * seen.discount))
    lower, upper = bermudan_bounds(engine, hasty, pairs=2**12, outer=256)
    assert lower.price < 5400
    assert 5735.6 - 3 * upper.error < upper.price < 7000


def test_bermudan_without_a_rule_is_refused(model, product):
    with pytest.raises(InputError, match="exercise rule"):
        Engine(model("vasicek")).price(product("bermudan"))


def test_formula_refuses_bonds_with_two_break_even_points(model):
    with pytest.raises(InputError, match="receipts"):
        gaussian_option_price(model("vasicek"), BondOption(1, Bonds.of([(1, 1), (2, -2), (5, 1)])))


def test_published_vasicek_tables(reference):
    for row in reference("vasicek_bond_option").to_dict("records"):
        vasicek = Vasicek(**{name: row[name] for name in ("a", "b", "sigma", "r0")})
        price = bond_option(vasicek, row["type"], row["K"], row["T"], row["bond_maturity"], 100)
        assert price == pytest.approx(row["price"], abs=row["tol"])
    for row in reference("vasicek_swaption_computed").to_dict("records"):
        vasicek = Vasicek(**{name: row[name] for name in ("a", "b", "sigma", "r0")})
        end, notional = row["T"] + row["tenor"], SIGNS[row["type"]]
        option = swaption(Swap(start=row["T"], end=end, strike=row["K"], notional=notional))
        assert exact(vasicek, option) == pytest.approx(row["computed_price"], abs=row["tol"])


def test_hull_white_option_in_hulls_book(reference):
    (row,), nodes = reference("hull_white_bond_option").to_dict("records"), "hull_white_zero_curve"
    times = [row["T"], row["bond_maturity"]]
    curve = Curve(times, np.interp(times, reference(nodes)["T"], reference(nodes)["zero_rate"]))
    model = HullWhite(a=row["a"], sigma=row["sigma"], curve=curve)
    price = bond_option(model, row["type"], row["K"], *times, row["face"])
    assert price == pytest.approx(row["price"], abs=row["tol"])


def test_hull_white_bermudans_in_quantlibs_suite(reference):
    dates = reference("hull_white_bermudan_schedule")
    for row in reference("hull_white_bermudan").itertuples():
        rights = []
        for i, first in enumerate(dates.itertuples()):
            coupons = zip(
                dates["t_fixed_pay"][i:], -row.K * dates["fixed_accrual"][i:], strict=True
            )
            swap = Bonds.of([(first.t_float_start, 1), (dates["t_fixed_pay"].max(), -1), *coupons])
            rights.append((round(first.t_exercise, 10), row.notional * swap))
        model = HullWhite(a=row.a, sigma=row.sigma, curve=Curve.flat(row.r_flat))
        assert exact(model, Bermudan(tuple(rights))) == pytest.approx(row.price, abs=row.tol)
        engine = Engine(model)
        price, error = engine.price(with_exercise_rule(engine, Bermudan(tuple(rights))))
        assert price == pytest.approx(row.price, abs=4 * error + 0.01)
