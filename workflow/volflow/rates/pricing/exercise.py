"""When to exercise a Bermudan, and how much a better rule could add.

The rule is Longstaff and Schwartz's (2001), fitted backwards from the last date on paths of its
own. Pricing with it gives a lower bound. The upper bound is Andersen and Broadie's (2004).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from volflow.learning.regression import Regression, fit_regression
from volflow.rates.pricing.engine import Engine, Estimate, estimate
from volflow.rates.products.bermudan import Bermudan
from volflow.rates.products.product import Observation, Product

_FEWEST_PATHS = 64  # in the money; with fewer, the regression takes all paths
_RULE_PAIRS = 2**13


class Bounds(NamedTuple):
    lower: Estimate
    upper: Estimate


@dataclass(frozen=True)
class _HoldingValue:
    premium: Regression
    """Over the value of exercising."""
    one_factor: bool

    def __call__(self, seen: Observation) -> Tensor:
        premium, _ = self.premium(_features(seen, self.one_factor).numpy())
        return seen.values[0] + torch.from_numpy(premium)


def with_exercise_rule(
    engine: Engine, product: Product, states: Tensor | None = None, pairs: int = _RULE_PAIRS
) -> Product:
    """A Bermudan with a rule that is fitted on paths from `states`; any other product as it is."""
    if not isinstance(product, Bermudan):
        return product
    states = engine.model.today() if states is None else states
    starts = states[torch.arange(pairs) * len(states) // pairs]
    *earlier, last = engine.named("exercise rule").scenario(product.events(), starts)
    one_factor = states.shape[1] == 1
    rule: dict[float, _HoldingValue] = {}
    product = replace(product, rule=rule)
    flows = last.discount * last.values[0].relu()
    for seen in reversed(earlier):
        value, features = seen.values[0], _features(seen, one_factor)
        chosen = value > (0 if (value > 0).sum() >= _FEWEST_PATHS else -math.inf)
        premium = fit_regression(
            features[chosen].numpy(),
            (flows / seen.discount - value)[chosen].numpy(),
            degree=5 if one_factor else 3,
        )
        rule[seen.time] = _HoldingValue(premium, one_factor)
        flows = torch.where(product.exercises(seen), seen.discount * value, flows)
    return product


def bermudan_bounds(
    engine: Engine, product: Bermudan, *, pairs: int = 2**16, outer: int = 512, inner: int = 128
) -> Bounds:
    """For a product with a rule. The gap takes `inner` pairs from each date of `outer` pairs."""
    lower = engine.price(product, pairs)
    scenario = engine.named("outer").scenario(
        product.events(), engine.model.today().expand(outer, -1)
    )
    # Up to a constant, the martingale is the rule's value less what its exercises have gained.
    gained, gaps = torch.zeros(2 * outer), []
    for index, seen in enumerate(scenario):
        excess = torch.zeros_like(seen.discount)
        if seen is not scenario[-1]:
            rest, nested = product.remaining(seen.time), engine.named("inner", index)
            holding = nested.values(rest, seen.states, inner, seen.time)
            excess = seen.discount * (seen.values[0] - holding)
        taken = excess * product.exercises(seen)
        gaps.append(excess - taken - gained)
        gained = gained + taken
    gap = estimate(torch.stack(gaps).amax(0).reshape(2, -1).mean(0))
    return Bounds(lower, Estimate(lower.price + gap.price, math.hypot(lower.error, gap.error)))


def _features(seen: Observation, one_factor: bool) -> Tensor:
    if one_factor:
        return seen.states.detach()
    now, *later = seen.values
    return torch.column_stack([now, *(value - now for value in later), seen.variances]).detach()
