"""Bring the other estimators in an old file, such as a Pipeline's steps, up to date."""

import inspect
import re
import warnings
from collections import UserList
from collections.abc import Callable

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.metrics import check_scoring
from sklearn.preprocessing import FunctionTransformer

from samme._types import Estimator, Table


def _one_hot_widths(encoder: BaseEstimator) -> list[int]:
    """Return how many columns a fitted OneHotEncoder makes of each input column."""
    widths = [len(categories) for categories in encoder.categories_]
    if encoder.drop_idx_ is not None:
        for j, dropped in enumerate(encoder.drop_idx_):
            if dropped is not None:
                widths[j] -= 1
    return widths


# The classes that are tested against files of every version from 1.0 to 1.5, with the
# fitted attributes that they have gained since and how to get those from the rest.
TESTED_STEPS: dict[str, dict[str, Callable[[BaseEstimator], object]]] = {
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
        "_n_features_outs": _one_hot_widths,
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
# From the old name of a parameter to today's.
RENAMED_PARAMETERS = {"base_estimator": "estimator", "sparse": "sparse_output"}


def upgrade(estimator: BaseEstimator) -> None:
    """Give an estimator from an old scikit-learn the attributes that today's expects.

    It is changed in place: renamed parameters move, new ones get their defaults, and
    new fitted attributes are computed. Other libraries' estimators are left alone.
    """
    if not type(estimator).__module__.startswith("sklearn."):
        return
    state = vars(estimator)
    parameters = inspect.signature(type(estimator)).parameters
    for old, new in RENAMED_PARAMETERS.items():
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
        for name, derive in TESTED_STEPS.get(type(estimator).__name__, {}).items():
            if name not in state:
                state[name] = derive(estimator)
    if "_idf_diag" in state:  # without idf_, a TfidfTransformer silently skips it
        state["idf_"] = state.pop("_idf_diag").diagonal()
    if isinstance(estimator, ColumnTransformer) and "transformers_" in state:
        estimator.transformers_ = [
            (
                name,
                _passthrough_step(estimator, name) if step == "passthrough" else step,
                list(columns) if isinstance(columns, UserList) else columns,
            )
            for name, step, columns in estimator.transformers_
        ]


class OnlyScores(ClassifierMixin, BaseEstimator):
    """Wraps a classifier, to give an old calibrator the scores that it was fitted on.

    It hides `predict_proba`, whose logits scikit-learn would use from 1.10 on. Pickles
    name this class by its import path, so it cannot move.
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.classes_ = estimator.classes_

    def decision_function(self, X: Table) -> NDArray:
        """Return the wrapped classifier's decision function, or else its probabilities.

        For two classes, that is one number for each row.
        """
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(X)
        probabilities = self.estimator.predict_proba(X)
        return probabilities[:, 1] if len(self.classes_) == 2 else probabilities


def release_of(version: str) -> tuple[int, ...]:
    """Return the first three numbers of a version, such as (1, 3, 1) for "1.3.1"."""
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def calibrates_probabilities(version: str = sklearn.__version__) -> bool:
    """Tell whether this scikit-learn calibrates predict_proba, not decision_function.

    The default `version` is the installed one.
    """
    return release_of(version) >= (1, 10)


def keep_calibration(estimator: BaseEstimator, version: str) -> None:
    """Make an old CalibratedClassifierCV go on calibrating the scores it was fitted on.

    `version` is that of the scikit-learn which fitted it. It is changed in place, and
    any other estimator is left alone.
    """
    if calibrates_probabilities() and not calibrates_probabilities(version):
        for fold in vars(estimator).get("calibrated_classifiers_", ()):
            fold.estimator = OnlyScores(fold.estimator)


def renew_scorer(search: BaseEstimator) -> None:
    """Rebuild the `scorer_` of an unpickled parameter search from its `scoring`.

    It is changed in place, and an estimator with no `scorer_` is left alone.
    """
    if "scorer_" not in vars(search):
        return

    def scorer_for(scoring: object) -> Callable | None:
        """Return the search's scorer for one metric, or None if it cannot be made."""
        if callable(scoring) or isinstance(scoring, str | None):
            return check_scoring(search.estimator, scoring)
        return None  # one that was given as an object is lost, and so is `score`

    scoring = search.scoring
    if isinstance(scoring, list | tuple | set):
        search.scorer_ = {name: scorer_for(name) for name in scoring}
    elif isinstance(scoring, dict):
        search.scorer_ = {name: scorer_for(metric) for name, metric in scoring.items()}
    else:
        search.scorer_ = scorer_for(scoring)


def _passthrough_step(transformer: ColumnTransformer, name: str) -> FunctionTransformer:
    """Return the fitted identity step that now stands for the word "passthrough".

    `name` is that of the step in the fitted ColumnTransformer.
    """
    step = FunctionTransformer(feature_names_out="one-to-one")
    columns = transformer._transformer_to_input_indices[name]
    step.n_features_in_ = len(columns)
    if hasattr(transformer, "feature_names_in_"):
        step.feature_names_in_ = transformer.feature_names_in_[columns]
    return step


def check_step(estimator: BaseEstimator, version: str) -> None:
    """Try an estimator that scikit-learn `version` saved, on one row of ones.

    Raise ValueError if it no longer runs, and else warn that its results are untested.
    The classes in TESTED_STEPS, and files of the installed version, pass untried.
    """
    name = type(estimator).__name__
    if name in TESTED_STEPS or version == sklearn.__version__:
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
