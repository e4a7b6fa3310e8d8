"""Decide which engine fits the members, and set it up."""

from typing import Any

from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from samme._algorithm.rules import DEFAULT_SMOOTHING, Rule
from samme._data.dataset import Dataset
from samme._data.schema import needs_encoding
from samme._fit.config import Config
from samme._fit.default_tree import default_tree
from samme._fit.parameters import bounded
from samme._learners.base import LocalLearner, Task
from samme._learners.native import NativeLearner
from samme._learners.wrapped import WrappedLearner
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._threads import Threads
from samme._trees.data.binning import MAX_BINS
from samme._trees.growing.settings import why_unsupported
from samme._trees.sklearn_bridge import check_tree_parameters, is_convertible


def is_native(config: Config) -> bool:
    reason = None if config.estimator is None else why_unsupported(config.estimator)
    if names := config.fit_parameters.values:
        reason = f"it takes no fit parameter {', '.join(names)}"
    if reason and config.engine == "native":
        raise ValueError(
            f'engine="native" cannot serve this fit: {reason}. Use engine="auto".'
        )
    if config.engine == "sklearn":
        reason = reason or "engine is 'sklearn'"
    if reason and config.max_bins not in ("auto", None):
        raise ValueError(
            f"max_bins={config.max_bins} needs the native engine, which is not in use: "
            f"{reason}. Leave max_bins at its default."
        )
    return not reason


def needs_schema(config: Config, X: Any) -> bool:
    """Whether we make X numeric, or leave it to the base estimator."""
    base = config.estimator
    is_tree = type(base) is DecisionTreeClassifier and is_convertible(base)
    return is_native(config) or base is None or (is_tree and needs_encoding(X))


def make_rule(config: Config, n_classes: int) -> Rule:
    settings: list[Any] = [n_classes, bounded(config.learning_rate)]
    if (smoothing := config.smoothing) is not None:
        settings.append(DEFAULT_SMOOTHING if smoothing == "auto" else float(smoothing))
    return config.rule(*settings)


def make_learner(config: Config, data: Dataset, threads: Threads) -> LocalLearner:
    """A learner with an empty ensemble."""
    train, max_bins = data.train, config.max_bins
    if config.estimator is None:
        counts = data.counts
        n_rows = len(train.labels) if counts is None else counts.sum()
        base = default_tree(n_rows, train.X.shape[1])
    else:
        counts, base = None, clone(config.estimator)
    rule = make_rule(config, len(data.classes))
    total = config.total_weight or float(train.weights.sum())
    random = check_random_state(config.random_state)
    task = Task(train, counts, total, config.subsample, random, config.retries)
    if not is_native(config):
        ensemble = WrappedEnsemble(rule, data.classes, base, [])
        return WrappedLearner(ensemble, task, config.fit_parameters)
    if config.estimator is not None:
        check_tree_parameters(base)
    if isinstance(max_bins, str):
        max_bins = MAX_BINS if config.estimator is None else None
    trees = NativeEnsemble(rule, data.classes, base, [], train.X.shape[1], total)
    return NativeLearner(trees, task, max_bins, threads)
