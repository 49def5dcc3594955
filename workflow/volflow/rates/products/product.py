"""What the engine asks of a product, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from volflow.core.errors import InputError
from volflow.rates.products.bonds import Bonds


@dataclass(frozen=True)
class Event:
    """A date on which the product looks at the market, and may pay."""

    time: float
    observes: tuple[Bonds, ...] = ()
    survives_if: Bonds | None = None
    """Unless this is worth more than zero, nothing is paid on this date or later.

    A jump belongs here and not in the cash flows, so that the engine can differentiate it.
    """
    band: float = 0.0
    """If the jump is smoothed, it is spread over values of `survives_if` within this of zero."""


@dataclass(frozen=True)
class Observation:
    """One event, on every path."""

    time: float
    values: list[Tensor]
    """Of what the event observes."""
    states: Tensor
    variances: Tensor
    discount: Tensor
    """The numeraire at the start of the path, over the numeraire now."""
    alive: Tensor
    """The weight of the path: one until it is knocked out."""


class Product(ABC):
    @abstractmethod
    def events(self) -> Sequence[Event]:
        """In the order of their dates, one to a date."""

    @abstractmethod
    def cash_flows(self, scenario: Sequence[Observation]) -> dict[float, Tensor]:
        """By event date, the value on that date of what it fixes, before any knock-out."""

    @abstractmethod
    def underlyings(self) -> Sequence[Bonds]:
        """The traded instruments that delta is measured and hedged in."""

    def remaining(self, time: float) -> "Product":
        """What is left after the events up to `time`, on a path that is still alive."""
        if self.events()[0].time <= time:
            raise InputError(f"{type(self).__name__} cannot be valued after its first date")
        return self
