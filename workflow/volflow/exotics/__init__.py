"""Neural surrogates for barrier and Asian options under Heston."""
