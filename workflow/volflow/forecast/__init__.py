"""Forecasts of a surface, and the walk-forward study that says how far to trust them."""
