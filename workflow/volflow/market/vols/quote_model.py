"""From a quote's price to its vol and back, under its own exercise style."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from volflow.core.arrays import Floats, Integers
from volflow.market.months import DayCarry
from volflow.market.vols.slices import Slices
from volflow.pricing.black import black_price
from volflow.pricing.implied_vol import ImpliedVols, solve_implied_vol


@dataclass(frozen=True)
class Carry:
    """One value for each slice."""

    forward: Floats
    rate: Floats
    dividend_yield: Floats
    """What known cash dividends leave unexplained: other dividends, and the cost of borrowing."""


class QuoteModel:
    def __init__(self, slices: Slices, known: Mapping[str, DayCarry]) -> None:
        self.slices = slices

    def dividends_due(self, rate: Floats) -> Floats:
        return np.zeros(len(rate))

    def vols(self, rows: Integers, price: Floats, carry: Carry) -> ImpliedVols:
        return solve_implied_vol(self.slices.sign[rows], price=price, **self._terms(rows, carry))

    def prices(self, rows: Integers, vol: Floats, carry: Carry) -> Floats:
        return np.asarray(black_price(self.slices.sign[rows], vol=vol, **self._terms(rows, carry)))

    def _terms(self, rows: Integers, carry: Carry) -> dict[str, Floats]:
        slices, owner = self.slices, self.slices.slice_of[rows]
        return {
            "forward": carry.forward[owner] * slices.spot_shift[rows],
            "strike": slices.strike[rows],
            "t": slices.t[owner],
            "discount": np.exp(-carry.rate * slices.t)[owner],
        }
