"""The box of contracts, rates and Heston parameters that surrogates are trained on and trusted in.

A market widens the default box only along a coarse ladder, so that a new day seldom retrains a
network, and markets whose fits are alike share one.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from volflow.core.arrays import Floats

Domain = Mapping[str, Sequence[float]]
"""The lowest and highest value of each quantity."""

# The rungs beyond the default box. Past the last, a price is left to the exact pricer.
_LADDERS: dict[str, Sequence[float]] = {
    "v0": (0.0004, 0.0016, 1.44, 4.0),
    "kappa": (0.05, 32.0, 64.0),
    "theta": (0.001, 0.0025, 1.0, 4.0),
    "xi": (0.025, 5.0, 8.0, 12.0),
    "rho": (-0.99, -1.0, 0.5, 0.9),
    "feller": (0.015,),
    "rate": (-0.03, 0.1, 0.15, 0.25),
    "dividend_yield": (-0.05, -0.02, 0.1, 0.2),
}
_LABELS = {"feller": "2 kappa theta / xi^2"}


def name_domain(default: Domain, history: pd.DataFrame) -> str:
    """The fewest rungs that hold each row of `history`: "default", or like "v0-1,xi+2"."""
    steps = []
    for name in _LADDERS:
        values = quantity(history, name)
        for direction, limits in _limits(default, name).items():
            beyond = values.min() < limits[:-1] if direction == "-" else values.max() > limits[:-1]
            if beyond.any():
                steps.append(f"{name}{direction}{beyond.sum()}")
    return ",".join(steps) or "default"


def domain_named(default: Domain, domain_name: str) -> dict[str, list[float]]:
    domain = {name: list(limits) for name, limits in default.items()}
    for name, direction, count in re.findall(r"(\w+)([+-])(\d)", domain_name):
        domain[name][direction == "+"] = float(_limits(default, name)[direction][int(count)])
    return domain


def _limits(default: Domain, name: str) -> dict[str, Floats]:
    """Downward and upward: the default limit, and then the rungs beyond it."""
    (low, high), rungs = default[name], np.sort(_LADDERS[name])
    return {
        "-": np.append(low, rungs[rungs < low][::-1]),
        "+": np.append(high, rungs[rungs > high]),
    }


def quantity(contracts: pd.DataFrame, name: str) -> "pd.Series[float]":
    """One of the domain's quantities; NaN where these contracts do not have it."""
    if name == "feller":
        return 2 * contracts["kappa"] * contracts["theta"] / contracts["xi"] ** 2
    column, per_spot, _ = name.partition("_over_spot")
    if column not in contracts:
        return pd.Series(np.nan, contracts.index)
    return contracts[column] / contracts["spot"] if per_spot else contracts[column]


def outside(domain: Domain, contracts: pd.DataFrame) -> "pd.Series[str]":
    """For each contract, a quantity that is out of the box; empty where none is."""
    reasons = np.full(len(contracts), "", dtype=object)
    for name, (low, high) in reversed(list(domain.items())):
        values = quantity(contracts, name).to_numpy()
        # The slack lets in a value that is on the limit but for rounding.
        beyond = (values < low - 1e-9 * abs(low)) | (values > high + 1e-9 * abs(high))
        label = _LABELS.get(name, name.replace("_over_", " / "))
        reasons[beyond] = f"{label} is outside {low:.4g} to {high:.4g}"
    return pd.Series(reasons, contracts.index, dtype=object)
