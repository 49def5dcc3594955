"""Today's discount curve."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from volflow.core.errors import InputError
from volflow.rates.models.model import parameter, tensor


class Curve(nn.Module):
    """Continuously compounded zero rates. Forwards are flat between nodes and after the last."""

    def __init__(self, times: ArrayLike, zero_rates: ArrayLike) -> None:
        super().__init__()
        self.zero_rates = parameter(zero_rates)
        self.times = tensor(times)
        if self.times.ndim != 1 or self.times.shape != self.zero_rates.shape or not len(self.times):
            raise InputError("a curve needs one zero rate for each of its times")
        self._knots = nn.functional.pad(self.times, (1, 0))
        if not (self._knots.diff() > 0).all():
            raise InputError(f"a curve's times must be positive and rising: {self.times.tolist()}")

    @classmethod
    def flat(cls, rate: float) -> "Curve":
        return cls([1.0], [rate])

    def log_discount(self, times: Tensor) -> Tensor:
        knots, logs = self._knots, nn.functional.pad(-self.zero_rates * self.times, (1, 0))
        right = torch.searchsorted(knots, times).clamp(1, len(knots) - 1)
        share = (times - knots[right - 1]) / (knots[right] - knots[right - 1])
        return torch.lerp(logs[right - 1], logs[right], share)
