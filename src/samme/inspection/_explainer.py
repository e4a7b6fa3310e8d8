"""shap's explainer of trees, reading tables as the model does. It needs shap."""

from collections.abc import Callable, Sequence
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
from samme._model.linear import Terms
from samme._trees.tree import Tree
from samme._types import ColumnName, Floats, Indices, Matrix, Table
from samme._unwrapping import transform_through
from samme.inspection._deep_trees import interaction_values, shap_values
from samme.inspection._encode import Encoded
from samme.inspection._explanation import (
    Explanation,
    SparseExplanation,
    as_floats_unless_text,
)
from samme.inspection._plot_text import as_plot_text

MISSING_LABEL = "(missing)"
# With more distinct columns on one path, shap's rounding would spoil the values.
MOST_FOR_SHAP = 32
# With more than this, `_deep_trees` takes too long. The default tree is never refused.
MOST_COLUMNS_ON_A_PATH = MOST_DEPTH


def is_too_deep_for_shap(tree: Tree) -> bool:
    """Tell whether a path of the tree may test too many columns for shap's algorithm.

    `_deep_trees` explains such a tree. Raise ValueError if that would take too long.
    """
    depth = len(tree.levels())
    most_on_a_path = min(depth, len(np.unique(tree.feature[tree.left >= 0])))
    if most_on_a_path > MOST_COLUMNS_ON_A_PATH:
        raise ValueError(
            f"SHAP values of a tree {depth} deep would take too long. Fit again with "
            f"max_depth={MOST_COLUMNS_ON_A_PATH} or less, as the default tree has."
        )
    return most_on_a_path > MOST_FOR_SHAP


class RowsToExplain(NamedTuple):
    """The rows that an explainer was given, in each of the forms that it needs."""

    matrix: Matrix  # encoded, with all features that the trees may read
    used: NDArray  # dense, with only the features that they do split on
    table: Table  # as the booster was given it; None if that was `encode`'s matrix
    is_table: bool  # or else X was a single row


class LinearPart(NamedTuple):
    """A linear member, on the matrix of only the features that are used."""

    terms: Terms
    slopes: Floats  # of what is explained, by term and output
    abstention: Floats  # what it adds to the average row's outputs by abstaining


