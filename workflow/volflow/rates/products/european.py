"""European options. A caplet, a swaption or a basket option is the right to take some bonds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from volflow.rates.products.bonds import Bonds, Swap, zero_bond
from volflow.rates.products.product import Event, Observation, Product


class BondOption(NamedTuple):
    expiry: float
    bonds: Bonds
    quantity: float = 1.0


@dataclass(frozen=True)
class Europeans(Product):
    options: tuple[BondOption, ...]
    traded: tuple[Bonds, ...]

    def events(self) -> list[Event]:
        first, *others = self.options
        if not others and first.bonds.sign_changes == 1:
            # Declaring where the payoff vanishes lets the engine spend no path there.
            return [Event(first.expiry, (first.bonds,), survives_if=first.bonds)]
        expiries = sorted({option.expiry for option in self.options})
        return [Event(time, tuple(each.bonds for each in self._due(time))) for time in expiries]

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        flows = {}
        for seen in scenario:
            due = zip(self._due(seen.time), seen.values, strict=True)
            flows[seen.time] = torch.stack([o.quantity * value.relu() for o, value in due]).sum(0)
        return flows

    def underlyings(self) -> tuple[Bonds, ...]:
        return self.traded

    def _due(self, time: float) -> list[BondOption]:
        return [option for option in self.options if option.expiry == time]


def swaption(swap: Swap, expiry: float | None = None) -> Europeans:
    """The right to enter the swap, by default on its first day.

    On a swap of one period this is a caplet or floorlet; with an earlier expiry, a FRA option.
    """
    expiry = swap.start if expiry is None else expiry
    return Europeans((BondOption(expiry, swap.bonds),), (swap.bonds,))


def cap(swap: Swap) -> Europeans:
    """An option on each period of the swap. On a receiver swap this is a floor."""
    caplets = tuple(BondOption(period.start, period.bonds) for period in swap.periods())
    return Europeans(caplets, (swap.bonds,))


def swaption_portfolio(holdings: Sequence[tuple[float, Swap]]) -> Europeans:
    """From pairs of (quantity, swap). Delta is to the first swap, as a payer."""
    options = tuple(BondOption(swap.start, swap.bonds, quantity) for quantity, swap in holdings)
    first = holdings[0][1]
    return Europeans(options, (replace(first, notional=abs(first.notional)).bonds,))


def basket_option(
    expiry: float, holdings: Sequence[tuple[float, Swap]], strike: float
) -> Europeans:
    """A call on the value of (weight, swap) pairs, with a delta to each swap."""
    basket = sum((weight * swap.bonds for weight, swap in holdings), zero_bond(expiry, -strike))
    return Europeans((BondOption(expiry, basket),), tuple(swap.bonds for _, swap in holdings))
