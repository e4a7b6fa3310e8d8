"""Describe the ensemble to shap."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import n_other_classes
from samme._tools import import_extra, model_of, steps_and_last, unwrapped, voting_trees
from samme._trees.tree import Tree
from samme._types import Estimator

if TYPE_CHECKING:
    import shap


def shap_explainer(model: Estimator, scale: str = "score") -> "shap.TreeExplainer":
    """Return a ``shap.TreeExplainer`` that takes what ``predict`` takes.

    It also takes the result of :func:`encode` as it is. Any other array holds your own
    values. Its background is the training rows, each counted once, whatever weight
    boosting gave them. Derived columns come after yours, under their own names. Sparse
    rows get sparse values.

    Parameters
    ----------
    model : fitted booster of trees
        Or a Pipeline that ends in one. It may be frozen, or inside a threshold.
    scale : {"score", "log_odds"}, default="score"
        What a row's values add up to. "score" is ``decision_function``. "log_odds" is
        log(p / (1 - p)) for two classes; for more, its softmax is ``predict_proba``.
    """
    import_extra("shap", "shap")
    from samme.inspection._explainer import Explainer, is_deep

    if scale not in ("score", "log_odds"):
        raise ValueError(f'scale must be "score" or "log_odds". Got {scale!r} instead.')
    steps, booster = steps_and_last(model, unwrapped)
    fitted = model_of(booster)
    n_classes = len(fitted.ensemble.classes)

    def output(totals: NDArray) -> NDArray:
        if scale == "score":
            return booster._decision(totals).reshape(len(totals), -1)
        logits = fitted.scores(totals) / fitted.temperatures[-1]
        return (
            np.diff(logits) if n_classes == 2 else logits / n_other_classes(n_classes)
        )

    offset = output(np.zeros((1, n_classes)))[0]
    members = voting_trees(fitted, "shap_explainer")
    are_deep = [is_deep(tree) for tree, _ in members]
    used = np.unique(np.hstack([0, *(t.feature[t.left >= 0] for t, _ in members)]))
    trees = []
    for tree, votes in members:
        features = np.where(tree.left < 0, -1, used.searchsorted(tree.feature))
        outputs = output(votes.to_dense(n_classes)) - offset
        trees.append((tree._replace(feature=features), outputs))
    description = {
        "trees": [_described(tree, outputs) for tree, outputs in trees],
        "base_offset": offset,
        "tree_output": "raw_value",
        "input_dtype": np.float32,
        "internal_dtype": np.float64,
    }
    deep_trees = trees if any(are_deep) else []
    return Explainer(steps, booster, used, description, deep_trees)


def _described(tree: Tree, outputs: NDArray) -> dict[str, NDArray]:
    """Return a tree, with its outputs by node, in the form that shap reads."""
    right = np.where(tree.left < 0, -1, tree.left + 1)
    return {
        "children_left": tree.left,
        "children_right": right,
        "children_default": np.where(tree.missing_left, tree.left, right),
        "features": tree.feature,
        "thresholds": tree.threshold,
        "values": outputs,
        "node_sample_weight": tree.count.astype(np.float64),
    }
