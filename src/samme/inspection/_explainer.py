"""shap's explainer of trees, reading tables as the model does. It needs shap."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import shap
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline

from samme._base import AdditiveClassifier
from samme._config.plans import MOST_DEPTH
from samme._data.arrays import read_numbers
from samme._data.columns import Categories, Numbers
from samme._data.containers import columns_of
from samme._data.values import NUMBER, Plain, Time, as_number, as_text
from samme._layout import as_dense
from samme._tools import as_plot_text, transformed
from samme._trees.tree import Tree
from samme._types import ColumnName, Floats, Indices, Matrix, Table
from samme.inspection._deep_trees import interaction_values, shap_values
from samme.inspection._encode import Encoded
from samme.inspection._explanation import Explanation, SparseExplanation, simplest

MISSING = "(missing)"
# Columns on one path. Past the first number, shap's rounding would spoil the values.
MOST_FOR_SHAP, MOST_ON_A_PATH = 32, MOST_DEPTH


def is_deep(tree: Tree) -> bool:
    """Tell whether a tree needs `_deep_trees`, and refuse one too slow for that."""
    depth = len(tree.levels())
    most_on_a_path = min(depth, len(np.unique(tree.feature[tree.left >= 0])))
    if most_on_a_path > MOST_ON_A_PATH:
        raise ValueError(
            f"SHAP values of a tree {depth} deep would take too long. Fit again with "
            f"max_depth={MOST_ON_A_PATH} or less, as the default tree has."
        )
    return most_on_a_path > MOST_FOR_SHAP


class Rows(NamedTuple):
    matrix: Matrix  # of all columns that the trees may read
    used: NDArray  # those that they do
    table: Table  # as the booster was given it; None if that was `encode`'s matrix
    is_table: bool  # or else X was a single row


class Explainer(shap.TreeExplainer):
    """shap sees only the columns in `used`, which the trees split on."""

    def __init__(
        self,
        steps: list[Pipeline],
        booster: AdditiveClassifier,
        used: Indices,
        description: dict[str, object],
        deep_trees: list[tuple[Tree, Floats]],
    ) -> None:
        """`deep_trees` has every tree with its outputs if any is deep, or else none."""
        self.deep_trees = deep_trees
        # Copies, which a later fit leaves alone.
        self.steps, self.booster, self.used = deepcopy(steps), copy(booster), used
        self.schema, n = booster._model.schema, booster.n_features_in_
        derived, further = np.arange(len(self.schema.derived)), self.schema.further
        # The results are for the user's columns, and then the derived ones.
        self.shown = np.r_[:n, n + len(further) + derived]
        self.credited = np.r_[:n, further, n + derived].astype(np.intp)[used]
        self.names = _names(steps, booster)
        super().__init__(
            description,
            feature_perturbation="tree_path_dependent",
            feature_names=self.names,
        )

    def __call__(
        self, X: Table, y: object = None, interactions: bool = False, **options: Any
    ) -> shap.Explanation:
        rows = self._read(X)
        if interactions:
            values = self._interactions(rows.used)
        else:
            values = self._values(rows.used, **options)
        spread = self._spread(values, rows, 1 + interactions)
        base = np.tile(self.expected_value, (len(values), 1))
        base = base if base.shape[1] > 1 else base[:, 0]
        classes = self.booster.classes_.tolist()
        outputs = [*map(_as_label, classes)] if base.ndim == 2 else None
        if sparse.issparse(spread):
            names = self.names or [f"Feature {j}" for j in self.shown]
            whole = SparseExplanation(
                spread, base, rows.matrix, feature_names=names, output_names=outputs
            )
            whole.columns, own = self.used, [names[j] for j in self.used]
            whole.used = shap.Explanation(
                values, base, rows.used, feature_names=own, output_names=outputs
            )
            whole.n_axes = 1 + interactions
            return whole
        data = rows.matrix[:, self.shown].astype(float)
        data[:, self.booster.n_features_in_ :] /= [c.unit for c in self.schema.derived]
        labels = None
        if rows.table is not None and self.schema.columns:
            data = self._as_given(rows.table, data)
            labels = np.vectorize(_escaped, [object])(data)
        whole = Explanation(
            spread, base, data, labels, feature_names=self.names, output_names=outputs
        )
        return whole if rows.is_table else whole[0]

    def shap_values(self, X: Table, *arguments: Any, **options: Any) -> Matrix:
        rows = self._read(X)
        values = self._values(rows.used, *arguments, **options)
        values = self._spread(values, rows)
        return values if rows.is_table else values[0]

    def shap_interaction_values(
        self, X: Table, *arguments: Any, **options: Any
    ) -> Matrix:
        rows = self._read(X)
        values = self._interactions(rows.used, *arguments, **options)
        values = self._spread(values, rows, 2)
        return values if rows.is_table else values[0]

    def _spread(self, values: NDArray, rows: Rows, n_axes: int = 1) -> Matrix:
        """By the columns that are shown, along so many axes after that of the rows."""
        shape, places = list(values.shape), list(np.ix_(*map(np.arange, values.shape)))
        for axis in range(1, 1 + n_axes):
            shape[axis], places[axis] = len(self.shown), self.credited[places[axis]]
        if sparse.issparse(rows.matrix):
            at = tuple(own[values != 0] for own in np.broadcast_arrays(*places))
            stored = sparse.coo_array((values[values != 0], at), tuple(shape))
            return stored.tocsr() if len(shape) == 2 else stored
        np.add.at(spread := np.zeros(shape), tuple(places), values)
        return spread

    def _as_given(self, table: Table, numbers: NDArray) -> NDArray:
        """With the user's values where the model reads them as others."""
        values = numbers.astype(object)
        for j, cells in enumerate(columns_of(table)):
            if j in (self.schema.columns or ()):
                distinct, positions = cells.factorised()
                shown = [_shown(value, self.schema.column(j)) for value in distinct]
                values[:, j] = np.array(shown, object)[positions]
        return simplest(values)

    def _values(
        self,
        used: NDArray,
        y: object = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        *arguments: Any,
        **options: Any,
    ) -> NDArray:
        """Return the SHAP values of the used columns, with shap's own arguments."""
        if self.deep_trees and not approximate:
            return self._summed(shap_values, used, tree_limit)
        return super().shap_values(
            used, y, tree_limit, approximate, *arguments, **options
        )

    def _interactions(
        self, used: NDArray, y: object = None, tree_limit: int | None = None
    ) -> NDArray:
        """Return the interaction values of the used columns."""
        if self.deep_trees:
            return self._summed(interaction_values, used, tree_limit)
        return super().shap_interaction_values(used, y, tree_limit)

    def _summed(
        self, of_tree: Callable[..., Floats], used: NDArray, tree_limit: int | None
    ) -> NDArray:
        """Sum the deep trees' values. As in shap, a single output gets no axis."""
        trees = self.deep_trees[: None if tree_limit == -1 else tree_limit]
        values = reduce(np.add, (of_tree(tree, out, used) for tree, out in trees))
        return values[..., 0] if values.shape[-1] == 1 else values

    def _read(self, X: Table) -> Rows:
        schema, table = self.schema, None
        rows = _as_rows(X := transformed(self.steps, X))
        if isinstance(X, Encoded) and not self.steps and X.is_for(schema):
            matrix = np.asarray(rows)
            width = self.booster.n_features_in_ + schema.n_added_by_encoding
            if matrix.shape[1] != width:
                raise ValueError(f"X has {matrix.shape[1]} columns, not {width}.")
        else:
            matrix = schema.encoded(table := self.booster._checked(rows, schema))
        matrix = schema.completed(read_numbers(matrix))
        return Rows(matrix, as_dense(matrix[:, self.used]), table, rows is X)


