"""What each constructor parameter may be."""

from collections.abc import Callable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from sklearn.base import is_regressor

from samme._trees.data.binning import MAX_BINS

# Past these, sums of votes and their quotients would leave the range of float64.
SMALLEST, LARGEST = 1e-100, 1e100


class Kind(NamedTuple):
    words: str
    holds: Callable[[Any], Any]


def _numbers(words: str, holds: Callable[[Any], bool], base: type = Real) -> Kind:
    return Kind(
        words, lambda v: isinstance(v, base) and type(v) is not bool and holds(v)
    )


def _integers(low: int, high: float = inf) -> Kind:
    span = f"of {low} or more" if high == inf else f"from {low} to {high}"
    return _numbers(f"an integer {span}", lambda v: low <= v <= high, Integral)


def _instances(words: str, base: Any) -> Kind:
    return Kind(words, lambda v: isinstance(v, base))


def _is_classifier(value: Any) -> bool:
    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    has_methods = all(hasattr(value, m) or hasattr(type(value), m) for m in methods)
    return has_methods and not isinstance(value, type) and not is_regressor(value)


FLAG = _instances("True or False", bool | np.bool_)
POSITIVE = _numbers("a positive, finite number", lambda v: 0 < v < inf)
SHARE = _numbers("a share in (0, 1]", lambda v: 0 < v <= 1)
PART = _numbers("a share in (0, 1)", lambda v: 0 < v < 1)
ALLOWED: dict[str, list[Kind | str | None]] = {
    "estimator": [
        None,
        Kind("an instance of a scikit-learn classifier", _is_classifier),
    ],
    "n_estimators": [_integers(1)],
    "learning_rate": ["auto", POSITIVE],
    "max_leaf_nodes": ["auto", None, _integers(2)],
    "max_depth": ["auto", None, _integers(1)],
    "min_samples_leaf": ["auto", PART, _integers(1)],
    "max_features": ["auto", "sqrt", "log2", None, SHARE, _integers(1)],
    "sample_size": ["auto", None, _integers(1)],
    "categorical_features": [
        "from_dtype",
        None,
        Kind("a list of columns", lambda v: np.iterable(v) and not isinstance(v, str)),
    ],
    "smoothing": ["auto", _numbers("a number in [0, 1)", lambda v: 0 <= v < 1)],
    "class_weight": [
        None,
        "balanced",
        _instances("a dict of weights by class", Mapping),
    ],
    "subsample": [SHARE],
    "temperature": ["auto", POSITIVE],
    "engine": ["auto", "native", "sklearn"],
    "max_bins": ["auto", None, _integers(2, MAX_BINS)],
    "early_stopping": [FLAG],
    "validation_fraction": [None, PART, _integers(1)],
    "n_iter_no_change": [_integers(1)],
    "tol": [_numbers("a number of 0 or more", lambda v: v >= 0)],
    "scoring": [
        None,
        _instances("the name of a scorer", str),
        Kind("a callable", callable),
    ],
    "warm_start": [FLAG],
    "n_jobs": [None, _numbers("an integer other than 0", lambda v: v != 0, Integral)],
    "verbose": [FLAG, _integers(0)],
    "random_state": [
        None,
        _integers(0, 2**32 - 1),
        _instances("a RandomState", RandomState),
    ],
}


def check_parameters(owner: str, parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        kinds = [k for k in ALLOWED.get(name, ()) if isinstance(k, Kind)]
        words = [k for k in ALLOWED.get(name, ()) if not isinstance(k, Kind)]
        is_word = isinstance(value, str | None) and value in words
        if name in ALLOWED and not (is_word or any(k.holds(value) for k in kinds)):
            choices = " or ".join([*map(repr, words), *(k.words for k in kinds)])
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {choices}. "
                f"Got {value!r} instead."
            )


def bounded(factor: float) -> float:
    return min(max(float(factor), SMALLEST), LARGEST)
