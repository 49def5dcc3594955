"""Black (1976) prices and Greeks. Oracles: mpmath, and the tables of Haug (1998)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volflow.core.arrays import (
    Batch,
    Columns,
    Floats,
    Values,
    broadcast,
    require_non_negative,
    require_positive,
    signs,
)
from volflow.core.kernel import inline, kernel
from volflow.core.threads import run_in_chunks
from volflow.numerics.elementary import log, log_ratio
from volflow.numerics.normal import mills_ratio
from volflow.pricing.normalised_black import normalised_black

_GRAIN = 50_000
_LANES = 256


class Greeks(NamedTuple):
    """A price and its derivatives: per unit of spot, vol or rate, and per year of time passing."""

    price: Values
    delta: Values
    gamma: Values
    vega: Values
    theta: Values
    rho: Values
    dividend_rho: Values


def black_price(
    kind: ArrayLike,
    *,
    forward: ArrayLike,
    strike: ArrayLike,
    t: ArrayLike,
    vol: ArrayLike,
    discount: ArrayLike = 1.0,
) -> Values:
    """The present value of a European option. At t = 0 or vol = 0 it is the intrinsic value."""
    batch = broadcast(
        kind=signs(kind), forward=forward, strike=strike, t=t, vol=vol, discount=discount
    )
    prices = np.empty(batch.size)

    def work(part: slice) -> None:
        if not _prices(batch.rows(part), prices[part]):
            _explain(batch)

    run_in_chunks(work, batch.size, grain=_GRAIN)
    return batch.restore(prices)


def black_greeks(
    kind: ArrayLike,
    *,
    forward: ArrayLike,
    strike: ArrayLike,
    t: ArrayLike,
    vol: ArrayLike,
    discount: ArrayLike = 1.0,
    spot: ArrayLike | None = None,
) -> Greeks:
    """Black-Scholes Greeks, with the rate and dividend yield that `discount` and `forward` imply.

    Without `spot` the underlying is the forward itself, as for an option on a future.
    """
    batch = broadcast(
        kind=signs(kind),
        forward=forward,
        strike=strike,
        t=t,
        vol=vol,
        discount=discount,
        spot=forward if spot is None else spot,
    )
    greeks = np.empty((len(Greeks._fields), batch.size))

    def work(part: slice) -> None:
        if not _greeks(batch.rows(part), greeks, part.start):
            _explain(batch)

    run_in_chunks(work, batch.size, grain=_GRAIN)
    result = Greeks(*(batch.restore(row) for row in greeks))
    if spot is None:  # a future does not move with the rate, and pays no dividend
        return result._replace(rho=result.rho + result.dividend_rho, dividend_rho=0 * result.price)
    return result


def _explain(batch: Batch) -> None:
    _, forward, strike, t, vol, discount, *spot = batch.columns
    require_positive(forward=forward, strike=strike, discount=discount)
    require_non_negative(t=t, vol=vol)
    require_positive(spot=spot[0])


@inline
def _refused(forward: float, strike: float, t: float, vol: float, discount: float) -> bool:
    too_low = (forward <= 0.0) | (strike <= 0.0) | (discount <= 0.0) | (t < 0.0) | (vol < 0.0)
    return too_low | (forward + strike + t + vol + discount == math.inf)


@inline
def undiscounted_black(sign: float, forward: float, strike: float, s: float) -> tuple[float, float]:
    """The price at total volatility s = vol sqrt(t), and its derivative by s."""
    scale = math.sqrt(forward * strike)
    value, vega = normalised_black(abs(log_ratio(forward, strike)), s, min(forward, strike) / scale)
    return scale * value + max(sign * (forward - strike), 0.0), scale * vega


@kernel
def _prices(options: Columns, prices: Floats) -> bool:
    sign, forward, strike, t, vol, discount = options
    refused = False
    for i in range(prices.size):
        refused |= _refused(forward[i], strike[i], t[i], vol[i], discount[i])
        s = vol[i] * math.sqrt(t[i])
        prices[i] = discount[i] * undiscounted_black(sign[i], forward[i], strike[i], s)[0]
    return not refused


@kernel
def _greeks(options: Columns, greeks: Floats, offset: int) -> bool:
    sign, forward, strike, t, vol, discount, spot = options
    refused = False
    # Rows at known distances in one buffer cannot overlap, which lets the loop vectorise.
    block = np.empty(7 * _LANES)
    for start in range(0, sign.size, _LANES):
        lanes = min(_LANES, sign.size - start)
        for lane in range(lanes):
            i = np.uint64(start + lane)
            f, k, d, root_t = forward[i], strike[i], discount[i], math.sqrt(t[i])
            refused |= _refused(f, k, t[i], vol[i], d) | (spot[i] <= 0.0) | (spot[i] == math.inf)
            s = max(vol[i] * root_t, 1e-150)
            value, by_s = undiscounted_black(sign[i], f, k, s)
            d1 = sign[i] * (log_ratio(f, k) / s + 0.5 * s)
            tail = by_s * mills_ratio(abs(d1))
            asset_leg = d * sign[i] * (tail if d1 < 0.0 else f - tail)
            price, per_spot, per_year = d * value, 1.0 / spot[i], 1.0 / max(t[i], 1e-300)
            carry = log(d) * price + log(f * per_spot) * asset_leg
            block[lane] = price
            block[lane + _LANES] = asset_leg * per_spot
            block[lane + 2 * _LANES] = d * by_s * per_spot * per_spot / s
            block[lane + 3 * _LANES] = d * by_s * root_t
            block[lane + 4 * _LANES] = -(0.5 * d * by_s * s + carry) * per_year
            block[lane + 5 * _LANES] = t[i] * (asset_leg - price)
            block[lane + 6 * _LANES] = -t[i] * asset_leg
        for row in range(7):
            target, source = greeks[row, offset + start :], block[row * _LANES :]
            for lane in range(lanes):
                target[lane] = source[lane]
    return not refused
