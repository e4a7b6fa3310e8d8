"""Describe the ensemble to shap."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import n_other_classes
from samme._boosters import model_of, voting_trees
from samme._extras import import_extra
from samme._trees.tree import Tree
from samme._types import Estimator
from samme._unwrapping import split_pipeline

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
    from samme.inspection._explainer import Explainer, LinearPart, is_too_deep_for_shap

    if scale not in ("score", "log_odds"):
        raise ValueError(f'scale must be "score" or "log_odds". Got {scale!r} instead.')
    steps, booster = split_pipeline(model, through_wrappers=True)
    fitted = model_of(booster)
    n_classes = len(fitted.ensemble.classes)

    def output(totals: NDArray) -> NDArray:
        """Return what SHAP values add up to, from summed votes by row and class."""
        if scale == "score":
            return booster._decision(totals).reshape(len(totals), -1)
        logits = fitted.scores(totals) / fitted.temperatures[-1]
        if n_classes == 2:
            return np.diff(logits)
        return logits / n_other_classes(n_classes)

    offset = output(np.zeros((1, n_classes)))[0]
    members = voting_trees(fitted, "shap_explainer")
    are_deep = [is_too_deep_for_shap(tree) for tree, _ in members]
    split_features = [tree.feature[tree.left >= 0] for tree, _ in members]
    linear_features = [member.terms.columns for member in fitted.linear_members]
    # Column 0 is always among them, so that there is one even if no tree splits.
    used_features = np.unique(np.hstack([0, *split_features, *linear_features]))
    trees = []
    for tree, votes in members:
        renumbered = np.where(
            tree.left < 0, -1, used_features.searchsorted(tree.feature)
        )
        outputs = output(votes.to_dense(n_classes)) - offset
        trees.append((tree._replace(feature=renumbered), outputs))
    linear_parts = []
    for member in fitted.linear_members:
        columns = used_features.searchsorted(member.terms.columns)
        # Alone, a huge column's coefficients would round away beside the offset.
        spans = member.terms.spans[:, None]
        slopes = (output(spans * member.coefficients.T) - offset) / spans
        change = member.base_rate_votes - member.intercepts
        linear_parts.append(
            LinearPart(
                terms=replace(member.terms, columns=columns),
                slopes=slopes,
                abstention=np.ravel(output(change[None]) - offset),
            )
        )
    # The terms are centred, so the average row gets a linear member's intercepts.
    intercepts = sum(
        (member.intercepts for member in fitted.linear_members), np.zeros(n_classes)
    )
    shap_model = {
        "trees": [_as_shap_tree(tree, outputs) for tree, outputs in trees],
        "base_offset": output(intercepts[None])[0],
        "tree_output": "raw_value",
        "input_dtype": np.float32,
        "internal_dtype": np.float64,
    }
    return Explainer(
        steps=steps,
        booster=booster,
        used_features=used_features,
        shap_model=shap_model,
        deep_trees=trees if any(are_deep) else [],
        linear_parts=linear_parts,
    )


def _as_shap_tree(tree: Tree, outputs: NDArray) -> dict[str, NDArray]:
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