def _names(steps: list[Pipeline], booster: AdditiveClassifier) -> list[str] | None:
    schema = booster._model.schema
    names: Sequence | None = getattr(booster, "feature_names_in_", schema.names)
    if names is None and steps:
        with suppress(AttributeError):  # a step that cannot name its columns
            names = reduce(lambda own, s: s.get_feature_names_out(own), steps, None)
    if names is None and not schema.derived:
        return None
    names = [f"x{j}" for j in range(booster.n_features_in_)] if names is None else names
    return [*map(_as_label, [*names, *(c.name(list(names)) for c in schema.derived)])]


def _as_rows(X: Table) -> Table:
    """A table as it is, and a single row as a table."""
    if len(getattr(X, "shape", ())) != 1 or getattr(X.dtype, "names", None):
        return X
    # A pandas Series has the names of the columns, which must be checked.
    return X.to_frame().T if hasattr(X, "iloc") else np.asanyarray(X)[None]


def _shown(value: Plain, column: Numbers | Categories) -> float | str:
    """All numbers or all text for a column, since shap's plots sort its values."""
    if column.kind == NUMBER:
        return np.nan if (number := as_number(value)) is None else float(number)
    if value is None:
        return MISSING
    return value.readable() if isinstance(value, Time) else as_text(value)


def _escaped(value: float | str) -> float | str:
    return as_plot_text(value) if isinstance(value, str) else value


def _as_label(name: ColumnName) -> str:
    label = str(name)
    return str(_escaped(label)) if label.count("$") > 1 else label
