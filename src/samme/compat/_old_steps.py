"""Bring the other estimators in an old file, such as a Pipeline's steps, up to date."""

import inspect
import re
import warnings
from collections import UserList
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.metrics import check_scoring
from sklearn.preprocessing import FunctionTransformer

from samme._types import Estimator, Table

# The classes that are tested against files of every version from 1.0 to 1.5, with the
# fitted attributes that they have gained since and how to get those from the rest.
TESTED: dict[str, dict[str, Callable[[BaseEstimator], object]]] = {
    "CalibratedClassifierCV": {},
    "ColumnTransformer": {},
    "CountVectorizer": {},
    "DecisionTreeClassifier": {},
    "ExtraTreeClassifier": {},
    "FunctionTransformer": {},
    "GridSearchCV": {},
    "IsotonicRegression": {},
    "MinMaxScaler": {},
    "OneHotEncoder": {
        "_infrequent_enabled": lambda step: False,
        "_drop_idx_after_grouping": lambda step: step.drop_idx_,
        "_n_features_outs": lambda step: [
            len(values) - (step.drop_idx_ is not None and step.drop_idx_[j] is not None)
            for j, values in enumerate(step.categories_)
        ],
    },
    "OrdinalEncoder": {"_infrequent_enabled": lambda step: False},
    "PCA": {},
    "Pipeline": {},
    "SelectKBest": {},
    "SimpleImputer": {
        "_fit_dtype": lambda step: step.statistics_.dtype,
        "_fill_dtype": lambda step: step._fit_dtype,
    },
    "StandardScaler": {},
    "TfidfTransformer": {},
    "TfidfVectorizer": {},
    "_SigmoidCalibration": {},
}
RENAMED = {"base_estimator": "estimator", "sparse": "sparse_output"}


def upgrade(estimator: BaseEstimator) -> None:
    if not type(estimator).__module__.startswith("sklearn."):
        return
    state = vars(estimator)
    parameters = inspect.signature(type(estimator)).parameters
    for old, new in RENAMED.items():
        if new in parameters and state.get(old, "deprecated") != "deprecated":
            state[new] = state.pop(old)
    for fold in state.get("calibrated_classifiers_", ()):
        vars(fold).setdefault("estimator", vars(fold).pop("base_estimator", None))
    for name, parameter in parameters.items():
        if parameter.default is not parameter.empty:
            state.setdefault(name, parameter.default)
    if state.get("max_features") == "auto":
        state["max_features"] = "sqrt"
    if "n_features_in_" in state:
        for name, derive in TESTED.get(type(estimator).__name__, {}).items():
            if name not in state:
                state[name] = derive(estimator)
    if "_idf_diag" in state:  # without idf_, a TfidfTransformer silently skips it
        state["idf_"] = state.pop("_idf_diag").diagonal()
    if isinstance(estimator, ColumnTransformer) and "transformers_" in state:
        estimator.transformers_ = [
            (
                name,
                _passthrough(state, name) if step == "passthrough" else step,
                list(columns) if isinstance(columns, UserList) else columns,
            )
            for name, step, columns in estimator.transformers_
        ]


class OnlyScores(ClassifierMixin, BaseEstimator):
    """Gives an old calibrator the outputs that it was fitted on.

    From 1.10, scikit-learn would give it the logits of the probabilities.
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator, self.classes_ = estimator, estimator.classes_

    def decision_function(self, X: Table) -> NDArray:
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(X)
        probabilities = self.estimator.predict_proba(X)
        return probabilities[:, 1] if len(self.classes_) == 2 else probabilities


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def calibrates_probabilities(version: str = sklearn.__version__) -> bool:
    """From 1.10, scikit-learn calibrates predict_proba, and not decision_function."""
    return release_of(version) >= (1, 10)


def keep_calibration(estimator: BaseEstimator, version: str) -> None:
    if calibrates_probabilities() and not calibrates_probabilities(version):
        for fold in vars(estimator).get("calibrated_classifiers_", ()):
            fold.estimator = OnlyScores(fold.estimator)


def renew_scorer(search: BaseEstimator) -> None:
    if "scorer_" in vars(search):
        scoring, make = search.scoring, partial(check_scoring, search.estimator)
        if isinstance(scoring, list | tuple | set):
            scoring = {name: name for name in scoring}
        elif not isinstance(scoring, dict):
            scoring = {None: scoring}
        # A scorer that was given as an object is lost, and so is scoring with it.
        scorers = {
            key: make(value)
            if callable(value) or isinstance(value, str | None)
            else None
            for key, value in scoring.items()
        }
        search.scorer_ = scorers.get(None, scorers)


def _passthrough(state: dict[str, Any], name: str) -> FunctionTransformer:
    """The fitted step that a ColumnTransformer now keeps in place of the word."""
    step = FunctionTransformer(feature_names_out="one-to-one")
    columns = state["_transformer_to_input_indices"][name]
    step.n_features_in_ = len(columns)
    if "feature_names_in_" in state:
        step.feature_names_in_ = state["feature_names_in_"][columns]
    return step


def check_step(estimator: BaseEstimator, version: str) -> None:
    """Refuse a step that no longer runs, and warn of one that is not known to."""
    name = type(estimator).__name__
    if name in TESTED or version == sklearn.__version__:
        return
    for method in ("transform", "predict"):
        with warnings.catch_warnings(action="ignore"):
            try:
                if hasattr(estimator, method) and hasattr(estimator, "n_features_in_"):
                    getattr(estimator, method)(np.ones((1, estimator.n_features_in_)))
            except (TypeError, ValueError):
                pass  # it wants other data than this
            except (AttributeError, KeyError) as error:
                raise ValueError(
                    f"The {name} in this file, from scikit-learn {version}, does not "
                    f"run in {sklearn.__version__} ({error}). Save the "
                    "AdaBoostClassifier alone, and fit that step again."
                ) from error
    warnings.warn(
        InconsistentVersionWarning(
            estimator_name=name,
            current_sklearn_version=sklearn.__version__,
            original_sklearn_version=version,
        ),
        stacklevel=3,
    )
