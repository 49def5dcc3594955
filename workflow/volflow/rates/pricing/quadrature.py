"""Bermudans and knock-outs in a one-factor Gaussian model, by backward induction with no paths.

Each date has its own Gauss-Legendre panels, which are split at the barrier and at the exercise
boundary. The integrands are then smooth, and the error is about 1e-8 of the price.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import brentq
from torch import Tensor

from volflow.rates.models.gaussian import GaussianModel
from volflow.rates.models.model import tensor
from volflow.rates.products.product import Event

_POINTS, _WEIGHTS = map(tensor, np.polynomial.legendre.leggauss(8))
_PANEL, _REACH = 2.5, 7.0  # standard deviations


class _Slice(NamedTuple):
    time: float
    nodes: Tensor
    masses: Tensor
    """The value at each node, times its quadrature weight."""


class Induction:
    """For products that may take what an event first observes, and then end.

    It can be asked for values at `times`, from states within the range of `states`.
    """

    def __init__(
        self,
        model: GaussianModel,
        events: Sequence[Event],
        states: Tensor,
        times: Sequence[float] = (0.0,),
    ) -> None:
        self._model = model
        self._slices: list[_Slice] = []
        dates, ends = [event.time for event in events], torch.stack(states.aminmax()).unsqueeze(1)
        means, deviation = model.forward_law(dates[-1], ends)
        low = float(min(ends[0], means[0]) - _REACH * deviation)
        high = float(max(ends[1], means[1]) + _REACH * deviation)
        for event in reversed(events):
            before = max(time for time in (0.0, *times, *dates) if time < event.time)
            after = min((time for time in dates if time > event.time), default=math.inf)
            span = min(event.time - before, after - event.time)
            panels = math.ceil((high - low) / (_PANEL * model.forward_law(span, ends)[1]))
            edges = torch.linspace(low, high, panels + 1, dtype=torch.float64)
            self._slices.insert(0, self._slice(event, edges))

    def __call__(self, time: float, states: Tensor) -> Tensor:
        """The value of the events after `time`. Torch can differentiate it by the states."""
        upcoming = bisect_right(self._slices, time, key=lambda each: each.time)
        if upcoming == len(self._slices):
            return states.new_zeros(len(states))
        date, nodes, masses = self._slices[upcoming]
        means, deviation = self._model.forward_law(date - time, states)
        squares = (nodes / deviation - (means / deviation).unsqueeze(1)).square()
        expected = squares.clamp(max=200).mul(-0.5).exp() @ masses  # subnormals are slow
        discount = self._model.bond_prices(time, states, tensor([date]))[:, 0]
        return discount * expected / (deviation * math.sqrt(2 * math.pi))

    def _slice(self, event: Event, edges: Tensor) -> _Slice:
        def gain(states: Tensor) -> Tensor:
            taken = event.observes[0].value(self._model, event.time, states)
            return taken - self(event.time, states)

        bonds = event.survives_if
        margin = partial(bonds.value, self._model, event.time) if bonds else None
        for function in filter(None, [margin, gain if event.observes else None]):
            edges = torch.cat([edges, _zeros(function, edges)]).sort().values
        radii = edges.diff().unsqueeze(1) / 2
        nodes = (edges[:-1].unsqueeze(1) + radii * (1 + _POINTS)).reshape(-1, 1)
        weights = (radii * _WEIGHTS).flatten()
        if margin:
            alive = margin(nodes) > 0
            nodes, weights = nodes[alive], weights[alive]
        values = self(event.time, nodes) + (gain(nodes).relu() if event.observes else 0)
        return _Slice(event.time, nodes[:, 0], values * weights)


def _zeros(function: Callable[[Tensor], Tensor], edges: Tensor) -> Tensor:
    crossed = (function(edges.unsqueeze(1)) > 0).diff()
    brackets = zip(edges[:-1][crossed].tolist(), edges[1:][crossed].tolist(), strict=True)
    return tensor([brentq(lambda x: float(function(tensor([[x]]))), *ends) for ends in brackets])
