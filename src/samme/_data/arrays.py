"""Validate a numeric X, and take rows or columns from any kind of X."""

from collections.abc import Mapping, Sequence

import numpy as np
from narwhals.dependencies import is_pyarrow_table
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._types import ColumnName, Indices, Matrix, Table

# A machine with 24 GB of memory can reach either. The engine counts in 32 bits.
MAX_ROWS = 100_000_000
MAX_COLUMNS = 20_000_000
# For each of Arrow's view types, the ordinary type that holds the same values.
PLAIN_OF_VIEW = {"string_view": "large_string", "binary_view": "large_binary"}


def check_size(shape: tuple[int, ...]) -> None:
    """Raise ValueError if a table of this shape has too many rows or columns."""
    if len(shape) == 2 and (shape[0] > MAX_ROWS or shape[1] > MAX_COLUMNS):
        raise ValueError(
            f"X has {shape[0]:,} rows and {shape[1]:,} columns, but trees take at most "
            f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use a part of the data."
        )


def indices(n: int) -> Indices:
    """Return the positions 0 to n - 1 as np.intp, which the compiled kernels take.

    The default integer type of np.arange varies by platform.
    """
    return np.arange(n, dtype=np.intp)


def read_numbers(X: Table, names: Sequence[ColumnName] | None = None) -> Matrix:
    """Return X as a float array or a canonical CSR matrix, within float32's range.

    `names` are the columns' names, for error messages. An array of float64 is not
    copied: the engine rounds each value as it reads it.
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
        else:
            X = np.require(X, requirements=["ALIGNED"])
    return within_float32(X, names)


def within_float32(X: Table, names: Sequence[ColumnName] | None) -> Matrix:
    """Return X unchanged, or raise ValueError if a value is infinite as float32.

    X is a float array or CSR matrix. `names` are its columns' names, for the message.
    """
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
    """Return a CSR or CSC matrix with sorted indices and duplicate entries summed.

    The input is never modified. Any other kind of X is returned as it is.
    """
    if sparse.issparse(X) and X.format in ("csr", "csc"):
        type(X)(X).check_format()  # scipy's routines trust the indices
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    return X


def as_rows(X: Table) -> Table:
    """Return X in a form that `take_rows` can index: as an array if it is not yet one.

    Frames, sparse matrices, lists and tuples keep their type.
    """
    return np.asarray(X) if row_count(X) is None else without_views(X)


def without_views(X: Table) -> Table:
    """Return X with Arrow's string and binary view columns cast to ordinary types.

    Arrow cannot take rows from views. Anything but an Arrow table is left as it is.
    """
    if is_pyarrow_table(X):
        for j, field in enumerate(X.schema):
            if plain_type := PLAIN_OF_VIEW.get(str(field.type)):
                X = X.set_column(j, field.name, X.column(j).cast(plain_type))
    return X


def is_table(X: Table) -> bool:
    """Tell whether X has a two-dimensional shape."""
    return len(getattr(X, "shape", ())) == 2


def row_count(X: Table) -> int | None:
    """Return the number of rows of X, or None if it is no array, frame or list."""
    if isinstance(X, str | Mapping) and not sparse.issparse(X):  # DOK is a dict
        return None
    if shape := getattr(X, "shape", None):
        return shape[0]
    return len(X) if isinstance(X, list | tuple) else None


def take_rows(X: Table, rows: NDArray) -> Table:
    """Return the rows of X at these positions, in a container like X."""
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "take"):  # numpy, pandas and Arrow
        return X[rows] if isinstance(X, np.ndarray) else X.take(rows)
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def take_columns(X: Table, columns: NDArray) -> Matrix:
    """Return the columns of X at these positions, as an array or a CSR matrix."""
    return (X.tocsr() if sparse.issparse(X) else np.asarray(X))[:, columns]
