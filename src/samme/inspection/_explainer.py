"""shap's explainer of trees, reading tables as the model does. It needs shap."""

from copy import copy
from typing import Any

import numpy as np
import shap
from numpy.typing import NDArray

from samme._data.columns import Categories, Numbers
from samme._data.containers import as_table, columns_of
from samme._data.values import NUMBER, Time, as_number, as_text
from samme.inspection._encode import Encoded, encode_once
from samme.inspection._shap import REMEDY

MISSING = "(missing)"


class Explainer(shap.TreeExplainer):
    def __init__(self, booster: Any, description: dict[str, Any]) -> None:
        self.booster = copy(booster)  # which a later fit leaves alone
        names = getattr(booster, "feature_names_in_", booster._model.schema.names)
        super().__init__(
            description,
            feature_perturbation="tree_path_dependent",
            feature_names=None if names is None else list(map(_as_label, names)),
        )

    def __call__(self, X: Any, *arguments: Any, **options: Any) -> Any:
        matrix, was_encoded = self._read(X)
        explanation = super().__call__(matrix.view(Encoded), *arguments, **options)
        explanation.data = matrix
        if not was_encoded and self.booster._model.schema.columns:
            values = self._as_given(_as_rows(X), np.atleast_2d(matrix))
            explanation.data = values = values.reshape(matrix.shape)
            explanation.display_data = np.vectorize(_escaped, [object])(values)
        return explanation

    def _as_given(self, X: Any, matrix: NDArray) -> NDArray:
        """The matrix, with the user's values where the model reads them as others."""
        schema, values = self.booster._model.schema, matrix.astype(object)
        for j, cells in enumerate(columns_of(as_table(X))):
            if j in schema.columns:
                distinct, positions = cells.factorised()
                shown = [_shown(value, schema.columns[j]) for value in distinct]
                values[:, j] = np.array(shown, object)[positions]
        has_text = any(isinstance(value, str) for value in values.flat)
        return values if has_text else values.astype(float)

    def shap_values(self, X: Any, *arguments: Any, **options: Any) -> Any:
        return super().shap_values(self._read(X)[0], *arguments, **options)

    def shap_interaction_values(self, X: Any, *arguments: Any, **options: Any) -> Any:
        return super().shap_interaction_values(self._read(X)[0], *arguments, **options)

    def assert_additivity(self, phi: Any, model_output: NDArray) -> None:
        """shap's own check allows errors of 1%, and names no remedy."""
        totals = np.sum(phi, axis=-1).T + self.expected_value
        error = abs(totals - model_output.reshape(totals.shape)).max()
        if not error <= 1e-5 * max(abs(model_output).max(), 1):
            raise ValueError(
                f"These SHAP values miss their totals by {error:.2g}, because rounding "
                f"grows with the depth of the trees. {REMEDY}"
            )

    def _read(self, X: Any) -> tuple[NDArray, bool]:
        matrix, was_encoded = encode_once(self.booster, rows := _as_rows(X))
        return matrix if rows is X else matrix[0], was_encoded


def _as_rows(X: Any) -> Any:
    """A table as it is, and a single row as a table."""
    if len(getattr(X, "shape", ())) != 1 or getattr(X.dtype, "names", None):
        return X
    # A pandas Series has the names of the columns, which must be checked.
    return X.to_frame().T if hasattr(X, "iloc") else np.asanyarray(X)[None]


def _shown(value: Any, column: Numbers | Categories) -> Any:
    """All numbers or all text for a column, since shap's plots sort its values."""
    if column.kind == NUMBER:
        return np.nan if (number := as_number(value)) is None else float(number)
    if value is None:
        return MISSING
    return value.readable() if isinstance(value, Time) else as_text(value)


def _escaped(value: Any) -> Any:
    """matplotlib reads what stands between two dollar signs as a formula."""
    return value.replace("$", r"\$") if isinstance(value, str) else value


def _as_label(name: Any) -> str:
    return _escaped(name) if str(name).count("$") > 1 else str(name)
