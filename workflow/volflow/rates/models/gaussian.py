"""Vasicek (1977) and Hull-White (1990): one Gaussian factor, stepped exactly."""

from typing import Literal

import torch
from torch import Tensor

from volflow.core.errors import InputError
from volflow.rates.models.curve import Curve
from volflow.rates.models.model import Model, parameter, tensor

Measure = Literal["bank_account", "terminal"]
SLOWEST_REVERSION = 1e-4
"""Below it, the convexity term of the bond price is lost to cancellation."""


class GaussianModel(Model):
    """The state follows ds = a (level - s) dt + sigma dW.

    The bank account is replaced by its expectation given the states on the simulated dates. No
    price changes, and a step takes one Gaussian instead of two.
    """

    drivers = 1

    def __init__(self, a: float, sigma: float, state: float, measure: Measure) -> None:
        super().__init__()
        if not (a >= SLOWEST_REVERSION and sigma > 0):
            raise InputError(
                f"a must be at least {SLOWEST_REVERSION} and sigma positive, not {a} and {sigma}"
            )
        if measure not in ("bank_account", "terminal"):
            raise InputError(f"measure must be bank_account or terminal, not {measure!r}")
        self.a, self.sigma, self.state = parameter(a), parameter(sigma), parameter([state])
        self.measure = measure

    def _level(self) -> Tensor | float:
        return 0.0

    def duration(self, terms: Tensor | float) -> Tensor:
        """How far the log of a bond falls as the state rises by one."""
        return -torch.expm1(-self.a * terms) / self.a

    def forward_law(self, span: float, states: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and deviation of the state `span` years on, under that date's forward measure."""
        duration = self.duration(span)
        drift = self.a * self._level() * duration - (self.sigma * duration) ** 2 / 2
        deviation = self.sigma * (self.duration(2 * span) / 2).sqrt()
        return states[:, 0] * torch.exp(-self.a * span) + drift, deviation

    def bond_terms(self, time: float, maturities: Tensor) -> tuple[Tensor, Tensor]:
        terms = maturities - time
        return self._intercept(terms), -self.duration(terms).unsqueeze(-1)

    def _intercept(self, terms: Tensor) -> Tensor:
        duration = self.duration(terms)
        long_rate = self._level() - (self.sigma / self.a) ** 2 / 2
        return long_rate * (duration - terms) - (self.sigma * duration) ** 2 / (4 * self.a)

    def advance(
        self, start: float, end: float, states: Tensor, gaussians: Tensor, horizon: float
    ) -> tuple[Tensor, Tensor]:
        mean, deviation = self.forward_law(end - start, states)
        # Either measure is the step's forward measure with the Gaussian shifted by `tilt`.
        if self.measure == "terminal":
            tilt = -deviation * self.duration(horizon - end)
        else:
            tilt = (self.sigma * self.duration(end - start)) ** 2 / (2 * deviation)
        intercept, loadings = self.bond_terms(start, tensor([end]))
        shocks = gaussians[0, 0]
        log_discount = intercept + loadings[0] * states[:, 0] - tilt * (shocks + tilt / 2)
        return (mean + deviation * (shocks + tilt)).unsqueeze(1), log_discount

    def rate_direction(self, exposure: Tensor) -> Tensor:
        return tensor([1.0])

    def diffusion(self) -> Tensor:
        return self.sigma.reshape(1, 1)

    def bond_volatility(self, terms: Tensor) -> Tensor:
        return -(self.sigma * self.duration(terms)).unsqueeze(-1)


class Vasicek(GaussianModel):
    """dr = a (b - r) dt + sigma dW. The state is the short rate."""

    def __init__(
        self, *, a: float, b: float, sigma: float, r0: float, measure: Measure = "bank_account"
    ) -> None:
        super().__init__(a, sigma, r0, measure)
        self.b = parameter(b)

    def _level(self) -> Tensor:
        return self.b


class HullWhite(GaussianModel):
    """The short rate is the state, which reverts to zero, plus the shift that fits `curve`."""

    def __init__(
        self, *, a: float, sigma: float, curve: Curve, measure: Measure = "bank_account"
    ) -> None:
        super().__init__(a, sigma, 0.0, measure)
        self.curve = curve

    def bond_terms(self, time: float, maturities: Tensor) -> tuple[Tensor, Tensor]:
        intercept, loadings = super().bond_terms(time, maturities)
        dates = torch.cat([tensor([time]), maturities])
        shift = self.curve.log_discount(dates) - self._intercept(dates)
        return intercept + shift[1:] - shift[0], loadings
