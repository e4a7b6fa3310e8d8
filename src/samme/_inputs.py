"""Check what the user passes, and cut it by rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from samme._trees.prepare import check_size


def read_target(y: Any, name: str = "y") -> NDArray:
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    try:
        y = check_array(y, ensure_2d=False, dtype=None, input_name=name)
        np.unique(y) if y.dtype == object else None
    except TypeError as error:
        raise ValueError(
            f"{name} has missing labels or labels of mixed types. Drop the rows "
            "without a label, and give the others one type."
        ) from error
    check_classification_targets(y)
    return y


def known_labels(y: Any, classes: NDArray, name: str) -> NDArray[np.intp]:
    """The position in `classes` of each label."""
    y = read_target(y, name)
    if unknown := set(y.tolist()) - set(classes.tolist()):
        raise ValueError(
            f"{name} has labels that the training rows do not: {sorted(unknown)[:10]}. "
            "Drop those rows, or train on some of them."
        )
    return np.searchsorted(classes, y)


def read_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> NDArray:
    if weights is None or np.isscalar(weights):
        weights = np.full(n_rows, 1.0 if weights is None else weights)
    weights = check_array(weights, ensure_2d=False, dtype=float, input_name=name)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {weights.shape}. Give one weight per row: ({n_rows},)."
        )
    if weights.min() < 0:
        raise ValueError(f"Negative values in {name}. Use weights of 0 or more.")
    if weights.max() == 0:
        raise ValueError(
            f"All weights in {name} are zero. Give a row a positive weight."
        )
    if weights.max() > np.finfo(float).max / n_rows:
        raise ValueError(f"{name} is too large to sum. Divide it by a constant.")
    return weights


def log_class_weights(
    class_weight: Any, classes: NDArray, labels: NDArray, weights: NDArray
) -> NDArray:
    if class_weight is None:
        return np.zeros(len(classes))
    if isinstance(class_weight, str):
        totals = np.bincount(labels, weights, len(classes))
        return -np.log(np.where(totals > 0, totals, totals.max()))
    factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
        raise ValueError(
            "class_weight must hold finite weights of 0 or more, and not only zeros; "
            f"got {class_weight!r}."
        )
    return np.log(np.maximum(factors, np.finfo(float).tiny))


def read_numbers(X: Any) -> Any:
    """X as a float array, or a CSR matrix with ordered indices, that fits float32.

    An array of float64 is not copied: the engine rounds each value as it reads it.
    """
    if is_table(X):
        check_size(*X.shape)
    X = without_duplicates(X)
    with np.errstate(over="ignore"):
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=[np.float32, np.float64],
            ensure_all_finite=False,
            input_name="X",
        )
        if sparse.issparse(X):
            X = without_duplicates(sparse.csr_array(X)).astype(np.float32, copy=False)
        values = X.data if sparse.issparse(X) else np.require(X, requirements="A")
        extremes = [f.reduce(values, axis=None, initial=0) for f in (np.fmin, np.fmax)]
        if np.isinf(np.array(extremes, np.float32)).any():
            raise ValueError(
                "Input X contains infinity or a value too large for float32, in which "
                "trees work. Rescale it, or mark it as missing with NaN."
            )
    return X if sparse.issparse(X) else values


def as_float32(X: Any) -> Any:
    """The result of `read_numbers`, in the form that fitted trees take."""
    return X if sparse.issparse(X) else np.ascontiguousarray(X, np.float32)


def without_duplicates(X: Any) -> Any:
    """A sparse matrix with its indices in order, each once; anything else as it is."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        type(X)(X).check_format()  # scipy's routines trust the indices
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def as_rows(X: Any) -> Any:
    """X itself if rows can be taken from it, and otherwise as an array."""
    return np.asarray(X) if row_count(X) is None else X


def is_table(X: Any) -> bool:
    return len(getattr(X, "shape", ())) == 2


def row_count(X: Any) -> int | None:
    if isinstance(X, str | Mapping):
        return None
    if shape := getattr(X, "shape", None):
        return shape[0]
    return len(X) if isinstance(X, list | tuple) else None


def take_rows(X: Any, rows: Any) -> Any:
    """The rows at an array of positions, in a container like X."""
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "take"):  # numpy, pandas and Arrow
        return X[rows] if isinstance(X, np.ndarray) else X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Any, columns: NDArray) -> Any:
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, columns]
