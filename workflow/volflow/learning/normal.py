"""The normal distribution on tensors."""

import math

import torch
from torch import Tensor


def normal_cdf(x: Tensor) -> Tensor:
    """Torch's own loses the lower tail."""
    return torch.erfc(-x * math.sqrt(0.5)) / 2
