"""The classical pricers, checked against each other, QuantLib and the market."""
