"""Pure pricers on arrays."""
