"""Levenberg-Marquardt inside a box, for a few parameters with an analytic Jacobian.

SciPy's bounded solver spends longer on each iteration than our residuals do, and asks for the
residuals and the Jacobian apart. The damping follows Nielsen (1999).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from volflow.core.arrays import Floats

Residuals = Callable[[Floats], tuple[Floats, Floats]]
"""Gives the residuals, and their Jacobian with a row per parameter."""


class Solution(NamedTuple):
    x: Floats
    residuals: Floats
    jacobian: Floats
    converged: bool

    @property
    def cost(self) -> float:
        return float(self.residuals @ self.residuals)


def levenberg_marquardt(
    function: Residuals,
    start: Floats,
    lower: Floats,
    upper: Floats,
    *,
    tolerance: float,
    damping: float = 1e-3,
    max_step: float = 1.5,
    max_evaluations: int = 200,
) -> Solution:
    """Minimise the sum of squares, until a step promises less than `tolerance` of it.

    Parameters should be of one scale, such as logarithms: the damping treats them alike.
    """
    x = np.clip(start, lower, upper)
    residuals, jacobian = function(x)
    cost, growth = residuals @ residuals, 2.0
    costs = []
    for _ in range(max_evaluations):
        costs.append(cost)
        gradient = jacobian @ residuals
        free = ~(((x <= lower) & (gradient > 0)) | ((x >= upper) & (gradient < 0)))
        gradient *= free
        hessian = (jacobian @ jacobian.T) * np.outer(free, free)
        ridge = np.eye(x.size) * (hessian.trace() / x.size + 1e-300)

        undamped = np.linalg.solve(hessian + 1e-12 * ridge, gradient)
        step = -np.linalg.solve(hessian + max(damping, 1e-12) * ridge, gradient)
        longest = np.abs(step).max()
        if gradient @ undamped <= tolerance * cost or longest < 1e-10:
            return Solution(x, residuals, jacobian, converged=True)

        trial = np.clip(x + step * min(1.0, max_step / longest), lower, upper)
        step = trial - x
        promised = -step @ (2 * gradient + hessian @ step)
        trial_residuals, trial_jacobian = function(trial)
        gain = cost - trial_residuals @ trial_residuals
        if gain > 0 and promised > 0:
            x, residuals, jacobian, cost = trial, trial_residuals, trial_jacobian, cost - gain
            damping, growth = damping * max(0.1, 1 - (2 * gain / promised - 1) ** 3), 2.0
        else:
            damping, growth = max(damping, 1e-9) * growth, 2 * growth
    # It may still be creeping along a flat valley, where any point is as good as the next.
    settled = bool(cost > 0.99 * costs[len(costs) // 2])
    return Solution(x, residuals, jacobian, converged=settled)
