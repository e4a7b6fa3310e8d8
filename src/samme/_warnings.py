"""Warnings that point at the user's own line."""

import inspect
import warnings

# The packages that stand between a user's line and ours, as in a Pipeline or a search.
LIBRARY_PACKAGES = {"samme", "contextlib", "functools", "joblib", "sklearn"}


class RowOrderWarning(UserWarning):
    """Neighbouring rows are alike, so it matters where new rows will come from.

    Say so with ``groups`` or ``cv``, and the warning goes away.
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that points at the nearest calling line in the user's code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back:
        if (
            frame.f_globals.get("__name__", "").partition(".")[0]
            not in LIBRARY_PACKAGES
        ):
            break
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
