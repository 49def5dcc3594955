"""Square-root variances and the shocks that they scale: a compiled loop and its adjoint.

This is the only part of a Trolle-Schwartz path that is not linear, so it is the only part that
has to go step by step. The scheme is Euler with full truncation (Lord, Koekkoek and van Dijk
2010) and exact mean reversion. The adjoint is checked against bumps and a taped loop.

Where sigma^2 > 4 kappa theta, the exact derivative of a path has no variance: it explodes on the
rare paths that graze zero, and no number of paths averages that out. There, and only there, the
adjoint caps the slope of the square root at that of a variance reached within a day, which
biases the sensitivities to v0, kappa, theta and sigma a little towards zero.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from volflow.core.arrays import Floats
from volflow.core.kernel import inline, kernel
from volflow.core.threads import run_in_chunks

_DAMPING = 0.002  # years
_LANES = 256  # paths that are taken through all steps together, inside the fastest cache
_STEPS_PER_THREAD = 2**17


class VarianceProcess(NamedTuple):
    """A value per factor."""

    kappa: Tensor
    theta: Tensor
    sigma: Tensor
    rho: Tensor


def variance_paths(
    process: VarianceProcess,
    variances: Tensor,
    gaussians: Tensor,
    step: float,
    of_shocks: Tensor,
    of_accruals: Tensor,
) -> tuple[Tensor, Tensor]:
    """The last variances (factor, path), and weighted sums over the steps (factor, sum, path).

    The first sums are of the shocks sqrt(v) dW, and the rest of the accruals v dt; their weights
    are (factor, sum, step). `gaussians` is (step, driver, path): first the drivers of rates alone,
    then those of the variances.
    """
    kappa, theta, sigma, rho = process
    pull, apart = -torch.expm1(-kappa * step), (1 - rho**2).sqrt()
    floor = step * _DAMPING * (sigma**2 - 4 * kappa * theta).detach().relu()
    terms = torch.stack([pull, theta, sigma, rho, apart, floor], dim=1)
    arguments = variances, terms, of_shocks, of_accruals, gaussians, step
    ends, sums = _Steps.apply(*arguments)  # type: ignore[no-untyped-call]
    return ends, sums


class _Steps(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        starts, terms, of_shocks, of_accruals, gaussians, step = arguments
        factors, paths = starts.shape
        variances = starts.clone(memory_format=torch.contiguous_format)
        sums = starts.new_zeros(factors, of_shocks.shape[1] + of_accruals.shape[1], paths)
        roots = starts.new_empty(factors, len(gaussians), paths)
        given = terms, of_shocks, of_accruals, gaussians, roots
        _over_paths(_forward, step, *given, variances, sums)
        context.save_for_backward(*given)
        context.step = step
        return variances, sums

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, by_variances: Tensor, by_sums: Tensor) -> tuple[Tensor | None, ...]:
        terms, of_shocks, _, gaussians, roots = given = context.saved_tensors
        by_variances = by_variances.clone(memory_format=torch.contiguous_format)
        wants_parameters = any(context.needs_input_grad[1:])
        by_terms = terms.new_zeros(*terms.shape, roots.shape[2] if wants_parameters else 0)
        _over_paths(_backward, context.step, *given, by_sums, by_variances, by_terms)
        if not wants_parameters:
            return by_variances, None, None, None, None, None
        own, shared = gaussians.transpose(0, 1).chunk(2)
        rho, apart = terms[:, 3, None, None], terms[:, 4, None, None]
        shocks = (apart * own).addcmul_(rho, shared).mul_(roots)
        of_first, of_rest = by_sums.tensor_split([of_shocks.shape[1]], dim=1)
        by_weights = of_first @ shocks.mT, of_rest @ roots.square().mT
        return by_variances, by_terms.sum(-1), *by_weights, None, None


def _over_paths(work: Callable[..., None], step: float, *tensors: Tensor) -> None:
    arrays = [each.detach().contiguous().numpy() for each in tensors]
    steps, _, paths = arrays[3].shape
    grain = _LANES + _STEPS_PER_THREAD // steps
    run_in_chunks(lambda part: work(part.start, part.stop, step, *arrays), paths, grain=grain)


@kernel
def _forward(
    begin: int,
    end: int,
    step: float,
    terms: Floats,
    of_shocks: Floats,
    of_accruals: Floats,
    gaussians: Floats,
    roots: Floats,
    variances: Floats,
    sums: Floats,
) -> None:
    """`roots` keeps sqrt(v dt) for the adjoint."""
    factors, steps, _ = roots.shape
    shock, accrual, split = np.empty(_LANES), np.empty(_LANES), of_shocks.shape[1]
    for factor in range(factors):
        pull, theta, sigma, rho, apart = terms[factor, :5]
        for first in range(begin, end, _LANES):
            lanes = slice(first, min(first + _LANES, end))
            variance = variances[factor, lanes]
            for k in range(steps):
                own, shared = gaussians[k, factor, lanes], gaussians[k, factors + factor, lanes]
                root = roots[factor, k, lanes]
                for i in range(len(variance)):
                    positive = max(variance[i], 0.0)
                    accrual[i] = positive * step
                    root[i] = size = math.sqrt(positive * step)
                    shock[i] = size * (apart * own[i] + rho * shared[i])
                    variance[i] += pull * (theta - positive) + sigma * size * shared[i]
                for row in range(split):
                    _add(sums[factor, row, lanes], of_shocks[factor, row, k], shock)
                for row in range(of_accruals.shape[1]):
                    _add(sums[factor, split + row, lanes], of_accruals[factor, row, k], accrual)


@kernel
def _backward(
    begin: int,
    end: int,
    step: float,
    terms: Floats,
    of_shocks: Floats,
    of_accruals: Floats,
    gaussians: Floats,
    roots: Floats,
    by_sums: Floats,
    by_variances: Floats,
    by_terms: Floats,
) -> None:
    """Carries `by_variances` from the end to the start. An empty `by_terms` is not wanted."""
    factors, steps, _ = roots.shape
    split = of_shocks.shape[1]
    for factor in range(factors):
        pull, theta, sigma, rho, apart, floor = terms[factor]
        least_root = math.sqrt(floor)
        for first in range(begin, end, _LANES):
            lanes = slice(first, min(first + _LANES, end))
            by_variance, by_term = by_variances[factor, lanes], by_terms[factor, :, lanes]
            by_shock, by_accrual = np.empty(len(by_variance)), np.empty(len(by_variance))
            for k in range(steps - 1, -1, -1):
                own, shared = gaussians[k, factor, lanes], gaussians[k, factors + factor, lanes]
                root = roots[factor, k, lanes]
                by_shock.fill(0.0)
                by_accrual.fill(0.0)
                for row in range(split):
                    _add(by_shock, of_shocks[factor, row, k], by_sums[factor, row, lanes])
                for row in range(of_accruals.shape[1]):
                    weight = of_accruals[factor, row, k]
                    _add(by_accrual, weight, by_sums[factor, split + row, lanes])
                for i in range(by_term.shape[1]):
                    by_term[0, i] += by_variance[i] * (theta - root[i] ** 2 / step)
                    by_term[1, i] += by_variance[i] * pull
                    by_term[2, i] += by_variance[i] * root[i] * shared[i]
                    by_term[3, i] += by_shock[i] * root[i] * shared[i]
                    by_term[4, i] += by_shock[i] * root[i] * own[i]
                for i in range(len(by_variance)):
                    by_root = by_shock[i] * (apart * own[i] + rho * shared[i])
                    by_root += by_variance[i] * sigma * shared[i]
                    through = by_accrual[i] + 0.5 * by_root / max(root[i], least_root)
                    change = step * through - pull * by_variance[i]
                    by_variance[i] += change if root[i] > 0.0 else 0.0


@inline
def _add(totals: Floats, weight: float, values: Floats) -> None:
    for i in range(len(totals)):
        totals[i] += weight * values[i]
