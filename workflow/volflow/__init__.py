"""From option chains to implied vols, Heston fits and neural pricers for exotic options.

Public names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Heston": "pricing.heston",
    "InputError": "core.errors",
    "VolflowError": "core.errors",
    "asian_price": "pricing.asian",
    "barrier_price": "pricing.barrier",
    "black_greeks": "pricing.black",
    "black_price": "pricing.black",
    "calibrate_heston": "surface.heston_calibration",
    "heston_price": "pricing.heston_vanilla",
    "implied_vol": "pricing.implied_vol",
    "load_surrogate": "exotics.surrogate",
    "read_chains": "market.reading",
    "solve_implied_vol": "pricing.implied_vol",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
