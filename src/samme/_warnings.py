"""Warnings that point at the user's own line."""

import inspect
import warnings

# scikit-learn wraps `fit` to serve callbacks.
INSIDE = "samme.", "sklearn.callback."


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(INSIDE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
