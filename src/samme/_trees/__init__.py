"""The tree engine. It knows nothing about boosting."""
