"""SOAP (Vyas et al. 2024, arXiv 2409.11321): Adam in the eigenbasis of each weight's gradients.

Regression on exact labels is badly conditioned and has little noise, which is where this
preconditioning repays its cost many times over. Torch has no such optimiser.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.99
_REFRESH_EVERY = 20


class Soap(torch.optim.Optimizer):
    """Matrices are preconditioned on both sides; other parameters get plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    if group["weight_decay"]:
                        parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    _update(parameter, parameter.grad, self.state[parameter], group["lr"])


def _update(parameter: Tensor, gradient: Tensor, state: dict[str, Any], rate: float) -> None:
    if not state:
        state.update(steps=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        if gradient.ndim == 2:
            state["covariances"] = [gradient.new_zeros(size, size) for size in gradient.shape]
            state["bases"] = [torch.eye(size).to(gradient) for size in gradient.shape]
    state["steps"] += 1
    steps, mean, square = state["steps"], state["mean"], state["square"]
    rate *= (1 - _MEMORY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
    mean.lerp_(gradient, 1 - _MOMENTUM)
    if gradient.ndim != 2:
        square.lerp_(gradient.square(), 1 - _MEMORY)
        parameter.addcdiv_(mean, square.sqrt().add_(1e-12), value=-rate)
        return

    left, right = state["bases"]
    square.lerp_((left.T @ gradient @ right).square_(), 1 - _MEMORY)
    direction = (left.T @ mean @ right).div_(square.sqrt().add_(1e-12))
    parameter.addmm_(left @ direction.clamp_(-3, 3), right.T, alpha=-rate)
    state["covariances"][0].addmm_(gradient, gradient.T, beta=_MEMORY)
    state["covariances"][1].addmm_(gradient.T, gradient, beta=_MEMORY)
    if steps < _REFRESH_EVERY or steps % _REFRESH_EVERY == 0:
        _refresh_bases(state)


def _refresh_bases(state: dict[str, Any]) -> None:
    """One power iteration, which keeps each eigenvector beside its own second moment."""
    for side, covariance in enumerate(state["covariances"]):
        image = covariance @ state["bases"][side]
        order = (image * state["bases"][side]).sum(0).argsort(descending=True)
        state["bases"][side] = torch.linalg.qr(image[:, order]).Q
        state["square"] = state["square"].index_select(side, order)
