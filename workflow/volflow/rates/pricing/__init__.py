"""The Monte Carlo engine, and the closed forms and quadratures that it is checked against."""