class Explainer(shap.TreeExplainer):
    """A shap TreeExplainer that takes the same tables as the booster's `predict`.

    shap sees only the encoded features that the trees split on. Their values are then
    credited to the reported columns: the user's, followed by the derived ones.
    """

    def __init__(
        self,
        *,
        steps: list[Pipeline],
        booster: AdditiveClassifier,
        used_features: Indices,
        shap_model: dict[str, object],
        deep_trees: list[tuple[Tree, Floats]],
        linear_parts: list[LinearPart],
    ) -> None:
        """Make the explainer of a fitted booster, whose X passes `steps` first.

        `used_features` are the positions of the features that its trees split on, and
        `shap_model` is those trees in the form that shap reads. `deep_trees` has every
        tree with its outputs by node if any is too deep for shap, and is else empty.
        `linear_parts` has any linear members, whose features count as used too.
        """
        # Copies, which a later fit leaves alone.
        self.steps = deepcopy(steps)
        self.booster = copy(booster)
        self.used_features = used_features
        self.deep_trees = deep_trees
        self.linear_parts = linear_parts
        self.schema = booster._model.schema
        self.names = _reported_names(steps, booster)

        # The trees' features are the user's columns, then further encodings of their
        # categories, and then the derived columns.
        n_columns = booster.n_features_in_
        further = self.schema.further
        derived = n_columns + np.arange(len(self.schema.derived))
        self.reported_features = np.r_[:n_columns, len(further) + derived]
        column_of_feature = np.r_[:n_columns, further, derived].astype(np.intp)
        self.credited_columns = column_of_feature[used_features]
        super().__init__(
            shap_model,
            feature_perturbation="tree_path_dependent",
            feature_names=self.names,
        )

    def __call__(
        self, X: Table, y: object = None, interactions: bool = False, **options: Any
    ) -> shap.Explanation:
        """Return the Explanation of the rows X: their SHAP values, data and names.

        With `interactions`, the values are by pair of columns. `y` is ignored, and
        `options` are those of shap's `shap_values`.
        """
        rows = self._read(X)
        if interactions:
            used_values = self._interactions_of_used(rows.used)
        else:
            used_values = self._values_of_used(rows.used, **options)
        n_column_axes = 2 if interactions else 1
        values = self._by_reported_column(used_values, rows, n_column_axes)
        base_values = np.tile(self.expected_value, (len(used_values), 1))
        if base_values.shape[1] > 1:
            output_names = [_as_label(name) for name in self.booster.classes_.tolist()]
        else:
            base_values = base_values[:, 0]
            output_names = None

        if sparse.issparse(values):
            names = self.names or [f"Feature {j}" for j in self.reported_features]
            explanation = SparseExplanation(
                values,
                base_values=base_values,
                data=rows.matrix,
                feature_names=names,
                output_names=output_names,
            )
            explanation.columns = self.used_features
            explanation.used = shap.Explanation(
                used_values,
                base_values=base_values,
                data=rows.used,
                feature_names=[names[j] for j in self.used_features],
                output_names=output_names,
            )
            explanation.n_axes = n_column_axes
            return explanation

        data = rows.matrix[:, self.reported_features].astype(float)
        units = [column.unit for column in self.schema.derived]
        data[:, self.booster.n_features_in_ :] /= units
        display_data = None
        if rows.table is not None and self.schema.columns:
            data = self._with_original_values(rows.table, data)
            display_data = np.vectorize(_escaped, [object])(data)
        explanation = Explanation(
            values,
            base_values=base_values,
            data=data,
            display_data=display_data,
            feature_names=self.names,
            output_names=output_names,
        )
        return explanation if rows.is_table else explanation[0]

    def shap_values(
        self,
        X: Table,
        y: object = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        *arguments: object,
        **options: object,
    ) -> Matrix:
        """Return the SHAP values of X by row, column and, if there are several, output.

        X may be a single row. The other arguments are those of shap's own method.
        """
        rows = self._read(X)
        used_values = self._values_of_used(
            rows.used, y, tree_limit, approximate, *arguments, **options
        )
        values = self._by_reported_column(used_values, rows, n_column_axes=1)
        return values if rows.is_table else values[0]

    def shap_interaction_values(
        self, X: Table, y: object = None, tree_limit: int | None = None
    ) -> Matrix:
        """Return the SHAP interaction values of X by row, two columns and any outputs.

        X may be a single row. With `tree_limit`, only so many trees are explained.
        """
        rows = self._read(X)
        used_values = self._interactions_of_used(rows.used, y, tree_limit)
        values = self._by_reported_column(used_values, rows, n_column_axes=2)
        return values if rows.is_table else values[0]

    def _by_reported_column(
        self, used_values: NDArray, rows: RowsToExplain, n_column_axes: int
    ) -> Matrix:
        """Sum the SHAP values of encoded features into the columns that they came from.

        `used_values` has an axis of rows, then `n_column_axes` axes over the features
        that the trees use (two for interactions), and perhaps one of outputs. The
        result has all reported columns on those axes, and is sparse if `rows` are.
        """
        shape = list(used_values.shape)
        targets = list(np.ix_(*map(np.arange, used_values.shape)))
        for axis in range(1, 1 + n_column_axes):
            shape[axis] = len(self.reported_features)
            targets[axis] = self.credited_columns[targets[axis]]
        if sparse.issparse(rows.matrix):
            is_stored = used_values != 0
            coords = tuple(index[is_stored] for index in np.broadcast_arrays(*targets))
            stored = sparse.coo_array((used_values[is_stored], coords), tuple(shape))
            return stored.tocsr() if len(shape) == 2 else stored
        values = np.zeros(shape)
        np.add.at(values, tuple(targets), used_values)
        return values

    def _with_original_values(self, table: Table, encoded: NDArray) -> NDArray:
        """Return the encoded rows with the user's own values put back, for display.

        Words, dates and so on are taken from `table`, which has the same rows.
        """
        values = encoded.astype(object)
        for j, cells in enumerate(columns_of(table)):
            if j in (self.schema.columns or ()):
                distinct, positions = cells.factorised()
                column = self.schema.column(j)
                shown = [_display_value(value, column) for value in distinct]
                values[:, j] = np.array(shown, object)[positions]
        return as_floats_unless_text(values)

    def _values_of_used(
        self,
        X_used: NDArray,
        y: object = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        *arguments: object,
        **options: object,
    ) -> NDArray:
        """Return the SHAP values of a matrix of only the features that the trees use.

        The other arguments are those of shap's `shap_values`.
        """
        if self.deep_trees and not approximate:
            values = self._sum_over_deep_trees(shap_values, X_used, tree_limit)
        else:
            values = super().shap_values(
                X_used, y, tree_limit, approximate, *arguments, **options
            )
        if self.linear_parts:
            values += self._linear_values(X_used)
        return values

    def _interactions_of_used(
        self, X_used: NDArray, y: object = None, tree_limit: int | None = None
    ) -> NDArray:
        """Return the SHAP interaction values of only the features that the trees use.

        The other arguments are those of shap's `shap_interaction_values`.
        """
        if self.deep_trees:
            values = self._sum_over_deep_trees(interaction_values, X_used, tree_limit)
        else:
            values = super().shap_interaction_values(X_used, y, tree_limit)
        if self.linear_parts:  # which have no interactions
            diagonal = np.arange(X_used.shape[1])
            values[:, diagonal, diagonal] += self._linear_values(X_used)
        return values

    def _linear_values(self, X_used: NDArray) -> Floats:
        """Return linear members' SHAP values by row, used feature and any outputs."""
        n_outputs = self.linear_parts[0].slopes.shape[1]
        values = np.zeros((*X_used.shape, n_outputs))
        for terms, slopes, abstention in self.linear_parts:
            deviations, faults = (
                terms.values(X_used) - terms.means,
                terms.faults(X_used),
            )
            deviations[faults.any(axis=1)] = 0
            by_term = deviations[..., None] * slopes
            # The terms that make it abstain share the credit for that.
            shares = faults / faults.sum(axis=1, keepdims=True).clip(1)
            by_term[:, terms.is_vital] += shares[..., None] * abstention
            np.add.at(values.swapaxes(0, 1), terms.columns, by_term.swapaxes(0, 1))
        return values[..., 0] if n_outputs == 1 else values

    def _sum_over_deep_trees(
        self,
        explain_tree: Callable[[Tree, Floats, NDArray], Floats],
        X_used: NDArray,
        tree_limit: int | None,
    ) -> NDArray:
        """Return the sum of the SHAP values that `explain_tree` gives for each tree.

        As in shap, only the first `tree_limit` trees count, or all for None or -1, and
        a single output gets no axis.
        """
        trees = self.deep_trees if tree_limit == -1 else self.deep_trees[:tree_limit]
        by_tree = (explain_tree(tree, outputs, X_used) for tree, outputs in trees)
        values = reduce(np.add, by_tree)
        return values[..., 0] if values.shape[-1] == 1 else values

    def _read(self, X: Table) -> RowsToExplain:
        """Preprocess, check and encode the rows to explain, as `predict` would.

        X is a table, a single row, or the result of `encode`, which is taken as it is.
        """
        schema = self.schema
        X = transform_through(self.steps, X)
        rows = _as_table(X)
        if isinstance(X, Encoded) and not self.steps and X.is_encoded_for(schema):
            table = None
            matrix = np.asarray(rows)
            width = self.booster.n_features_in_ + schema.n_added_by_encoding
            if matrix.shape[1] != width:
                raise ValueError(f"X has {matrix.shape[1]} columns, not {width}.")
        else:
            table = self.booster._checked(rows, schema)
            matrix = schema.encoded(table)
        matrix = schema.completed(read_numbers(matrix))
        return RowsToExplain(
            matrix=matrix,
            used=as_dense(matrix[:, self.used_features]),
            table=table,
            is_table=rows is X,
        )


