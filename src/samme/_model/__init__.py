"""The fitted model and its saved forms."""
