"""Knock-outs. A path's derivative misses a jump, so the jump is smoothed or conditioned away.

Smoothing spreads it over a band, and is biased. Conditioning (Glasserman and Staum 2001) draws
each step from among those that survive, and weights the path by the chance of that. Price and
derivatives stay unbiased (Alm, Harrach, Harrach and Keller 2013).
"""

from typing import Literal

import torch
from torch import Tensor

from volflow.learning.normal import normal_cdf

Jumps = Literal["conditioning", "sigmoid", "linear", "none"]

_SIGMOID_REACH = 9.5  # the logistic's argument at the edge of the band
_CERTAIN = 8.0  # standard deviations
_MOST_NEWTON_STEPS = 30


def smoothed_survival(margin: Tensor, band: float, jumps: Jumps) -> Tensor:
    """The share of each path that survives with this margin."""
    if jumps == "linear" and band:
        return (0.5 + margin / (2 * band)).clamp(0, 1)
    if jumps == "sigmoid" and band:
        return torch.sigmoid(_SIGMOID_REACH * margin / band) * (margin > -band)
    return (margin > 0).to(margin.dtype)


def surviving_shock(
    shock: Tensor, log_bonds: Tensor, slopes: Tensor, amounts: Tensor
) -> tuple[Tensor, Tensor]:
    """A standard normal shock moved to where some bonds are worth over zero, and that chance.

    The log price of each bond is `log_bonds` + `slopes` shock, with a row per path.
    """
    edge, side = break_even(log_bonds, slopes, amounts)
    chance = normal_cdf(-side * edge)
    return -side * torch.special.ndtri(chance * normal_cdf(-side * shock)), chance


def break_even(
    log_bonds: Tensor, slopes: Tensor, amounts: Tensor, reach: float = _CERTAIN
) -> tuple[Tensor, Tensor]:
    """The shock at which the bonds are worth zero, and +1 if they are worth more above it, or -1.

    Newton's method runs on the log of what is received over what is paid, which is nearly linear.
    Its last step alone is taped: at the root, that gives the implicit derivative.
    """
    legs = torch.stack([amounts.relu(), (-amounts).relu()], dim=1)
    with torch.no_grad():
        edge = log_bonds.new_zeros(len(log_bonds), 1)
        for _ in range(_MOST_NEWTON_STEPS):
            prices = torch.addcmul(log_bonds, slopes, edge).exp_()
            values = prices @ legs
            slope = -(prices.mul_(slopes) @ legs / values).diff()
            slope = slope.abs().clamp(min=1e-100).copysign(slope)
            edge, before = (edge + values.log().diff() / slope).clamp(-reach, reach), edge
            if (edge - before).abs().max() < 1e-5:
                break
    gap = (torch.addcmul(log_bonds, slopes, edge).exp() @ legs).log().diff()
    return (edge + gap / slope).clamp(-reach, reach)[:, 0], slope.sign()[:, 0]
