"""Zero bonds, FRAs and swaps as products. The curve alone prices them, so they test the models."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from volflow.rates.products.bonds import Bonds, Swap, zero_bond
from volflow.rates.products.product import Event, Observation, Product


@dataclass(frozen=True)
class Settlements(Product):
    """On each date, the holder gets the value of some bonds."""

    schedule: tuple[tuple[float, Bonds], ...]

    def events(self) -> list[Event]:
        return [Event(time, (bonds,)) for time, bonds in self.schedule]

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        return {seen.time: seen.values[0] for seen in scenario}

    def underlyings(self) -> list[Bonds]:
        return [sum((bonds for _, bonds in self.schedule), Bonds(()))]


def bond_product(maturity: float, notional: float = 1e6) -> Settlements:
    return Settlements(((maturity, zero_bond(maturity, notional)),))


def swap_product(swap: Swap) -> Settlements:
    """Each period is settled when it fixes. One period makes a FRA."""
    return Settlements(tuple((period.start, period.bonds) for period in swap.periods()))
