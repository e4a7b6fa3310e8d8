"""Check X as numbers, and cut any X by rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from narwhals.dependencies import is_pyarrow_table
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._types import ColumnName, Indices, Matrix, Table

# A machine with 24 GB of memory can reach either. The engine counts in 32 bits.
MAX_ROWS, MAX_COLUMNS = 100_000_000, 20_000_000
PLAIN_OF_VIEW = {"string_view": "large_string", "binary_view": "large_binary"}


def check_size(shape: tuple[int, ...]) -> None:
    if len(shape) == 2 and (shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X has {shape[0]:,} rows and {shape[1]:,} columns, but trees take at most "
            f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use a part of the data."
        )


def indices(n: int) -> Indices:
    """0 to n - 1, in the width that kernels take. np.arange's varies by platform."""
    return np.arange(n, dtype=np.intp)


def read_numbers(X: Table, names: Sequence[ColumnName] | None = None) -> Matrix:
    """X as a float array, or a CSR matrix with ordered indices, that fits float32.

    An array of float64 is not copied: the engine rounds each value as it reads it.
    """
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
    return within_float32(X if sparse.issparse(X) else np.require(X, None, "A"), names)


def within_float32(X: Table, names: Sequence[ColumnName] | None) -> Matrix:
    values = X.data if sparse.issparse(X) else X
    extremes = [f.reduce(values, axis=None, initial=0) for f in (np.fmin, np.fmax)]
    with np.errstate(over="ignore"):
        if np.isinf(np.array(extremes, np.float32)).any():
            place = np.isinf(values.astype(np.float32)).argmax()
            column = X.indices[place] if sparse.issparse(X) else place % X.shape[1]
            raise ValueError(
                f"Column {names[column] if names else int(column)!r} of X holds "
                f"{values.flat[place]}: infinity, or a value too large for float32, in "
                "which trees work. Rescale it, or mark it as missing with NaN."
            )
    return X


def without_duplicates(X: Table) -> Table:
    """A sparse matrix with its indices in order, each once; anything else as it is."""
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        type(X)(X).check_format()  # scipy's routines trust the indices
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def as_rows(X: Table) -> Table:
    """X itself if rows can be taken from it, and otherwise as an array."""
    return np.asarray(X) if row_count(X) is None else without_views(X)


def without_views(X: Table) -> Table:
    """Return X, with no Arrow columns of views, from which Arrow cannot take rows."""
    if is_pyarrow_table(X):
        for j, field in enumerate(X.schema):
            if plain_type := PLAIN_OF_VIEW.get(str(field.type)):
                X = X.set_column(j, field.name, X.column(j).cast(plain_type))
    return X


def is_table(X: Table) -> bool:
    return len(getattr(X, "shape", ())) == 2


def row_count(X: Table) -> int | None:
    if isinstance(X, str | Mapping) and not sparse.issparse(X):  # DOK is a dict
        return None
    if shape := getattr(X, "shape", None):
        return shape[0]
    return len(X) if isinstance(X, list | tuple) else None


def take_rows(X: Table, rows: NDArray) -> Table:
    """The rows at an array of positions, in a container like X."""
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "take"):  # numpy, pandas and Arrow
        return X[rows] if isinstance(X, np.ndarray) else X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Table, columns: NDArray) -> Matrix:
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, columns]
