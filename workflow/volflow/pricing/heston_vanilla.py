"""European options under Heston. Oracles: Lewis's reference prices, and QuantLib."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import (
    Floats,
    Values,
    broadcast,
    require_non_negative,
    require_positive,
    signs,
)
from volflow.core.threads import run_in_chunks
from volflow.pricing.black import black_greeks, black_price
from volflow.pricing.heston import Heston
from volflow.pricing.heston_fourier import BY_V0, DELTA, GAMMA, PRICE, integrate_expiries

TOLERANCE = 1e-15
WITH_GREEKS = (PRICE, DELTA, GAMMA, BY_V0)
_MOST_STRIKES = 512  # of one expiry in one pass: they stay in cache, and give threads work to share


class Chain:
    """Options sorted once by expiry and strike, so that they can be priced under many models."""

    def __init__(self, log_strike: Floats, t: Floats) -> None:
        self._order = np.lexsort((log_strike, t))
        self._log_strikes, times = log_strike[self._order], t[self._order]
        opens = np.ones(t.size + 1, dtype=bool)
        opens[1:-1] = times[1:] != times[:-1]
        opens[::_MOST_STRIKES] = True
        self._starts = np.flatnonzero(opens)
        self._times = times[self._starts[:-1]]
        self._rank = np.empty_like(self._order)
        self._rank[self._order] = np.arange(t.size)

    def integrate(
        self, model: Heston, quantities: Sequence[int], tolerance: float = TOLERANCE
    ) -> tuple[Floats, Floats]:
        """What `heston_fourier.integrate` gives, for every option, in the order first given."""
        total_vols = np.empty(self._rank.size)
        results = np.empty((len(quantities), self._rank.size))
        wanted = np.array(quantities)

        def work(part: slice) -> None:
            times, starts = self._times[part], self._starts[part.start : part.stop + 1]
            integrate_expiries(
                model.parameters,
                times,
                starts,
                self._log_strikes,
                wanted,
                tolerance,
                total_vols,
                results,
            )

        run_in_chunks(work, self._times.size, grain=32)
        return total_vols[self._rank], results.take(self._rank, axis=1)


def heston_price(
    model: Heston,
    kind: ArrayLike,
    *,
    forward: ArrayLike,
    strike: ArrayLike,
    t: ArrayLike,
    discount: ArrayLike = 1.0,
) -> Values:
    """The present value of European options, to about 1e-12 of the forward."""
    batch = broadcast(kind=signs(kind), forward=forward, strike=strike, t=t, discount=discount)
    sign, forwards, strikes, times, discounts = batch.columns
    require_positive(forward=forwards, strike=strikes, discount=discounts)
    require_non_negative(t=times)

    log_strike = np.log(strikes / forwards)
    live = (times > 0) & ~np.isnan(log_strike)
    total_vol, gap = np.zeros(batch.size), 0.0 * times
    total_vol[live], (gap[live],) = Chain(log_strike[live], times[live]).integrate(model, [PRICE])
    return batch.restore(discounts * price_from_gap(sign, forwards, strikes, total_vol, gap))


def price_from_gap(
    sign: Floats | float,
    forward: Floats | float,
    strike: Floats,
    total_vol: Floats | float,
    gap: Floats,
) -> Floats:
    """The undiscounted price: the Black control plus the gap, and never under intrinsic value."""
    control = black_price(sign, forward=forward, strike=strike, t=1.0, vol=total_vol)
    intrinsic = np.maximum(sign * (forward - strike), 0.0)
    price: Floats = np.maximum(control + np.sqrt(forward * strike) * gap, intrinsic)
    return price


def forward_greeks(
    sign: Floats | float,
    forward: Floats | float,
    strike: Floats,
    total_vol: Floats | float,
    sums: Floats,
) -> Floats:
    """Undiscounted P, F dP/dF, F^2 d2P/dF2 and dP/dv0, from the integrals WITH_GREEKS."""
    control = black_greeks(sign, forward=forward, strike=strike, t=1.0, vol=total_vol)
    rows: Floats = np.sqrt(forward * strike) * sums
    rows[0] = price_from_gap(sign, forward, strike, total_vol, sums[0])
    rows[1] += forward * control.delta
    rows[2] += forward * forward * control.gamma
    return rows


def vanilla_values(
    model: Heston,
    sign: Floats,
    spot: Floats,
    strike: Floats,
    t: Floats,
    rate: Floats,
    drift: Floats,
) -> Floats:
    """Rows of price, delta, gamma, derivative by v0 and theta, for columns with t > 0."""
    bumped = t * np.array([[1.0], [1 - 1e-4], [1 + 1e-4]])
    forward = spot * np.exp(drift * bumped)
    sign, strike = np.tile(sign, 3), np.tile(strike, 3)
    chain = Chain(np.log(strike / forward.ravel()), bumped.ravel())
    rows = forward_greeks(sign, forward.ravel(), strike, *chain.integrate(model, WITH_GREEKS))
    (price, sooner, later), delta, gamma, by_v0 = rows.reshape(4, 3, -1) * np.exp(-rate * bumped)
    return np.array(
        [price, delta[0] / spot, gamma[0] / spot**2, by_v0[0], (sooner - later) / (2e-4 * t)]
    )
