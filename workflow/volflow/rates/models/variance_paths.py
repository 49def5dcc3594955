"""Square-root variances and the shocks that they scale: a compiled loop and its adjoint.

This is the only part of a Trolle-Schwartz path that is not linear, so it is the only part that
has to go step by step. The scheme is Euler with full truncation (Lord, Koekkoek and van Dijk
2010) and exact mean reversion. The adjoint is checked against bumps and a taped loop.

Where sigma^2 > 4 kappa theta, the exact derivative of a path has no variance: it explodes on the
rare paths that graze zero, and no number of paths averages that out. There, and only there, the
adjoint caps the slope of the square root at a variance that is reached in about two days.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from volflow.core.arrays import Floats
from volflow.core.kernel import kernel

_DAMPING = 0.005  # years


class VariancePaths(NamedTuple):
    variances: Tensor
    """At the end: (factor, path)."""
    shocks: Tensor
    """sqrt(v) dW: (factor, step, path)."""
    accruals: Tensor
    """v dt: (factor, step, path)."""


def variance_paths(
    variances: Tensor,
    gaussians: Tensor,
    step: float,
    *,
    kappa: Tensor,
    theta: Tensor,
    sigma: Tensor,
    rho: Tensor,
) -> VariancePaths:
    """`gaussians` is (step, driver, path): the drivers of rates alone, then of the variances."""
    pull, apart = -torch.expm1(-kappa * step), (1 - rho**2).sqrt()
    floor = step * _DAMPING * (sigma**2 - 4 * kappa * theta).detach().relu()
    terms = torch.stack([pull, theta, sigma, rho, apart, floor], dim=1)
    return VariancePaths(*_Steps.apply(variances, terms, gaussians.contiguous(), step))


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, variances: Tensor, terms: Tensor, gaussians: Tensor, step: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        variances = variances.clone(memory_format=torch.contiguous_format)
        shape = (len(variances), len(gaussians), variances.shape[1])
        shocks, accruals = variances.new_empty(shape), variances.new_empty(shape)
        _forward(step, *_arrays(terms, gaussians, variances, shocks, accruals))
        context.save_for_backward(terms, gaussians, accruals)
        context.step = step
        return variances, shocks, accruals

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(
        context: Any, by_variance: Tensor, by_shock: Tensor, by_accrual: Tensor
    ) -> tuple[Tensor, Tensor | None, None, None]:
        terms, gaussians, accruals = context.saved_tensors
        by_variance = by_variance.clone(memory_format=torch.contiguous_format)
        wanted = context.needs_input_grad[1]
        by_term = terms.new_zeros(*terms.shape, by_variance.shape[1] if wanted else 0)
        arrays = _arrays(terms, gaussians, accruals, by_shock, by_accrual, by_variance, by_term)
        _backward(context.step, *arrays)
        return by_variance, by_term.sum(-1) if wanted else None, None, None


def _arrays(*tensors: Tensor) -> list[Floats]:
    return [np.asarray(each.detach().contiguous()) for each in tensors]


@kernel
def _forward(
    step: float,
    terms: Floats,
    gaussians: Floats,
    variances: Floats,
    shocks: Floats,
    accruals: Floats,
) -> None:
    factors, steps, paths = shocks.shape
    for factor in range(factors):
        pull, theta, sigma, rho, apart, _ = terms[factor]
        variance = variances[factor]
        for k in range(steps):
            own, shared = gaussians[k, factor], gaussians[k, factors + factor]
            shock, accrual = shocks[factor, k], accruals[factor, k]
            for path in range(paths):
                positive = max(variance[path], 0.0)
                root = math.sqrt(positive * step)
                accrual[path] = positive * step
                shock[path] = root * (apart * own[path] + rho * shared[path])
                variance[path] += pull * (theta - positive) + sigma * root * shared[path]


@kernel
def _backward(
    step: float,
    terms: Floats,
    gaussians: Floats,
    accruals: Floats,
    by_shocks: Floats,
    by_accruals: Floats,
    by_variances: Floats,
    by_terms: Floats,
) -> None:
    """Carries `by_variances` from the end to the start. An empty `by_terms` is not wanted."""
    factors, steps, paths = accruals.shape
    for factor in range(factors):
        pull, theta, sigma, rho, apart, floor = terms[factor]
        by_variance, by_term = by_variances[factor], by_terms[factor]
        for k in range(steps - 1, -1, -1):
            own, shared = gaussians[k, factor], gaussians[k, factors + factor]
            accrual = accruals[factor, k]
            by_shock, by_accrual = by_shocks[factor, k], by_accruals[factor, k]
            for path in range(by_term.shape[1]):
                root = math.sqrt(accrual[path])
                by_term[0, path] += by_variance[path] * (theta - accrual[path] / step)
                by_term[1, path] += by_variance[path] * pull
                by_term[2, path] += by_variance[path] * root * shared[path]
                by_term[3, path] += by_shock[path] * root * shared[path]
                by_term[4, path] += by_shock[path] * root * own[path]
            for path in range(paths):
                by_root = by_shock[path] * (apart * own[path] + rho * shared[path])
                by_root += by_variance[path] * sigma * shared[path]
                through = by_accrual[path] + 0.5 * by_root / math.sqrt(max(accrual[path], floor))
                change = step * through - pull * by_variance[path]
                by_variance[path] += change if accrual[path] > 0.0 else 0.0
