"""A table as the numbers that tree members see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import read_numbers
from samme._data.columns import Categories, Mismatch, Numbers
from samme._data.containers import (
    Cells,
    as_table,
    columns_of,
    is_numeric,
    is_sparse,
)
from samme._data.schema import Schema
from samme._data.values import NUMBER
from samme._tools import model_of, require_trees


class Encoded(np.ndarray):
    """Marks a result of `encode` whose values may not tell it from the user's array."""


def encode(model: Any, X: Any) -> NDArray[np.float32]:
    """Return X as the dense float32 matrix that tree members and ONNX's matrix take.

    It has one column for each of X's. A category becomes the number that the model
    gave it, a date its rank among the training dates, and a missing value NaN.
    """
    fitted = model_of(model)
    require_trees(fitted, "encode")
    X = read_numbers(model._read(X))
    X = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float32)
    return X.view(Encoded) if fitted.schema.changes_numbers else X


def encode_once(model: Any, X: Any) -> tuple[NDArray[np.float32], bool]:
    """X as `encode` gives it, and whether it came that way."""
    schema, n_columns = model_of(model).schema, model.n_features_in_
    if not (isinstance(X, Encoded) or _looks_encoded(schema, as_table(X), n_columns)):
        return np.asarray(encode(model, X)), False
    X = np.asarray(read_numbers(X), np.float32)
    if X.shape[1] != n_columns:
        raise ValueError(f"X has {X.shape[1]} columns, not {n_columns}.")
    return X, True


def _looks_encoded(schema: Schema, X: Any, n_columns: int) -> bool:
    """Whether the values of a table are like `encode`'s, and unlike the user's own."""
    if is_sparse(X) or not is_numeric(X) or X.shape[1] != n_columns:
        return False
    schema.check_names(X)
    is_bare = bool(schema.names) and isinstance(X, np.ndarray) and X.dtype == np.float32
    if not schema.changes_numbers:
        return is_bare
    table = list(columns_of(X))
    if any(cells.values.dtype.kind != "f" for cells in table):
        return False
    as_own, as_encoded, differs = np.transpose(
        [_misfits(column, table[j]) for j, column in (schema.columns or {}).items()]
    )
    if np.isinf(as_encoded).any():
        return False
    is_own, is_encoded = (as_own < as_encoded).any(), (as_encoded < as_own).any()
    if np.isinf(as_own).any() or (is_encoded and not is_own):
        return True
    if is_bare and is_own == is_encoded and differs.any():
        raise ValueError(
            "X could hold your own values or those of encode. Pass a frame of your "
            "own, or the result of encode as it is."
        )
    return is_bare and not differs.any()


def _misfits(column: Numbers | Categories, cells: Cells) -> tuple[float, float, bool]:
    """How badly a column fits as the user's own and as `encode`'s, with infinity for
    not at all, and whether those two readings differ.
    """
    values = np.unique(cells.values[~np.isnan(cells.values)])
    if isinstance(column, Numbers):
        if column.knots is None or column.ranks is None or not len(values):
            return 0, 0, False
        own, encoded = (
            abs(values - values.clip(ends[0], ends[-1])).sum(dtype=float)
            for ends in (column.knots, column.ranks)
        )
        may_be_own = column.kind == NUMBER or own < encoded  # as seconds, to be refused
        return own if may_be_own else np.inf, encoded, True
    known = column.numbers(np.arange(-1.0, len(column.values))).astype(np.float32)
    encoded = 0 if np.isin(values.astype(np.float32), known).all() else np.inf
    try:
        codes = np.array(column.codes(cells.name, values.tolist()), float)
    except Mismatch:
        return np.inf, encoded, True
    return (codes < 0).sum(), encoded, bool((column.numbers(codes) != values).any())
