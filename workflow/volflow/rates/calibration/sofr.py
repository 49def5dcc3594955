"""The zero curve of par SOFR swap rates, with no holiday calendar. QuantLib is the oracle."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import newton

DAY_COUNT = 365 / 360
"""What a year accrues under Actual/360."""


def sofr_zero_curve(rates: Mapping[float, float]) -> tuple[list[float], list[float]]:
    """Times and zero rates, from decimal rates by tenor in months.

    The fixed leg pays yearly, with any short period first. Forwards are flat between tenors.
    """
    times, logs = [0.0], [0.0]

    def swap_value(log_discount: float, rate: float, maturity: float) -> float:
        dates = np.arange(maturity, 1e-9, -1.0)[::-1]
        discounts = np.exp(np.interp(dates, [*times, maturity], [*logs, log_discount]))
        fixed = rate * DAY_COUNT * np.diff(dates, prepend=0.0) @ discounts
        return float(1 - discounts[-1] - fixed)

    for months, rate in sorted(rates.items()):
        maturity = months / 12
        logs.append(float(newton(swap_value, -rate * maturity, args=(rate, maturity), tol=1e-13)))
        times.append(maturity)
    return times[1:], (-np.array(logs[1:]) / times[1:]).tolist()
