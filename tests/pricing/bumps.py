"""Greeks by bumping a pricer that takes the model, the spot and the time that has passed."""

from dataclasses import replace


def bumped_greeks(price, model, *, spot_step, time_step):
    down, here, up = (price(model, 100 + move, 0) for move in (-spot_step, 0, spot_step))
    low, high = (
        price(replace(model, v0=(model.v0**0.5 + move) ** 2), 100, 0) for move in (-0.01, 0.01)
    )
    earlier, later = (price(model, 100, move) for move in (-time_step, time_step))
    return (
        (up - down) / (2 * spot_step),
        (up + down - 2 * here) / spot_step**2,
        (high - low) / 0.02,
        (later - earlier) / (2 * time_step),
    )
