"""Turn the attributes of scikit-learn's AdaBoost into one of ours."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import sklearn.ensemble
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from samme._algorithm.loop import Member
from samme._algorithm.rules import Samme
from samme._data.schema import Schema
from samme._model.ensemble import Ensemble
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._trees import sklearn_bridge
from samme.compat._adaboost import AdaBoostClassifier, averaged


def from_sklearn(model: Any) -> AdaBoostClassifier:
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

    classes, fitted = np.array(old["classes_"]), old["estimators_"]
    rule, base = new._config().make_rule(len(classes)), clone(fitted[0])
    seeds = [getattr(member, "random_state", 0) for member in fitted]
    if hasattr(base, "random_state"):
        base.random_state = getattr(estimator, "random_state", None)
    ensemble: Ensemble
    if all(map(sklearn_bridge.is_convertible, fitted)):
        ensemble = NativeEnsemble(rule, classes, base, [], old["n_features_in_"], 1.0)
        fitted = [sklearn_bridge.from_sklearn(member, classes)[0] for member in fitted]
        for tree in fitted:
            if defect := tree.defect(ensemble.n_features, len(classes)):
                raise ValueError(f"A tree of this model is damaged: {defect}.")
    else:
        ensemble, fitted = WrappedEnsemble(rule, classes, base, []), deepcopy(fitted)
    weights = old["estimator_weights_"].tolist()
    errors = old["estimator_errors_"].tolist()
    ensemble.members += map(Member, fitted, weights, errors, seeds)

    for name in ("n_features_in_", "feature_names_in_"):
        if name in old:
            setattr(new, name, deepcopy(old[name]))
    new._n_rounds, new._members_take_arrays = len(weights), True
    new._adopt(
        averaged(ensemble, Schema(None, {} if ensemble.engine == "native" else None))
    )
    return new


def score_votes_as_shares(new: AdaBoostClassifier) -> None:
    """Before 1.3.1, a SAMME member gave the other classes 0 and not -1 / (K - 1)."""
    model = new._model
    n_classes = len(model.ensemble.classes)
    if isinstance(model.ensemble.rule, Samme) and n_classes > 1:
        model.temperatures *= n_classes / (n_classes - 1)
        new._decision_offset = 1 / n_classes
