"""Check the X, y and weights that the user passed, and turn them into arrays."""
