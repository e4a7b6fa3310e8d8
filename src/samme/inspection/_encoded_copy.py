"""Tell a copy of `encode`'s matrix, which has lost its mark, from the user's table.

The explainer takes both. Only the values can tell them apart, and not always.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import Categories, Mismatch, Numbers
from samme._data.containers import Cells, Container
from samme._data.schema import Schema
from samme._data.values import NUMBER
from samme._types import ColumnName, Table


class Misfit(NamedTuple):
    """How badly a column fits each reading. Infinity rules that reading out."""

    as_own: float
    as_encoded: float
    readings_differ: bool


def is_encoded_copy(schema: Schema, X: Table, n_columns: int) -> bool:
    """Whether the values of a table are like `encode`'s, and unlike the user's own."""
    table = Container(X)
    if table.is_sparse() or not table.is_numeric() or table.shape[1] != n_columns:
        return False
    if schema.n_added_by_encoding:  # only its matrix has so many columns
        return True
    schema.check_names(X)
    # After a fit on a frame, the user's own rows seldom come as a float32 array.
    has_encoded_type = (
        bool(schema.names) and isinstance(X, np.ndarray) and X.dtype == np.float32
    )
    if not schema.changes_numbers:
        return has_encoded_type
    given = list(table.columns())
    if any(cells.values.dtype.kind != "f" for cells in given):
        return False

    as_own, as_encoded, readings_differ = np.transpose(
        [_misfit(column, given[j]) for j, column in (schema.columns or {}).items()]
    )
    if np.isinf(as_encoded).any():
        return False
    if np.isinf(as_own).any():
        return True
    seems_own, seems_encoded = (as_own < as_encoded).any(), (as_encoded < as_own).any()
    if seems_encoded and not seems_own:
        return True
    if not readings_differ.any():
        return has_encoded_type
    if has_encoded_type and seems_own == seems_encoded:
        raise ValueError(
            "X could hold your own values or those of encode. Pass a frame of your "
            "own, or the result of encode as it is."
        )
    return False


def _misfit(column: Numbers | Categories, cells: Cells) -> Misfit:
    values = np.unique(cells.values[~np.isnan(cells.values)])
    if isinstance(column, Numbers):
        return _misfit_of_numbers(column, values)
    return _misfit_of_categories(column, cells.name, values)


def _misfit_of_numbers(column: Numbers, values: NDArray) -> Misfit:
    """By how far the values lie outside those of training, and outside their ranks."""
    if column.knots is None or column.ranks is None or not len(values):
        return Misfit(0, 0, readings_differ=False)
    own, encoded = (
        abs(values - values.clip(ends[0], ends[-1])).sum(dtype=float)
        for ends in (column.knots, column.ranks)
    )
    # Times that are given as seconds count as the user's, so that they are refused.
    may_be_own = column.kind == NUMBER or own < encoded
    return Misfit(own if may_be_own else np.inf, encoded, readings_differ=True)


def _misfit_of_categories(
    column: Categories, name: ColumnName, values: NDArray
) -> Misfit:
    """The user's values may be unseen categories, but `encode` gives only its own."""
    known = column.features(np.arange(-1.0, len(column.values)))[0].astype(np.float32)
    encoded = 0 if np.isin(values.astype(np.float32), known).all() else np.inf
    try:
        codes = np.array(column.codes(name, values.tolist()), float)
    except Mismatch:
        return Misfit(np.inf, encoded, readings_differ=True)
    n_unseen = (codes < 0).sum()
    return Misfit(n_unseen, encoded, bool((column.features(codes)[0] != values).any()))
