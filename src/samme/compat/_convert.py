"""Turn the attributes of scikit-learn's AdaBoost into one of ours."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import sklearn.ensemble
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from samme._algorithm.loop import Member
from samme._algorithm.rules import Samme
from samme._data.schema import Schema
from samme._model.ensemble import Ensemble
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._trees import sklearn_bridge
from samme._trees.tree import Tree
from samme._types import Estimator
from samme.compat._adaboost import AdaBoostClassifier, averaged


def from_sklearn(model: sklearn.ensemble.AdaBoostClassifier) -> AdaBoostClassifier:
    """Return a fitted scikit-learn ``AdaBoostClassifier`` as one of ours.

    The predictions are the same, and `model` is left as it is. Members that are trees
    move to the native engine; any others are copied.
    """
    if not isinstance(model, sklearn.ensemble.AdaBoostClassifier):
        raise TypeError(
            "from_sklearn takes scikit-learn's AdaBoostClassifier, not "
            f"{type(model).__name__}. Of a Pipeline, convert the last step."
        )
    check_is_fitted(model)
    return convert(vars(model))


def convert(old: Mapping[str, Any]) -> AdaBoostClassifier:
    """Build our AdaBoostClassifier from the attributes of one of scikit-learn's.

    `old` is that model's `__dict__`, from any version since 1.0. The result is fitted
    if the old model was.
    """
    estimator = old.get("estimator")
    if estimator is None and not isinstance(old.get("base_estimator"), str):
        estimator = old.get("base_estimator")  # its name until 1.4
    new = AdaBoostClassifier(
        None if estimator is None else clone(estimator),
        n_estimators=old["n_estimators"],
        learning_rate=old["learning_rate"],
        algorithm="SAMME.R" if old.get("algorithm") == "SAMME.R" else "SAMME",
        random_state=deepcopy(old["random_state"]),
    )
    if "estimators_" not in old:
        return new

    classes = np.array(old["classes_"])
    old_members = old["estimators_"]
    rule = new._config().make_rule(len(classes))
    base = clone(old_members[0])
    if hasattr(base, "random_state"):
        base.random_state = getattr(estimator, "random_state", None)
    ensemble: Ensemble
    if all(map(sklearn_bridge.is_convertible, old_members)):
        n_features = old["n_features_in_"]
        ensemble = NativeEnsemble(
            rule, classes, base, members=[], n_features=n_features, total_weight=1.0
        )
        fitted = [_native_tree(member, classes, n_features) for member in old_members]
        schema = Schema(names=None, columns={})
    else:
        ensemble = WrappedEnsemble(rule, classes, base, members=[])
        fitted = deepcopy(old_members)
        schema = Schema(names=None, columns=None)
    weights = old["estimator_weights_"].tolist()
    errors = old["estimator_errors_"].tolist()
    seeds = [getattr(member, "random_state", 0) for member in old_members]
    # After a fit that stopped early, there are more weights and errors than members.
    ensemble.members += map(Member, fitted, weights, errors, seeds)

    for name in ("n_features_in_", "feature_names_in_"):
        if name in old:
            setattr(new, name, deepcopy(old[name]))
    new._n_rounds = len(weights)
    new._members_take_arrays = True
    new._adopt(averaged(ensemble, schema))
    return new


def _native_tree(member: Estimator, classes: NDArray, n_features: int) -> Tree:
    """Return a fitted scikit-learn tree as one of ours, or raise if it is damaged."""
    tree, _ = sklearn_bridge.from_sklearn(member, classes)
    if defect := tree.defect(n_features, len(classes)):
        raise ValueError(f"A tree of this model is damaged: {defect}.")
    return tree


def restore_old_samme_scores(new: AdaBoostClassifier) -> None:
    """Rescale a converted model, in place, to score as scikit-learn before 1.3.1 did.

    There, a SAMME member gave the other classes 0 and not -1 / (K - 1). A SAMME.R model
    is left as it is.
    """
    model = new._model
    n_classes = len(model.ensemble.classes)
    if isinstance(model.ensemble.rule, Samme) and n_classes > 1:
        model.temperatures *= n_classes / (n_classes - 1)
        new._decision_offset = 1 / n_classes
