"""The twin network and its loss, after Huge and Savine, "Differential machine learning" (2020)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


def value_and_gradient(
    function: Callable[[Tensor], Tensor], inputs: Tensor
) -> tuple[Tensor, Tensor]:
    """A row-wise function and its gradient by each row, both of which can be trained through."""
    inputs = inputs.detach().requires_grad_()
    with torch.enable_grad():
        values = function(inputs)
        (gradient,) = torch.autograd.grad(values.sum(), inputs, create_graph=True)
    return values, gradient


@dataclass(frozen=True)
class DifferentialLoss:
    """The error of the values, plus the weighted errors of their derivatives."""

    function: Callable[[Tensor], Tensor]
    weights: Tensor
    """One for each derivative. If all are zero this is plain regression, at the plain cost."""
    penalty: Callable[[Tensor], Tensor] = torch.square

    def __call__(
        self, inputs: Tensor, values: Tensor, derivatives: Tensor, directions: Tensor | None = None
    ) -> Tensor:
        """`derivatives` are by each input, or along `directions` (row, derivative, input)."""
        if not self.weights.any():
            return self.penalty(self.function(inputs) - values).mean()
        predicted, gradient = value_and_gradient(self.function, inputs)
        if directions is not None:
            gradient = (directions * gradient.unsqueeze(1)).sum(-1)
        slopes = self.penalty(gradient - derivatives) @ self.weights.to(gradient)
        return (self.penalty(predicted - values) + slopes).mean()
