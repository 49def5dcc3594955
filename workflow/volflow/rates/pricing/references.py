"""The best price there is for each model and product, by a method that training does not use."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from volflow.rates.models.gaussian import GaussianModel
from volflow.rates.models.model import Model
from volflow.rates.models.trolle_schwartz import TrolleSchwartz
from volflow.rates.pricing.closed_form import gaussian_option_price
from volflow.rates.pricing.engine import Engine
from volflow.rates.pricing.exercise import with_exercise_rule
from volflow.rates.pricing.quadrature import Induction
from volflow.rates.pricing.transform import transform_price
from volflow.rates.products.bermudan import Bermudan
from volflow.rates.products.bonds import Bonds, zero_bond
from volflow.rates.products.european import BondOption, Europeans
from volflow.rates.products.exotic import BarrierSwaption, DigitalCaplet
from volflow.rates.products.linear import Settlements
from volflow.rates.products.product import Product

_BATCH_STATES = 1024  # a quadrature tapes each state against all its nodes

Pricer = Callable[[float, Tensor], Tensor]
"""From a time and states to values, which torch can differentiate."""


def option_price(
    model: Model, option: BondOption, time: float = 0.0, states: Tensor | None = None
) -> Tensor:
    """With no paths. It is exact, except for Trolle-Schwartz with several bonds on a side."""
    if isinstance(model, TrolleSchwartz):
        return transform_price(model, option, time, states)
    if isinstance(model, GaussianModel):
        return gaussian_option_price(model, option, time, states)
    raise TypeError(f"{type(model).__name__} has no formula for options")


def exact_pricer(
    model: Model, product: Product, states: Tensor, times: Sequence[float] = (0.0,)
) -> Pricer | None:
    """If there is one. It will be asked at `times`, for states within the range of `states`."""
    if isinstance(product, Settlements):
        return partial(product.underlyings()[0].value, model)
    if isinstance(product, Europeans) and all(_is_exact(model, o.bonds) for o in product.options):
        options = product.options
        return lambda t, x: torch.stack([option_price(model, o, t, x) for o in options]).sum(0)
    if isinstance(model, GaussianModel) and isinstance(
        product, Bermudan | BarrierSwaption | DigitalCaplet
    ):
        return Induction(model, product.events(), states, times)
    return None


def values_and_gradients(pricer: Pricer, time: float, states: Tensor) -> tuple[Tensor, Tensor]:
    values, gradients = [], []
    for batch in states.detach().split(_BATCH_STATES):
        prices = pricer(time, batch.requires_grad_())
        gradients += torch.autograd.grad(prices.sum(), batch)
        values.append(prices.detach())
    return torch.cat(values), torch.cat(gradients)


def reference_values(
    engine: Engine, product: Product, states: Tensor, pairs: int
) -> tuple[Tensor, Tensor]:
    """Today's values and their gradients: exact if they can be, else from `pairs` paths each."""
    model = engine.model
    if pricer := exact_pricer(model, product, states):
        return values_and_gradients(pricer, 0.0, states)
    if isinstance(product, Europeans) and isinstance(model, TrolleSchwartz):
        rows = [
            _controlled(engine.named(row), product, state, pairs)
            for row, state in enumerate(states.split(1))
        ]
        return torch.cat([row[0] for row in rows]), torch.cat([row[1] for row in rows])
    return engine.differentials(with_exercise_rule(engine, product, states), states, pairs)


def _is_exact(model: Model, bonds: Bonds) -> bool:
    if isinstance(model, TrolleSchwartz):
        return len(bonds.payments) <= 2
    return isinstance(model, GaussianModel) and bonds.sign_changes <= 1


def _controlled(
    engine: Engine, product: Europeans, state: Tensor, pairs: int
) -> tuple[Tensor, Tensor]:
    """Each option has a control with one bond a side, which the transform prices exactly.

    That removes most of the bias of the time steps, as well as most of the noise.
    """
    model = engine.model
    controls = tuple(o._replace(bonds=_two_bonds(model, o.bonds, state)) for o in product.options)
    sold = tuple(control._replace(quantity=-control.quantity) for control in controls)
    excess = engine.differentials(Europeans(product.options + sold, ()), state, pairs)
    known = reference_values(engine, Europeans(controls, ()), state, pairs)
    return excess[0] + known[0], excess[1] + known[1]


def _two_bonds(model: Model, bonds: Bonds, state: Tensor) -> Bonds:
    """Each side becomes one bond of the same value and duration."""
    result = Bonds(())
    for sign, leg in zip((1, -1), bonds.legs(), strict=True):
        if leg.payments:
            values = leg.amounts * model.bond_prices(0.0, state, leg.maturities)[0]
            bond = zero_bond(float(values @ leg.maturities / values.sum()))
            result += sign * float(values.sum() / bond.value(model, 0.0, state)) * bond
    return result
