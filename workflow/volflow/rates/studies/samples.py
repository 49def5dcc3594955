"""Differential samples: market inputs X, payoffs y, and the gradients Z of y by X."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from volflow.core.arrays import Floats
from volflow.learning.neighbours import neighbour_order
from volflow.rates.models.model import Model
from volflow.rates.pricing.engine import Engine
from volflow.rates.products.product import Product

_RIDGE = 1e-10


class Samples(NamedTuple):
    inputs: Floats
    values: Floats
    gradients: Floats

    def table(self, names: list[str]) -> pd.DataFrame:
        columns = [*(f"x_{name}" for name in names), "y", *(f"z_{name}" for name in names)]
        return pd.DataFrame(np.column_stack(self), columns=columns)

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Samples":
        inputs, gradients = (table.filter(regex=f"^{side}_").to_numpy() for side in "xz")
        return cls(inputs, table["y"].to_numpy(), gradients)


@dataclass(frozen=True)
class MarketView:
    """What a learner sees of a state: the product's underlyings, and the variances."""

    model: Model
    product: Product
    cloud: Tensor
    """Typical states. A gradient by the state is carried to the inputs along their spread."""
    time: float = 0.0

    @property
    def names(self) -> list[str]:
        counts = {
            "underlying": len(self.product.underlyings()),
            "variance": self.model.variances(self.cloud).shape[1],
        }
        return [f"{name}_{i + 1}" for name, count in counts.items() for i in range(count)]

    def observe(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs, and their Jacobian: (row, input, state)."""
        values, gradients = [], []
        for bonds in self.product.underlyings():
            intercept, loadings = self.model.bond_terms(self.time, bonds.maturities)
            prices = torch.addmm(intercept, states, loadings.T).exp_()
            values.append(prices @ bonds.amounts)
            gradients.append(prices @ (bonds.amounts.unsqueeze(1) * loadings))
        picks = self.model.variances(torch.eye(states.shape[1], dtype=states.dtype)).T
        jacobian = torch.cat([torch.stack(gradients, 1), picks.expand(len(states), -1, -1)], 1)
        return torch.column_stack([*values, self.model.variances(states)]), jacobian

    def restate(self, states: Tensor, values: Tensor, gradients: Tensor) -> Samples:
        """Values and their gradients by the state, in terms of the inputs."""
        inputs, jacobian = self.observe(states)
        spread = torch.linalg.qr(self.cloud - self.cloud.mean(0), mode="r").R.T
        ratios = hedge_ratios(gradients, jacobian, spread)
        return Samples(inputs.numpy(), values.numpy(), ratios.numpy())

    def sample(self, engine: Engine, states: Tensor) -> Samples:
        """One antithetic pair of paths from each state.

        Near states get consecutive Sobol points, so that their errors cancel (the array-RQMC of
        L'Ecuyer, Lecot and Tuffin 2008).
        """
        states = states[neighbour_order(self.observe(states)[0].numpy())]
        return self.restate(states, *engine.differentials(self.product, states, time=self.time))


def hedge_ratios(
    gradients: Tensor, jacobian: Tensor, moves: Tensor, reluctance: Tensor | float = 0.0
) -> Tensor:
    """The holdings of some instruments that best match each gradient by the state.

    The state moves by `moves` times independent shocks. Where instruments are redundant, the
    holdings are the smallest that serve. `reluctance` is a cost on holding each instrument, as a
    share of its typical variance.
    """
    risks = jacobian @ moves
    sizes = risks.square().sum(2, keepdim=True).mean(0).sqrt().clamp(min=1e-150)
    risks = risks / sizes
    gram = risks @ risks.mT + (_RIDGE + reluctance) * torch.eye(risks.shape[1], dtype=risks.dtype)
    ratios: Tensor = torch.linalg.solve(gram, risks @ (gradients @ moves).unsqueeze(2)) / sizes
    return ratios[..., 0]
