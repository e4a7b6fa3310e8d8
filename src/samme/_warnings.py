"""Warnings that point at the user's own line."""

import inspect
import warnings

# `fit` is set up by a context manager, and scikit-learn wraps it to serve callbacks.
INSIDE = "samme.", "contextlib", "sklearn.callback."


class RowOrderWarning(UserWarning):
    """Neighbouring rows are alike, so it matters where new rows will come from.

    Say so with ``groups`` or ``cv``, and the warning goes away.
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(INSIDE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
