"""A table as the numbers that tree members see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import read_numbers
from samme._data.columns import Mismatch
from samme._data.containers import is_numeric
from samme._tools import model_of, require_trees


class Encoded(np.ndarray):
    """Marks a result of `encode` that nothing else would tell from the user's array."""


def encode(model: Any, X: Any) -> NDArray[np.float32]:
    """Return X as the dense float32 matrix that tree members and ONNX's matrix take.

    It has one column for each of X's. A category becomes the number that the model
    gave it, a date its rank among the training dates, and a missing value NaN.
    """
    fitted = model_of(model)
    require_trees(fitted, "encode")
    X = read_numbers(model._read(X))
    X = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float32)
    is_ambiguous = fitted.schema.names is None and fitted.schema.changes_numbers
    return X.view(Encoded) if is_ambiguous else X


def encode_once(model: Any, X: Any) -> tuple[NDArray[np.float32], bool]:
    """X as `encode` gives it, and whether it came that way."""
    schema = model_of(model).schema
    is_matrix = isinstance(X, np.ndarray) and X.dtype == np.float32
    if not (isinstance(X, Encoded) or (is_matrix and schema.names)):
        try:
            return np.asarray(encode(model, X)), False
        except Mismatch:  # it may be encode's matrix in another container
            if not (schema.categories and hasattr(X, "shape") and is_numeric(X)):
                raise
            for position, column in schema.categories.items():
                values = np.asarray(X, np.float32)[:, position]
                known = column.numbers(np.arange(-1.0, len(column.values)))
                if not (np.isin(values, known) | np.isnan(values)).all():
                    raise
    X = np.asarray(read_numbers(X), np.float32)
    if X.shape[1] != model.n_features_in_:
        raise ValueError(f"X has {X.shape[1]} columns, not {model.n_features_in_}.")
    return X, True