def _reported_names(
    steps: list[Pipeline], booster: AdditiveClassifier
) -> list[str] | None:
    """Return plot labels for the booster's input columns and then its derived ones.

    A booster that saw no names takes them from the preprocessing `steps`. Return None
    if there are no names and no derived columns.
    """
    schema = booster._model.schema
    names: Sequence | None = getattr(booster, "feature_names_in_", schema.names)
    if names is None:
        names = _names_after(steps)
    if names is None:
        if not schema.derived:
            return None
        names = [f"x{j}" for j in range(booster.n_features_in_)]
    derived_names = [column.name(list(names)) for column in schema.derived]
    return [_as_label(name) for name in [*names, *derived_names]]


def _names_after(steps: list[Pipeline]) -> Sequence | None:
    """Return the names of the columns that these transformers put out, if known."""
    names = None
    try:
        for step in steps:
            names = step.get_feature_names_out(names)
    except AttributeError:  # a step that cannot name its columns
        return None
    return names


def _as_table(X: Table) -> Table:
    """Return a single row as a table of one row, and a table as it is."""
    if len(getattr(X, "shape", ())) != 1 or getattr(X.dtype, "names", None):
        return X
    # A pandas Series has the names of the columns, which must be checked.
    return X.to_frame().T if hasattr(X, "iloc") else np.asanyarray(X)[None]


def _display_value(value: Plain, column: Numbers | Categories) -> float | str:
    """Return a cell as plots show it: a float in a numeric column, and else text.

    A column never mixes the two, since shap's plots sort its values.
    """
    if column.kind == NUMBER:
        number = as_number(value)
        return np.nan if number is None else float(number)
    if value is None:
        return MISSING_LABEL
    return value.readable() if isinstance(value, Time) else as_text(value)


def _escaped(value: float | str) -> float | str:
    """Return text with its dollar signs escaped for matplotlib, and a number as is."""
    return as_plot_text(value) if isinstance(value, str) else value


def _as_label(name: ColumnName) -> str:
    """Return a column's or class's name as text that matplotlib shows literally.

    It is escaped only if it could be a formula, so that users can still index by it.
    """
    label = str(name)
    return as_plot_text(label) if label.count("$") > 1 else label
