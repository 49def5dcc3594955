"""Models fitted to a day's implied vols."""
