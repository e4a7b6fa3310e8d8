"""Describe the ensemble to shap."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import n_other_classes
from samme._base import AdditiveClassifier
from samme._tools import import_extra, model_of, voting_trees

if TYPE_CHECKING:
    import shap


def shap_explainer(
    model: AdditiveClassifier, scale: str = "score"
) -> "shap.TreeExplainer":
    """Return a ``shap.TreeExplainer`` that takes what ``predict`` takes.

    It also takes the matrix from :func:`encode`. Its background is the training rows,
    each counted once, whatever weight boosting gave them.

    Parameters
    ----------
    model : fitted booster of trees
    scale : {"score", "log_odds"}, default="score"
        What a row's values add up to. "score" is ``decision_function``. "log_odds" is
        log(p / (1 - p)) for two classes; for more, its softmax is ``predict_proba``.

    Notes
    -----
    The result of ``encode`` is always recognised, but a copy of it has to be told from
    your own numbers by its values. If they fit both, as with a few rows of the
    categories 1, 2 and 3, they are read as your own, but a float32 array is refused if
    the model was fitted on a frame. A column of floats with unseen categories is taken
    for ``encode``'s if that could have given all its values, so pass it as integers.
    """
    import_extra("shap", "shap")
    from samme.inspection._explainer import Explainer, check_depth

    if scale not in ("score", "log_odds"):
        raise ValueError(f'scale must be "score" or "log_odds". Got {scale!r} instead.')
    fitted = model_of(model)
    n_classes = len(fitted.ensemble.classes)

    def output(totals: NDArray) -> NDArray:
        if scale == "score":
            return model._decision(totals).reshape(len(totals), -1)
        logits = fitted.scores(totals) / fitted.temperatures[-1]
        return (
            np.diff(logits) if n_classes == 2 else logits / n_other_classes(n_classes)
        )

    offset, trees = output(np.zeros((1, n_classes)))[0], []
    for tree, votes in voting_trees(fitted, "shap_explainer"):
        check_depth(tree)
        right = np.where(tree.left < 0, -1, tree.left + 1)
        trees.append(
            {
                "children_left": tree.left,
                "children_right": right,
                "children_default": np.where(tree.missing_left, tree.left, right),
                "features": np.where(tree.left < 0, -1, tree.feature),
                "thresholds": tree.threshold,
                "values": output(votes.to_dense(n_classes)) - offset,
                "node_sample_weight": tree.count.astype(np.float64),
            }
        )
    description = {
        "trees": trees,
        "base_offset": offset,
        "tree_output": "raw_value",
        "input_dtype": np.float32,
        "internal_dtype": np.float64,
    }
    return Explainer(model, description)
