"""The words that name kinds of contract, and the numbers that stand for them in arrays."""

BARRIER_TYPES = {"up-out": 1.0, "down-out": -1.0, "up-in": 2.0, "down-in": -2.0}
"""The sign is the barrier's side, and a size of two is a knock-in."""
AVERAGES = {"arithmetic": 0.0, "geometric": 1.0}
GREEKS = ["delta", "gamma", "vega", "theta_decay"]
"""As columns, where `theta` is taken by Heston's parameter."""
MAX_OBSERVATIONS = 5_000
MAX_FIXINGS = 10_000
