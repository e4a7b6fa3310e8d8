"""Check the labels, the groups, and the weights of rows and classes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from samme._data.hashing import hash_values, scramble
from samme._data.values import plain
from samme._types import Keys, Labels

MAX_CLASSES = 80_000


def as_labels(y: Any, name: str = "y") -> NDArray:
    """In a dtype that scikit-learn takes, with the same values."""
    if getattr(getattr(y, "type", None), "index_type", None):
        y = y.to_pylist()  # numpy would fill the gaps of an Arrow dictionary
    given, y = y, np.asarray(y)  # or scikit-learn turns nullable types into floats
    y = column_or_1d(y.astype(object) if y.dtype.kind == "T" else y, warn=True)
    kinds = {isinstance(v, str | bytes) for v in y} if y.dtype == object else set()
    if len(kinds) > 1 or _has_gaps(given, y):
        raise ValueError(
            f"{name} has missing labels or labels of mixed types. Drop the rows "
            "without a label, and give the others one type."
        )
    return np.array(y.tolist()) if False in kinds else y


def _has_gaps(given: Any, y: NDArray) -> bool:
    """Other than NaN among floats, for which scikit-learn has its own words."""
    if y.dtype.kind in "SU" and isinstance(given, list | tuple):
        y = np.array(given, object).ravel()  # NaN has become "nan"
    if y.dtype == object:
        return any(plain(label) is None for label in set(y))
    return np.ma.is_masked(given) or (y.dtype.kind in "mM" and bool(np.isnat(y).any()))


def accuracy(y: NDArray, predicted: NDArray, weights: Any) -> float:
    if isinstance(predicted[0], bytes):  # which scikit-learn's metrics refuse
        y, predicted = (np.array([*map(plain, labels)]) for labels in (y, predicted))
    return accuracy_score(y, predicted, sample_weight=weights)


class Target(NamedTuple):
    classes: NDArray  # sorted
    labels: Labels

    @property
    def y(self) -> NDArray:
        return self.classes[self.labels]


def read_target(y: Any, name: str = "y") -> Target:
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target y is None.")
    y = check_array(as_labels(y, name), ensure_2d=False, dtype=None, input_name=name)
    if y.dtype == object and not isinstance(y[0], str | bytes):
        raise ValueError(
            f"Unknown label type: {name} holds objects such as {y[0]!r}. Convert them "
            "to strings or whole numbers."
        )
    classes, labels = np.unique(y, return_inverse=True)
    if (n_classes := len(classes)) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that it is not an ID or a measurement, or merge its rare classes."
        )
    # It is slow on all the rows, which it needs only to warn that classes are many.
    if not isinstance(y[0], bytes):
        check_classification_targets(y if 2 * n_classes > len(y) else classes.repeat(2))
    return Target(classes, labels.astype(np.int32))


def known_labels(y: Any, classes: NDArray, name: str) -> NDArray[np.intp]:
    """The position in `classes` of each label."""
    own, labels = read_target(y, name)
    if unknown := set(own.tolist()) - set(classes.tolist()):
        raise ValueError(
            f"{name} has labels that the training rows do not: {sorted(unknown)[:10]}. "
            "Drop those rows, or train on some of them."
        )
    return np.searchsorted(classes, own)[labels]


def read_groups(groups: ArrayLike, n_rows: int) -> Keys:
    """A key for each row, which is the same wherever its group is met."""
    if np.shape(groups) not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups has shape {np.shape(groups)}. Give one group per row: ({n_rows},)."
        )
    values = np.ravel(groups)
    if _has_gaps(groups, values) or (values != values).any():
        raise ValueError(
            "groups has missing values. Give each such row a group of its own."
        )
    if values.dtype.kind in "biumM":
        return scramble(values.astype(np.int64))
    return hash_values(values.tolist())


def read_weights(
    weights: Any, n_rows: int, name: str = "sample_weight", may_be_zero: bool = False
) -> NDArray:
    if weights is None or np.isscalar(weights):
        weights = np.full(n_rows, 1.0 if weights is None else weights)
    weights = check_array(weights, ensure_2d=False, dtype=float, input_name=name)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {weights.shape}. Give one weight per row: ({n_rows},)."
        )
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name}. Use weights of 0 or more.")
    if weights.max() == 0 and not may_be_zero:
        raise ValueError(
            f"All weights in {name} are zero. Give a row a positive weight."
        )
    if weights.max() > np.finfo(float).max / n_rows:
        raise ValueError(f"{name} is too large to sum. Divide it by a constant.")
    return weights


def log_class_weights(
    class_weight: Mapping | str | None, classes: NDArray, totals: NDArray
) -> NDArray:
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
