"""Portfolios of zero-coupon bonds. On one curve, every FRA and swap is one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from torch import Tensor

from volflow.core.errors import InputError
from volflow.rates.models.model import Model, tensor

DATE_DIGITS = 10
"""Dates that agree to so many decimals are one date."""


@dataclass(frozen=True)
class Bonds:
    """Amounts that are due on rising dates. Build one with `of`, or add and scale others."""

    payments: tuple[tuple[float, float], ...]

    @classmethod
    def of(cls, payments: Iterable[tuple[float, float]]) -> "Bonds":
        """From pairs of (maturity, amount)."""
        due: dict[float, float] = defaultdict(float)
        for maturity, amount in payments:
            due[round(maturity, DATE_DIGITS)] += amount
        return cls(tuple(sorted(item for item in due.items() if item[1])))

    def __add__(self, other: "Bonds") -> "Bonds":
        return Bonds.of(self.payments + other.payments)

    def __sub__(self, other: "Bonds") -> "Bonds":
        return self + -1 * other

    def __rmul__(self, factor: float) -> "Bonds":
        return Bonds.of((maturity, factor * amount) for maturity, amount in self.payments)

    @cached_property
    def maturities(self) -> Tensor:
        return tensor([maturity for maturity, _ in self.payments])

    @cached_property
    def amounts(self) -> Tensor:
        return tensor([amount for _, amount in self.payments])

    @property
    def sign_changes(self) -> int:
        """By Descartes' rule, the most zeros that the value can have as one factor moves."""
        return sum(a * b < 0 for (_, a), (_, b) in pairwise(self.payments))

    def legs(self) -> tuple["Bonds", "Bonds"]:
        """What is received and what is paid, both as positive amounts."""
        received = Bonds.of(payment for payment in self.payments if payment[1] > 0)
        return received, received - self

    def value(self, model: Model, time: float = 0.0, states: Tensor | None = None) -> Tensor:
        """On each path at `time`; by default, today."""
        if self.payments and self.payments[0][0] < round(time, DATE_DIGITS):
            raise InputError(f"a payment due at {self.payments[0][0]:g} is observed at {time:g}")
        states = model.today() if states is None else states
        return model.bond_prices(time, states, self.maturities) @ self.amounts


def zero_bond(maturity: float, amount: float = 1.0) -> Bonds:
    return Bonds.of([(maturity, amount)])


@dataclass(frozen=True, kw_only=True)
class Swap:
    """Pays `strike` and receives floating, every `accrual` years. A FRA is a swap of one period."""

    start: float
    end: float
    strike: float
    accrual: float = 0.25
    notional: float = 1e6
    """Negative for a receiver swap."""

    def __post_init__(self) -> None:
        periods = (self.end - self.start) / self.accrual if self.accrual > 0 else 0
        if self.start < 0 or periods < 0.5 or abs(periods - round(periods)) > 1e-6:
            raise InputError(
                f"a swap from {self.start:g} to {self.end:g} must start today or later, "
                f"and last a whole number of periods of {self.accrual:g} years"
            )

    @cached_property
    def dates(self) -> list[float]:
        """Every fixing, and then the end."""
        periods = round((self.end - self.start) / self.accrual)
        return [round(self.start + i * self.accrual, DATE_DIGITS) for i in range(periods + 1)]

    @cached_property
    def annuity(self) -> Bonds:
        """The fixed leg, at a rate of one."""
        return Bonds.of((date, self.notional * self.accrual) for date in self.dates[1:])

    @cached_property
    def floating(self) -> Bonds:
        return Bonds.of([(self.start, self.notional), (self.dates[-1], -self.notional)])

    @cached_property
    def bonds(self) -> Bonds:
        return self.floating - self.strike * self.annuity

    def periods(self) -> list["Swap"]:
        return [replace(self, start=start, end=end) for start, end in pairwise(self.dates)]

    def par_rate(self, model: Model) -> float:
        return float(self.floating.value(model) / self.annuity.value(model))
