"""Describe the ensemble to shap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import read_numbers
from samme._tools import import_extra, model_of, require_trees, voting_trees


def encode(model: Any, X: Any) -> NDArray[np.float32]:
    """Return X as the dense float32 matrix that tree members, SHAP and ONNX take.

    It has one column for each of X's. A category is its position among those seen in
    training, and one that is missing or unseen is NaN.
    """
    require_trees(model_of(model), "encode")
    X = read_numbers(model._read(X))
    return np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X, np.float32)


def shap_explainer(model: Any) -> Any:
    """Return a ``shap.TreeExplainer`` of the model's ``decision_function``.

    Give it ``encode(model, X)``. Its background is the training rows, each counted
    once, whatever weight boosting gave them.
    """
    shap = import_extra("shap", "shap")
    fitted = model_of(model)
    n_classes = len(fitted.ensemble.classes)
    offset = model._decision(np.zeros((1, n_classes))).ravel()
    trees = []
    for tree, votes in voting_trees(fitted, "shap_explainer"):
        right = np.where(tree.left < 0, -1, tree.left + 1)
        values = model._decision(votes.to_dense(n_classes)).reshape(len(right), -1)
        trees.append(
            {
                "children_left": tree.left,
                "children_right": right,
                "children_default": np.where(tree.missing_left, tree.left, right),
                "features": np.where(tree.left < 0, -1, tree.feature),
                "thresholds": tree.threshold,
                "values": values - offset,
                "node_sample_weight": tree.count.astype(np.float64),
            }
        )
    names = getattr(model, "feature_names_in_", None)
    return shap.TreeExplainer(
        {
            "trees": trees,
            "base_offset": offset,
            "tree_output": "raw_value",
            "input_dtype": np.float32,
            "internal_dtype": np.float64,
        },
        feature_perturbation="tree_path_dependent",
        feature_names=None if names is None else names.tolist(),
    )
