"""A real curve and real volatilities, and the fit of each model to them."""
