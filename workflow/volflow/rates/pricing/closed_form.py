"""European options in a one-factor Gaussian model, by Jamshidian's (1989) decomposition."""

from torch import Tensor

from volflow.core.errors import InputError
from volflow.learning.normal import normal_cdf
from volflow.rates.models.gaussian import GaussianModel
from volflow.rates.pricing.jumps import break_even
from volflow.rates.products.european import BondOption


def gaussian_option_price(
    model: GaussianModel, option: BondOption, time: float = 0.0, states: Tensor | None = None
) -> Tensor:
    """On each path at `time`; by default, today. Torch can differentiate it."""
    expiry, bonds, quantity = option
    states = model.today() if states is None else states
    if expiry == time or not bonds.sign_changes:
        return quantity * bonds.value(model, time, states).relu()
    if bonds.sign_changes > 1:
        raise InputError("the closed form needs all receipts before all payments, or after them")
    mean, deviation = model.forward_law(expiry - time, states)
    intercept, loadings = model.bond_terms(expiry, bonds.maturities)
    slopes = deviation * loadings.T
    edge, side = break_even(intercept + mean.unsqueeze(1) * loadings.T, slopes, bonds.amounts, 40.0)
    # Under each bond's own forward measure, the shock has its slope for a mean.
    exercised = normal_cdf(side.unsqueeze(1) * (slopes - edge.unsqueeze(1)))
    prices = model.bond_prices(time, states, bonds.maturities)
    return quantity * (prices * exercised) @ bonds.amounts
