"""X, y and weights, from whatever the user passed to arrays."""
