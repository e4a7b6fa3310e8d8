"""The kinds of value that a parameter may take."""

from collections.abc import Callable, Sized
from math import inf
from numbers import Integral, Real
from types import UnionType
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor

# Past these, sums of votes and their quotients would leave the range of float64.
SMALLEST, LARGEST = 1e-100, 1e100


class Kind(NamedTuple):
    """A set of values that a parameter takes."""

    words: str  # that describe it in an error
    holds: Callable[[Any], object]


def numbers(words: str, holds: Callable[[float], bool], base: type = Real) -> Kind:
    """Return the kind of the numbers of type `base` for which `holds` is true."""
    return Kind(
        words,
        lambda v: isinstance(v, base) and type(v) is not bool and holds(v),  # type: ignore[arg-type]
    )


def integers(low: int, high: float = inf) -> Kind:
    """Return the kind of the integers from `low` to `high`, both included."""
    span = f"of {low} or more" if high == inf else f"from {low} to {high}"
    return numbers(f"an integer {span}", lambda v: low <= v <= high, Integral)


def instances(words: str, base: type | UnionType) -> Kind:
    """Return the kind of the instances of a type, which these words describe."""
    return Kind(words, lambda v: isinstance(v, base))


def _is_classifier(value: object) -> bool:
    """Tell whether the value is an estimator that could be a classifier."""
    methods = ("fit", "predict", "get_params", "__sklearn_tags__")
    has_methods = all(hasattr(value, m) or hasattr(type(value), m) for m in methods)
    return has_methods and not isinstance(value, type) and not is_regressor(value)


def is_listing(value: object) -> bool:
    """Tell whether the value is an iterable other than a string."""
    return np.iterable(value) and not isinstance(value, str)


def collections(words: str) -> Kind:
    """Return the kind of the sized iterables, since a fit would use a generator up."""
    return Kind(words, lambda v: is_listing(v) and isinstance(v, Sized))


CLASSIFIER = Kind("an instance of a scikit-learn classifier", _is_classifier)
SPLITS = Kind(
    "a splitter or an iterable of splits",
    lambda v: is_listing(v) or (hasattr(v, "get_n_splits") and not isinstance(v, type)),
)
FLAG = instances("True or False", bool | np.bool_)
POSITIVE = numbers("a positive, finite number", lambda v: 0 < v < inf)
SHARE = numbers("a share in (0, 1]", lambda v: 0 < v <= 1)
PART = numbers("a share in (0, 1)", lambda v: 0 < v < 1)


def check(
    owner: str, name: str, value: object, allowed: tuple[Kind | str | None, ...]
) -> None:
    """Raise ValueError unless this parameter of `owner` has an `allowed` value."""
    kinds = [kind for kind in allowed if isinstance(kind, Kind)]
    words = [word for word in allowed if not isinstance(word, Kind)]
    is_word = isinstance(value, str | None) and value in words
    if not (is_word or any(kind.holds(value) for kind in kinds)):
        choices = " or ".join([*map(repr, words), *(kind.words for kind in kinds)])
        raise ValueError(
            f"The {name!r} parameter of {owner} must be {choices}. "
            f"Got {value!r} instead."
        )


def bounded(factor: float) -> float:
    """Return a rate or a temperature, clipped to where the arithmetic stays finite."""
    return min(max(float(factor), SMALLEST), LARGEST)
