"""Warnings that point at the user's own line."""

import inspect
import warnings

# The packages that stand between a user's line and ours, as in a Pipeline or a search.
BETWEEN = {"samme", "contextlib", "functools", "joblib", "sklearn"}


class RowOrderWarning(UserWarning):
    """Neighbouring rows are alike, so it matters where new rows will come from.

    Say so with ``groups`` or ``cv``, and the warning goes away.
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the nearest line of the user's own."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in BETWEEN:
            break
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
