"""Fixed-strike Asian options under Heston, paid at expiry, fresh or part-way through.

Oracles: the tables of Kim et al. (2016), Ballestra et al. (2007) and Zeng and Kwok (2013).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import Floats, Integers, as_floats, broadcast, encode, require, signs
from volflow.core.errors import InputError
from volflow.core.threads import run_in_chunks
from volflow.pricing.asian_arithmetic import Effort, arithmetic_forward, choose_substeps, put_gaps
from volflow.pricing.asian_control import plan_control
from volflow.pricing.asian_geometric import GeometricAverage
from volflow.pricing.contract_types import AVERAGES, MAX_FIXINGS
from volflow.pricing.heston import Heston
from volflow.pricing.heston_transform import mean_variance
from volflow.pricing.valuation import DEFAULT_TOLERANCE, Valuation, check_count, check_terms

_REPLICATES = 16
_PATHS = (256, 1024, 4096, 16384, 65536)
_MOST_PATHS_FOR_GREEKS = 256  # they only correct the closed form's, by a few percent
_MOST_PATH_STEPS = 4e8  # some five seconds
_FOURIER_ERROR = 1e-11


def asian_price(
    model: Heston,
    kind: ArrayLike,
    *,
    average: ArrayLike,
    spot: ArrayLike,
    strike: ArrayLike,
    t: ArrayLike,
    rate: ArrayLike,
    n_fixings: ArrayLike | None = None,
    dividend_yield: ArrayLike = 0.0,
    fixing_times: ArrayLike | None = None,
    n_past_fixings: ArrayLike = 0,
    past_average: ArrayLike = math.nan,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
) -> Valuation:
    """Price Asian options to `tolerance` x spot; `.error` says what was reached.

    The fixings still to come are at i t / n_fixings for i = 1..n, or at `fixing_times`, one
    schedule for all the contracts. `past_average` is of the same kind as `average`.
    """
    schedule = _schedule(fixing_times, n_fixings)
    batch = broadcast(
        kind=signs(kind),
        average=encode("average", average, AVERAGES),
        spot=spot,
        strike=strike,
        t=t,
        rate=rate,
        dividend_yield=dividend_yield,
        n_fixings=schedule.size if n_fixings is None else n_fixings,
        n_past_fixings=n_past_fixings,
        past_average=past_average,
    )
    sign, geometric, spots, strikes, times, rates, yields, counts, past, so_far = batch.columns
    check_terms(
        spot=spots, strike=strikes, t=times, rate=rates, dividend_yield=yields, tolerance=tolerance
    )
    check_count("n_fixings", counts, 1, MAX_FIXINGS)
    check_count("n_past_fixings", past := np.nan_to_num(past), 0, 10**6)
    so_far = np.where(past > 0, so_far, spots)
    valid = (past == 0) | ((so_far > 0) & (so_far < math.inf))
    require("past_average", so_far, valid, "positive where there are past fixings")
    if schedule.size:
        require(
            "t", times, ~(times < schedule[-1] * (1 - 1e-12)), "no earlier than the last fixing"
        )
        require("n_fixings", counts, counts == schedule.size, "the number of fixing_times")

    known = np.flatnonzero(~np.isnan(spots + strikes + times + rates + yields + counts))
    shared = np.column_stack([geometric, times, rates, rates - yields, counts, past])[known]
    distinct, members = np.unique(shared, axis=0, return_inverse=True)
    rows_of = np.split(known[np.argsort(members, kind="stable")], np.cumsum(np.bincount(members)))
    groups = []
    for (is_geometric, end, r, drift, count, done), rows in zip(distinct, rows_of, strict=False):
        dates = schedule if schedule.size else end * np.arange(1, count + 1) / count
        terms = sign[rows], spots[rows], strikes[rows], so_far[rows]
        groups.append(
            _Group(
                model,
                rows,
                bool(is_geometric),
                dates,
                end,
                r,
                drift,
                count / (count + done),
                *terms,
            )
        )

    prices, errors = np.full((2, batch.size), np.nan)
    efforts: dict[int, Effort | None] = {}

    def work(part: slice) -> None:
        for i, group in enumerate(groups[part], part.start):
            prices[group.rows], errors[group.rows], efforts[i] = group.price(tolerance, seed)

    run_in_chunks(work, len(groups), grain=1)
    greeks = partial(_greeks, groups, efforts, batch.size)
    return Valuation(batch.restore(prices), batch.restore(errors), batch, model, greeks)


def _schedule(fixing_times: ArrayLike | None, n_fixings: ArrayLike | None) -> Floats:
    if fixing_times is None:
        if n_fixings is None:
            raise InputError("an Asian option needs n_fixings or fixing_times")
        return np.empty(0)
    times = np.sort(as_floats("fixing_times", fixing_times), axis=None)
    require("fixing_times", times, times > 0, "in the future (count today's as a past fixing)")
    require("fixing_times", times, np.diff(times, prepend=0) > 0, "all different")
    return times


def _greeks(groups: list["_Group"], efforts: dict[int, Effort | None], size: int) -> Floats:
    greeks = np.full((4, size), np.nan)

    def work(part: slice) -> None:
        for i, group in enumerate(groups[part], part.start):
            greeks[:, group.rows] = group.greeks(efforts[i])

    run_in_chunks(work, len(groups), grain=1)
    return greeks


@dataclass(frozen=True)
class _Group:
    """Contracts that share a schedule, and so one transform and one set of paths."""

    model: Heston
    rows: Integers
    geometric: bool
    dates: Floats
    t: float
    rate: float
    drift: float
    share: float
    """Of the fixings, that are still to come."""
    sign: Floats
    spot: Floats
    strike: Floats
    past_average: Floats

    def price(self, tolerance: float, seed: int) -> tuple[Floats, Floats, Effort | None]:
        """Prices, errors, and the simulation that the hardest contract needed."""
        if self.t == 0:
            return self._payoff(), 0 * self.spot, None
        prices, errors = self._closed_form()[0], _FOURIER_ERROR * self.spot
        if self.geometric or self.dates.size == 1:
            return prices, errors, None

        spread = arithmetic_forward(self.dates, self.drift) - self._average().forward
        substeps, bias = choose_substeps(self.model, self.dates, spread, tolerance / 3)
        scale, gaps = self._scale(), np.zeros_like(prices)
        simulate, unsettled = self._simulator(), np.ones(prices.size, dtype=bool)
        for paths in _PATHS:
            effort = Effort(substeps, _REPLICATES, paths, seed)
            draws = simulate(self._reduced_strike()[unsettled], effort)
            # The second term is for what so few paths meet that the replicates do not show it.
            noise = 3 * draws.std(axis=0, ddof=1) / math.sqrt(_REPLICATES) + abs(spread) / paths
            gaps[unsettled] = draws.mean(axis=0)
            errors[unsettled] = scale[unsettled] * (noise + bias + tolerance / 20)
            unsettled &= errors > tolerance * self.spot
            if not unsettled.any() or 4 * paths * _REPLICATES * substeps.sum() > _MOST_PATH_STEPS:
                break
        return np.maximum(prices + scale * gaps, 0.0), errors, effort

    def greeks(self, effort: Effort | None) -> Floats:
        """Those of the closed form, plus bumps of the simulated gap on the same random numbers."""
        if self.t == 0:
            return np.zeros((4, self.rows.size))
        _, delta, gamma, by_v0 = self._closed_form()
        nudge = 1e-3 * self.dates[0]
        theta = (self._aged(nudge)._closed_form()[0] - self._aged(-nudge)._closed_form()[0]) / (
            2 * nudge
        )
        greeks = np.array([delta, gamma, by_v0, theta])
        if effort is None:
            return greeks

        effort = effort._replace(paths=min(effort.paths, _MOST_PATHS_FOR_GREEKS))
        step = min(
            0.1 * math.sqrt(mean_variance(self.model.parameters, self.t) * self.dates.mean()), 0.1
        )
        moved = [replace(self, spot=self.spot * (1 + move)) for move in (-step, 0, step)]
        down, here, up = self._gaps(moved, effort)
        greeks[0] += (up - down) / (2 * step * self.spot)
        greeks[1] += (up + down - 2 * here) / (step * self.spot) ** 2
        low, high = 0.8 * self.model.v0, 1.2 * self.model.v0 + 1e-4
        below, above = (replace(self, model=replace(self.model, v0=v0)) for v0 in (low, high))
        greeks[2] += (above._gaps([above], effort)[0] - below._gaps([below], effort)[0]) / (
            high - low
        )
        nudge = min(0.5 * self.dates[0], 0.05 * self.t)
        older, younger = self._aged(nudge), self._aged(-nudge)
        greeks[3] += (older._gaps([older], effort)[0] - younger._gaps([younger], effort)[0]) / (
            2 * nudge
        )
        return greeks

    def _average(self) -> GeometricAverage:
        power = self.share if self.geometric else 1.0
        return GeometricAverage(self.model, self.dates, self.drift, power)

    def _simulator(self) -> Callable[[Floats, Effort], Floats]:
        """`put_gaps` as a function of the reduced strikes and the effort."""
        market = self.model, self.dates, self.drift
        return partial(put_gaps, *market, self._average().forward, control=plan_control(*market))

    def _aged(self, time: float) -> "_Group":
        return replace(self, dates=self.dates - time, t=self.t - time)

    def _scale(self) -> Floats:
        """What a unit of the coming fixings' average over the spot is worth today."""
        if self.geometric:
            level: Floats = self.spot**self.share * self.past_average ** (1 - self.share)
        else:
            level = self.share * self.spot
        return level * math.exp(-self.rate * self.t)

    def _reduced_strike(self) -> Floats:
        """In those units. It is not positive if the past fixings alone exceed the strike."""
        settled = 0.0 if self.geometric else (1 - self.share) * self.past_average
        return (self.strike - settled) * math.exp(-self.rate * self.t) / self._scale()

    def _payoff(self) -> Floats:
        return self._scale() * np.maximum(self.sign * (1 - self._reduced_strike()), 0.0)

    def _closed_form(self) -> Floats:
        """Price, delta, gamma and derivative by v0; for an arithmetic average, without the gap."""
        strike, power = self._reduced_strike(), self.share if self.geometric else 1.0
        if self.geometric:
            rows = self._average().options(self.sign, strike)
        else:
            rows = self._average().options(-1.0, strike.clip(1e-100)) * (strike > 0)
            forward = arithmetic_forward(self.dates, self.drift)
            rows[0] += (self.sign > 0) * (forward - strike)
            rows[1] += (self.sign > 0) * forward
        rows[2] = power * (power * rows[2] + (power - 1) * rows[1]) / self.spot**2
        rows[1] *= power / self.spot
        return rows * self._scale()

    def _gaps(self, versions: list["_Group"], effort: Effort) -> Floats:
        """The gap's present value for versions of this group that differ only in the spot."""
        strikes = np.concatenate([version._reduced_strike() for version in versions])
        gaps = self._simulator()(strikes, effort).mean(axis=0)
        values: Floats = gaps.reshape(len(versions), -1) * [each._scale() for each in versions]
        return values
