"""Digital and average-rate caplets, and barrier swaptions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from volflow.rates.products.bonds import Bonds, Swap, zero_bond
from volflow.rates.products.product import Event, Observation, Product


@dataclass(frozen=True)
class DigitalCaplet(Product):
    """Pays the period's interest at a rate of one, if it fixes above the strike."""

    period: Swap
    band: float = 0.001
    """Smoothing reaches so far in rate to either side of the strike."""

    def events(self) -> list[Event]:
        period, size = self.period, abs(self.period.notional)
        payout = zero_bond(period.end, size * period.accrual)
        return [Event(period.start, (payout,), period.bonds, self.band * size * period.accrual)]

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        return {self.period.start: scenario[0].values[0]}

    def underlyings(self) -> list[Bonds]:
        return [self.period.bonds]


@dataclass(frozen=True)
class AverageRateCaplet(Product):
    """A caplet on the mean of the swap's fixings, paid for its last period."""

    swap: Swap

    def events(self) -> list[Event]:
        return [Event(period.start, (zero_bond(period.end),)) for period in self.swap.periods()]

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        swap, last = self.swap, scenario[-1]
        growth = torch.stack([1 / seen.values[0] for seen in scenario]).mean(0)
        interest = swap.notional * (growth - 1 - swap.strike * swap.accrual)
        return {last.time: interest.relu() * last.values[0]}

    def underlyings(self) -> list[Bonds]:
        return [self.swap.bonds]


@dataclass(frozen=True)
class BarrierSwaption(Product):
    """A swaption that dies if the swap is worth `barrier` or more on an observation date."""

    swap: Swap
    barrier: float
    observations: tuple[float, ...]
    """The last is the expiry."""
    band: float = 0.05
    """Smoothing reaches this share of the barrier to either side of it."""

    def events(self) -> list[Event]:
        bonds, band = self.swap.bonds, self.band * self.barrier
        events = [
            Event(time, (), zero_bond(time, self.barrier) - bonds, band)
            for time in self.observations
        ]
        return [*events[:-1], replace(events[-1], observes=(bonds,))]

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        return {scenario[-1].time: scenario[-1].values[0].relu()}

    def underlyings(self) -> list[Bonds]:
        return [self.swap.bonds]

    def remaining(self, time: float) -> Product:
        return replace(self, observations=tuple(t for t in self.observations if t > time))
