"""Check the labels, the groups, and the weights of rows and classes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from samme._data.hashing import hash_values, scramble
from samme._data.values import plain
from samme._types import Keys, Labels

MAX_CLASSES = 80_000  # a y with more is likely to be an ID or a measurement


def as_labels(y: ArrayLike, name: str = "y") -> NDArray:
    """Return y as a 1-D array of the same values, in a dtype that scikit-learn takes.

    Raise ValueError for missing labels or mixed types. `name` is y's name in messages.
    """
    is_arrow_dictionary = hasattr(getattr(y, "type", None), "index_type")
    if is_arrow_dictionary and hasattr(y, "to_pylist"):
        y = y.to_pylist()  # numpy would fill in its missing values
    labels = np.asarray(y)  # or scikit-learn turns nullable types into floats
    if labels.dtype.kind == "T":
        labels = labels.astype(object)
    labels = column_or_1d(labels, warn=True)
    are_text = set()
    if labels.dtype == object:
        are_text = {isinstance(label, str | bytes) for label in labels}
    if len(are_text) > 1 or _has_missing(y, labels):
        raise ValueError(
            f"{name} has missing labels or labels of mixed types. Drop the rows "
            "without a label, and give the others one type."
        )
    if False in are_text:  # objects such as numbers, for which numpy has a dtype
        return np.array(labels.tolist())
    return labels


def _has_missing(given: ArrayLike, y: NDArray) -> bool:
    """Tell whether any label is missing, from the labels as `given` and as the array y.

    NaN among floats is not counted, as scikit-learn has its own message for that.
    """
    if y.dtype.kind in "SU" and isinstance(given, list | tuple):
        y = np.array(given, object).ravel()  # NaN has become "nan"
    if y.dtype == object:
        return any(plain(label) is None for label in set(y))
    return np.ma.is_masked(given) or (y.dtype.kind in "mM" and bool(np.isnat(y).any()))


def accuracy(y: NDArray, predicted: NDArray, weights: ArrayLike | None) -> float:
    """Return the weighted share of correct predictions, for labels of any type."""
    if isinstance(predicted[0], bytes):  # which scikit-learn's metrics refuse
        y, predicted = (np.array([*map(plain, labels)]) for labels in (y, predicted))
    return accuracy_score(y, predicted, sample_weight=weights)


class Target(NamedTuple):
    """A table's labels, as the sorted classes and each row's position among them."""

    classes: NDArray  # sorted
    labels: Labels

    @property
    def y(self) -> NDArray:
        """Return each row's class, as the user named it."""
        return self.classes[self.labels]


def read_target(y: ArrayLike | None, name: str = "y") -> Target:
    """Check the class labels y, and return them as a Target.

    `name` is the argument's name, for error messages.
    """
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target y is None.")
    values = as_labels(y, name)
    values = check_array(values, ensure_2d=False, dtype=None, input_name=name)
    if values.dtype == object and not isinstance(values[0], str | bytes):
        raise ValueError(
            f"Unknown label type: {name} holds objects such as {values[0]!r}. Convert "
            "them to strings or whole numbers."
        )
    classes, labels = np.unique(values, return_inverse=True)
    if (n_classes := len(classes)) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that it is not an ID or a measurement, or merge its rare classes."
        )
    # It is slow on all the rows, which it needs only to warn that classes are many.
    if not isinstance(values[0], bytes):
        check_classification_targets(
            values if 2 * n_classes > len(values) else classes.repeat(2)
        )
    return Target(classes, labels.astype(np.int32))


def known_labels(y: ArrayLike | None, classes: NDArray, name: str) -> NDArray[np.intp]:
    """Return each label's position in the sorted `classes`, which must hold it.

    `name` is the argument's name, for error messages.
    """
    target = read_target(y, name)
    if unknown := set(target.classes.tolist()) - set(classes.tolist()):
        raise ValueError(
            f"{name} has labels that the training rows do not: {sorted(unknown)[:10]}. "
            "Drop those rows, or train on some of them."
        )
    return np.searchsorted(classes, target.classes)[target.labels]


def read_groups(groups: ArrayLike, n_rows: int) -> Keys:
    """Check `groups`, and return a hash of each row's group.

    A group has the same hash in any table or partition that it is in.
    """
    if np.shape(groups) not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups has shape {np.shape(groups)}. Give one group per row: ({n_rows},)."
        )
    values = np.ravel(groups)
    if _has_missing(groups, values) or (values != values).any():
        raise ValueError(
            "groups has missing values. Give each such row a group of its own."
        )
    if values.dtype.kind in "biumM":
        return scramble(values.astype(np.int64))
    return hash_values(values.tolist())


def read_weights(
    weights: ArrayLike | None,
    n_rows: int,
    name: str = "sample_weight",
    may_be_zero: bool = False,
) -> NDArray:
    """Check sample weights, and return one float for each row: 1 if they are None.

    `name` is the argument's name, for error messages. `may_be_zero` allows all the
    weights to be 0, as they may be in one partition of a table.
    """
    if weights is None or np.isscalar(weights):
        weights = np.full(n_rows, 1.0 if weights is None else weights)
    values = check_array(weights, ensure_2d=False, dtype=float, input_name=name)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {values.shape}. Give one weight per row: ({n_rows},)."
        )
    if values.min() < 0:
        raise ValueError(f"Negative values in {name}. Use weights of 0 or more.")
    if values.max() == 0 and not may_be_zero:
        raise ValueError(
            f"All weights in {name} are zero. Give a row a positive weight."
        )
    if values.max() > np.finfo(float).max / n_rows:
        raise ValueError(f"{name} is too large to sum. Divide it by a constant.")
    return values


def log_class_weights(
    class_weight: Mapping | str | None, classes: NDArray, totals: NDArray
) -> NDArray:
    """Return the log of each class's weight under the `class_weight` parameter.

    `totals` has each class's total sample weight. "balanced" takes its inverse, which
    is scikit-learn's weight up to a constant factor.
    """
    if class_weight is None:
        return np.zeros(len(classes))
    if isinstance(class_weight, str):
        return -np.log(np.where(totals > 0, totals, totals.max()))
    factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
        raise ValueError(
            "class_weight must hold finite weights of 0 or more, and not only zeros; "
            f"got {class_weight!r}."
        )
    return np.log(np.maximum(factors, np.finfo(float).tiny))
