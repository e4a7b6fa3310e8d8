"""What each constructor parameter may be."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from samme._trees.binning import MAX_BINS

# Past these, sums of votes and their quotients would leave the range of float64.
SMALLEST, LARGEST = 1e-100, 1e100


def _integer(value: Any, low: float, high: float = inf) -> bool:
    return isinstance(value, Integral) and _number(value, low, high)


def _number(value: Any, low: float, high: float) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and low <= float(value) <= high


def _word(value: Any, *words: str | None) -> bool:
    return isinstance(value, str | None) and value in words


def _is_classifier(value: Any) -> bool:
    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    return (
        not isinstance(value, type)
        and all(
            hasattr(value, method) or hasattr(type(value), method) for method in methods
        )
        and not is_regressor(value)
    )


FLAG = "True or False", lambda v: isinstance(v, bool | np.bool_)
COUNT = "an integer of 1 or more", lambda v: _integer(v, 1)
ALLOWED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "estimator": (
        "None or an instance of a scikit-learn classifier",
        lambda v: v is None or _is_classifier(v),
    ),
    "n_estimators": COUNT,
    "learning_rate": (
        "a positive, finite number",
        lambda v: _number(v, 0, inf) and 0 < v < inf,
    ),
    "smoothing": (
        '"auto" or a number in [0, 1)',
        lambda v: _word(v, "auto") or (_number(v, 0, 1) and v < 1),
    ),
    "class_weight": (
        'None, "balanced" or a dict from class to weight',
        lambda v: _word(v, None, "balanced") or isinstance(v, Mapping),
    ),
    "subsample": ("a number in (0, 1]", lambda v: _number(v, 0, 1) and v > 0),
    "temperature": (
        '"auto" or a positive, finite number',
        lambda v: _word(v, "auto") or (_number(v, 0, inf) and 0 < v < inf),
    ),
    "engine": (
        '"auto", "native" or "sklearn"',
        lambda v: _word(v, "auto", "native", "sklearn"),
    ),
    "max_bins": (
        f'"auto", None or an integer from 2 to {MAX_BINS}',
        lambda v: _word(v, "auto", None) or _integer(v, 2, MAX_BINS),
    ),
    "early_stopping": FLAG,
    "validation_fraction": (
        "a share in (0, 1), a number of rows, or None",
        lambda v: v is None or _integer(v, 1) or (_number(v, 0, 1) and 0 < v < 1),
    ),
    "n_iter_no_change": COUNT,
    "tol": ("a number of 0 or more", lambda v: _number(v, 0, inf)),
    "scoring": (
        "None, the name of a scorer, or a callable",
        lambda v: isinstance(v, str | None) or callable(v),
    ),
    "warm_start": FLAG,
    "n_jobs": (
        "None or an integer other than 0",
        lambda v: v is None or (_integer(v, -inf) and v != 0),
    ),
    "verbose": (
        "an integer of 0 or more",
        lambda v: FLAG[1](v) or _integer(v, 0),
    ),
    "random_state": (
        "None, an integer from 0 to 2**32 - 1, or a numpy RandomState",
        lambda v: (
            isinstance(v, np.random.RandomState | None) or _integer(v, 0, 2**32 - 1)
        ),
    ),
}


def check_parameters(estimator: Any) -> None:
    for name, value in estimator.get_params(deep=False).items():
        if name in ALLOWED and not ALLOWED[name][1](value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{ALLOWED[name][0]}. Got {value!r} instead."
            )


def bounded(factor: float) -> float:
    return min(max(float(factor), SMALLEST), LARGEST)
