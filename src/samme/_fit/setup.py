"""Decide how X is read and which engine fits the members, and set that up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state

from samme._data.containers import as_frame, is_numeric
from samme._data.dataset import Dataset
from samme._fit.config import Config
from samme._fit.default_tree import Plan, make_rule
from samme._learners.base import MAX_SEED, LocalLearner, Task
from samme._learners.native import NativeLearner
from samme._learners.sampled import SampledLearner
from samme._learners.wrapped import WrappedLearner
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._threads import Threads
from samme._trees.data.binning import MAX_BINS
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import why_unsupported
from samme._trees.sklearn_bridge import check_tree_parameters, is_convertible

MAX_COUNT = 2**24  # up to which float32 holds every whole number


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
    for name in ("max_bins", "sample_size")[: 1 + (config.estimator is None)]:
        if reason and (value := getattr(config, name)) not in ("auto", None):
            raise ValueError(
                f"{name}={value} needs the native engine, which is not in use: "
                f"{reason}. Leave {name} at its default."
            )
    return not reason


def reads_numbers(config: Config, X: Any) -> bool:
    """Whether we make X numeric, or leave it to the base estimator."""
    base = config.estimator
    if is_native(config) or base is None:
        return True
    is_tree = is_convertible(base)
    if not isinstance(config.categorical_features, str | None):
        if not is_tree:
            raise ValueError(
                f"categorical_features is for decision trees, and X reaches "
                f"{type(base).__name__} as it is. Encode those columns in a Pipeline."
            )
        return True
    has_columns = as_frame(X) is not None or isinstance(X, np.ndarray)
    return is_tree and has_columns and not is_numeric(X)


def users_plan(config: Config, n_classes: int) -> Plan:
    own = list(config.tree_parameters)
    own += ["sample_size"] if config.sample_size not in ("auto", None) else []
    if names := ", ".join(own):
        raise ValueError(
            f"{names} shapes the default tree, and cannot go with `estimator`. Set it "
            "on your own estimator, or leave `estimator` out."
        )
    if is_native(config):
        check_tree_parameters(config.estimator)
    return Plan(clone(config.estimator), make_rule(config, n_classes))


def n_bins(config: Config) -> int | None:
    if isinstance(config.max_bins, str):
        return MAX_BINS if config.estimator is None else None
    return config.max_bins


def members_random(random_state: Any) -> np.random.RandomState:
    """One whose state can be saved: the user's own, if it is of the usual kind."""
    random = check_random_state(random_state)
    if random.get_state(legacy=False)["bit_generator"] == "MT19937":
        return random
    return np.random.RandomState(random.randint(MAX_SEED))


def make_learner(
    config: Config, data: Dataset, plan: Plan, native: bool, threads: Threads
) -> LocalLearner:
    """A learner with an empty ensemble."""
    train, weights, counts = data.train, data.given.weights, None
    n_rows: float = len(train.labels)
    if config.estimator is not None:
        n_rows = n_rows if (weights % 1).any() else float(weights.sum())  # as repeats
    elif not data.is_automatic and weights.max() > 1:  # as in format 1
        counts = weights.clip(1, MAX_COUNT)
        n_rows = float(counts.sum())
    total = config.total_weight or float(weights.sum())
    task = Task(
        train,
        members_random(config.random_state),
        n_rows,
        total,
        config.subsample,
        plan.sample_size,
        counts,
        config.retries,
        bounds_conflicts=data.is_automatic,
    )
    return learner_for(config, task, plan, data.classes, native, threads)


def learner_for(
    config: Config,
    task: Task,
    plan: Plan,
    classes: NDArray,
    native: bool,
    threads: Threads,
) -> LocalLearner:
    shared, train = (plan.rule, classes, plan.base), task.train
    if not native:
        return WrappedLearner(WrappedEnsemble(*shared, []), task, config.fit_parameters)
    binned = BinnedTable(
        train.X, train.labels, len(classes), task.counts, n_bins(config), threads
    )
    ensemble = NativeEnsemble(*shared, [], train.X.shape[1], task.total_weight)
    return native_learner(ensemble, task, binned)


def native_learner(
    ensemble: NativeEnsemble, task: Task, binned: BinnedTable
) -> NativeLearner:
    kind = SampledLearner if task.sample_size else NativeLearner
    return kind(ensemble, task, binned)
