"""A simulated market, for a first run with no data."""
