"""Models and products from their entries in the config."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from volflow.rates.models.curve import Curve
from volflow.rates.models.gaussian import HullWhite, Vasicek
from volflow.rates.models.model import Model
from volflow.rates.models.trolle_schwartz import TrolleSchwartz
from volflow.rates.products.bermudan import bermudan_swaption
from volflow.rates.products.bonds import DATE_DIGITS, Swap
from volflow.rates.products.european import basket_option, cap, swaption, swaption_portfolio
from volflow.rates.products.exotic import AverageRateCaplet, BarrierSwaption, DigitalCaplet
from volflow.rates.products.linear import bond_product, swap_product
from volflow.rates.products.product import Product

Entry = Mapping[str, Any]

_MODELS: dict[str, Callable[..., Model]] = {
    "vasicek": Vasicek,
    "hull_white": HullWhite,
    "trolle_schwartz": TrolleSchwartz,
}
_ON_A_SWAP: dict[str, Callable[[Swap], Product]] = {
    "swap": swap_product,
    "swaption": swaption,
    "cap": cap,
    "floor": lambda swap: cap(replace(swap, notional=-swap.notional)),
    "average_rate_caplet": AverageRateCaplet,
    "fra": swap_product,
    "caplet": swaption,
    "digital_caplet": DigitalCaplet,
}
_ONE_PERIOD = ("fra", "fra_option", "caplet", "digital_caplet")
_SIDES = {"payer": 1, "receiver": -1}


def build_model(entry: Entry) -> Model:
    """A `curve` is a flat rate, or has `times` and `zero_rates`."""
    terms = dict(entry)
    if (curve := terms.get("curve")) is not None:
        terms["curve"] = Curve(**curve) if isinstance(curve, Mapping) else Curve.flat(curve)
    return _MODELS[terms.pop("type")](**terms)


def build_product(entry: Entry, model: Model) -> Product:
    """The model settles a strike of `par`."""
    if entry["type"] == "zero_bond":
        return bond_product(entry["end"], entry["notional"])
    swap = _swap(entry, model)
    match entry["type"]:
        case "fra_option":
            return swaption(swap, entry["expiry"])
        case "bermudan_swaption":
            return bermudan_swaption(swap, entry["exercise"])
        case "barrier_swaption":
            dates = even_dates(swap.start, entry["observations"])
            return BarrierSwaption(swap, entry["barrier"], dates[1:])
        case "swaption_portfolio":
            return swaption_portfolio(_legs(entry, model))
        case "basket_option":
            legs = _legs(entry, model)
            value = sum(weight * float(leg.bonds.value(model)) for weight, leg in legs)
            return basket_option(swap.start, legs, strike=value)
    return _ON_A_SWAP[entry["type"]](swap)


def even_dates(end: float, periods: int) -> tuple[float, ...]:
    """From today to `end`, both included."""
    return (*(round(end * i / periods, DATE_DIGITS) for i in range(periods)), end)


def _swap(entry: Entry, model: Model) -> Swap:
    start, end = entry["start"], entry["end"]
    swap = Swap(
        start=start,
        end=end,
        strike=0.0,
        accrual=end - start if entry["type"] in _ONE_PERIOD else entry["accrual"],
        notional=_SIDES[entry["side"]] * entry["notional"],
    )
    strike = swap.par_rate(model) if entry["strike"] == "par" else entry["strike"]
    return replace(swap, strike=strike + entry.get("offset", 0.0))


def _legs(entry: Entry, model: Model) -> list[tuple[float, Swap]]:
    """A leg is the product's own swap, but for what the leg states."""
    stated = ({k: v for k, v in leg.items() if v is not None} for leg in entry["legs"])
    return [(leg["quantity"], _swap({**entry, **leg}, model)) for leg in stated]
