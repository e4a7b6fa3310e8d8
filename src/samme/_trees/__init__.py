"""The tree engine: prepare, grow, predict. It knows nothing about boosting."""
