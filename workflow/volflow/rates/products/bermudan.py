"""Bermudan options on bonds. `pricing.exercise` finds the rule that says when to exercise."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from volflow.core.errors import InputError
from volflow.rates.products.bonds import Bonds, Swap
from volflow.rates.products.product import Event, Observation, Product


@dataclass(frozen=True)
class Bermudan(Product):
    """The right to take the bonds of one of several dates."""

    rights: tuple[tuple[float, Bonds], ...]
    rule: Mapping[float, Callable[[Observation], Tensor]] = field(default_factory=dict)
    """For each date but the last, the estimated value of holding on."""

    def events(self) -> list[Event]:
        """Each observes what can be taken now, and then what can be taken next and last."""
        bonds = [bonds for _, bonds in self.rights]
        return [
            Event(time, tuple(dict.fromkeys([*bonds[i : i + 2], bonds[-1]])))
            for i, (time, _) in enumerate(self.rights)
        ]

    def exercises(self, seen: Observation) -> Tensor:
        """On which paths. The decision has no derivative: at the optimum, it needs none."""
        value = seen.values[0].detach()
        if seen.time == self.rights[-1][0]:
            return value > 0
        if seen.time not in self.rule:
            raise InputError("a Bermudan needs an exercise rule: see `with_exercise_rule`")
        with torch.no_grad():
            return value > self.rule[seen.time](seen).relu()

    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        flows, held = {}, torch.tensor(True)
        for seen in scenario:
            now = held & self.exercises(seen)
            flows[seen.time], held = seen.values[0] * now, held & ~now
        return flows

    def underlyings(self) -> list[Bonds]:
        return [self.rights[0][1]]

    def remaining(self, time: float) -> "Bermudan":
        return replace(self, rights=tuple(right for right in self.rights if right[0] > time))


def bermudan_swaption(swap: Swap, exercise_dates: Sequence[float]) -> Bermudan:
    """The right to enter what is left of the swap, on one of its fixing dates."""
    if not exercise_dates or not set(exercise_dates) <= set(swap.dates[:-1]):
        raise InputError(f"exercise dates {exercise_dates} must be fixing dates of the swap")
    dates = sorted(set(exercise_dates))
    return Bermudan(tuple((date, replace(swap, start=date).bonds) for date in dates))
