"""Bring the other estimators in an old file, such as a Pipeline's steps, up to date."""

import inspect
import warnings
from collections import UserList
from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.preprocessing import FunctionTransformer

# The classes that are tested against files of every version from 1.0 to 1.5, with the
# fitted attributes that they have gained since and how to get those from the rest.
TESTED: dict[str, dict[str, Callable[[Any], Any]]] = {
    "ColumnTransformer": {},
    "CountVectorizer": {},
    "DecisionTreeClassifier": {},
    "ExtraTreeClassifier": {},
    "FunctionTransformer": {},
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
}


def upgrade(estimator: Any) -> None:
    if not type(estimator).__module__.startswith("sklearn."):
        return
    state = vars(estimator)
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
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


def _passthrough(state: dict[str, Any], name: str) -> FunctionTransformer:
    """The fitted step that a ColumnTransformer now keeps in place of the word."""
    step = FunctionTransformer(feature_names_out="one-to-one")
    columns = state["_transformer_to_input_indices"][name]
    step.n_features_in_ = len(columns)
    if "feature_names_in_" in state:
        step.feature_names_in_ = state["feature_names_in_"][columns]
    return step


def check_step(estimator: Any, version: str) -> None:
    """Refuse a step that no longer runs, and warn of one that is not known to."""
    name = type(estimator).__name__
    if name in TESTED or version == sklearn.__version__:
        return
    if hasattr(estimator, "transform") and hasattr(estimator, "n_features_in_"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                estimator.transform(np.ones((1, estimator.n_features_in_)))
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
