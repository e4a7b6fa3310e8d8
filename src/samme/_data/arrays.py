"""Check X as numbers, and cut any X by rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

# Rows, columns and a tree's nodes (under two per row) are numbered in 32 bits.
MAX_ROWS = MAX_COLUMNS = 1_000_000_000


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_rows:,} rows and {n_columns:,} columns, but trees take at most "
            f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use a part of the data."
        )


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
