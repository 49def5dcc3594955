"""Interest-rate products by Monte Carlo with adjoints, and differential learning on top of it."""
