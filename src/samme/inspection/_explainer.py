"""shap's explainer of trees, reading tables as the model does. It needs shap."""

from copy import copy

import numpy as np
import shap
from numpy.typing import NDArray

from samme._base import AdditiveClassifier
from samme._data.arrays import read_numbers
from samme._data.columns import Categories, Numbers
from samme._data.containers import as_table, columns_of
from samme._data.values import NUMBER, Plain, Time, as_number, as_text
from samme._tools import as_plot_text
from samme._trees.tree import Tree
from samme._types import ColumnName, Table
from samme.inspection._encode import Encoded, encode
from samme.inspection._encoded_copy import is_encoded_copy
from samme.inspection._explanation import Explanation, simplest

MISSING = "(missing)"
# The rounding error of shap's algorithm doubles with about each column on a path.
MOST_ON_A_PATH = 100
REMEDY = "Fit again with max_depth=32 or less, as the default tree has."


def check_depth(tree: Tree) -> None:
    depth = len(tree.levels())
    if min(depth, len(np.unique(tree.feature))) > MOST_ON_A_PATH:
        raise ValueError(
            f"SHAP values of a tree {depth} deep would be lost in rounding. {REMEDY}"
        )


class Explainer(shap.TreeExplainer):
    def __init__(
        self, booster: AdditiveClassifier, description: dict[str, object]
    ) -> None:
        self.booster = copy(booster)  # which a later fit leaves alone
        names = getattr(booster, "feature_names_in_", booster._model.schema.names)
        super().__init__(
            description,
            feature_perturbation="tree_path_dependent",
            feature_names=None if names is None else list(map(_as_label, names)),
        )

    def __call__(
        self, X: Table, *arguments: object, **options: object
    ) -> shap.Explanation:
        matrix, was_encoded = self._read(X)
        explanation = super().__call__(matrix.view(Encoded), *arguments, **options)
        explanation.data = matrix = matrix[..., : self.booster.n_features_in_]
        if not was_encoded and self.booster._model.schema.columns:
            values = self._as_given(_as_rows(X), np.atleast_2d(matrix))
            explanation.data = values = values.reshape(matrix.shape)
            explanation.display_data = np.vectorize(_escaped, [object])(values)
            explanation.__class__ = Explanation
        return explanation

    def _as_given(self, X: Table, matrix: NDArray) -> NDArray:
        """The matrix, with the user's values where the model reads them as others."""
        schema, values = self.booster._model.schema, matrix.astype(object)
        for j, cells in enumerate(columns_of(as_table(X))):
            if j in (schema.columns or ()):
                distinct, positions = cells.factorised()
                shown = [_shown(value, schema.column(j)) for value in distinct]
                values[:, j] = np.array(shown, object)[positions]
        return simplest(values)

    def shap_values(self, X: Table, *arguments: object, **options: object) -> NDArray:
        values = super().shap_values(self._completed(X), *arguments, **options)
        return self._credited(values, X, 1)

    def shap_interaction_values(
        self, X: Table, *arguments: object, **options: object
    ) -> NDArray:
        matrix = self._completed(X)
        values = super().shap_interaction_values(matrix, *arguments, **options)
        return self._credited(values, X, 2)

    def _completed(self, X: Table) -> NDArray:
        matrix = self._read(X)[0]
        completed = self.booster._model.schema.completed(np.atleast_2d(matrix))
        return np.ascontiguousarray(completed).reshape(*matrix.shape[:-1], -1)

    def _credited(self, values: NDArray, X: Table, n_axes: int) -> NDArray:
        """By the user's own columns, along so many axes after that of the rows."""
        if (schema := self.booster._model.schema).sources:
            for axis in range(n_axes):
                values = schema.credited(values, axis + (_as_rows(X) is X))
        return values

    def assert_additivity(
        self, phi: NDArray | list[NDArray], model_output: NDArray
    ) -> None:
        """shap's own check allows errors of 1%, and names no remedy."""
        totals = np.sum(phi, axis=-1).T + self.expected_value
        error = abs(totals - model_output.reshape(totals.shape)).max()
        if not error <= 1e-5 * max(abs(model_output).max(), 1):
            raise ValueError(
                f"These SHAP values miss their totals by {error:.2g}, because rounding "
                f"grows with the depth of the trees. {REMEDY}"
            )

    def _read(self, X: Table) -> tuple[NDArray, bool]:
        """X as `encode` gives it, and whether it came that way."""
        rows, schema = _as_rows(X), self.booster._model.schema
        n_columns = self.booster.n_features_in_ + schema.n_added_by_encoding
        was_encoded = isinstance(rows, Encoded) or is_encoded_copy(
            schema, as_table(rows), n_columns
        )
        numbers = read_numbers(rows) if was_encoded else encode(self.booster, rows)
        matrix = np.asarray(numbers, np.float32)
        if matrix.shape[1] != n_columns:
            raise ValueError(f"X has {matrix.shape[1]} columns, not {n_columns}.")
        return matrix if rows is X else matrix[0], was_encoded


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
