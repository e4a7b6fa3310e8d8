"""shap's explainer of trees, reading tables as the model does. It needs shap."""

from copy import copy
from typing import Any

import numpy as np
import shap
from numpy.typing import NDArray

from samme._data.containers import as_table, columns_of
from samme._data.values import Time, as_text
from samme.inspection._encode import Encoded, encode_once
from samme.inspection._shap import REMEDY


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
        if not was_encoded and matrix.ndim == 2 and self.booster._model.schema.columns:
            explanation.data = self._as_given(X, matrix)
            explanation.display_data = np.vectorize(_escaped, [object])(
                explanation.data
            )
        return explanation

    def _as_given(self, X: Any, matrix: NDArray) -> NDArray:
        """The matrix, with the user's values where the model reads them as others."""
        schema, values = self.booster._model.schema, matrix.astype(object)
        for j, cells in enumerate(columns_of(as_table(X))):
            if j in schema.columns:
                distinct, positions = cells.factorised()
                shown = [_shown(value, j in schema.categories) for value in distinct]
                values[:, j] = np.array(shown, object)[positions]
        return values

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
        if len(getattr(X, "shape", ())) == 1 and not getattr(X.dtype, "names", None):
            matrix, was_encoded = encode_once(self.booster, np.asanyarray(X)[None])
            return matrix[0], was_encoded
        return encode_once(self.booster, X)


def _shown(value: Any, is_code: bool) -> Any:
    if value is None:
        return np.nan
    if isinstance(value, Time):
        return value.readable()
    return as_text(value) if is_code else value


def _escaped(value: Any) -> Any:
    """matplotlib reads what stands between two dollar signs as a formula."""
    return value.replace("$", r"\$") if isinstance(value, str) else value


def _as_label(name: Any) -> str:
    return _escaped(name) if str(name).count("$") > 1 else str(name)
