"""Make the learner of a plan."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import check_random_state

from samme._algorithm.rules import Rule
from samme._config.config import CONSTRAINTS, Config
from samme._data.dataset import Part
from samme._learners.base import MAX_SEED, LocalLearner, Task
from samme._learners.native import NativeLearner
from samme._learners.sampled import SampledLearner
from samme._learners.wrapped import WrappedLearner
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._trees.sklearn_bridge import check_tree_parameters
from samme._types import Estimator, Floats

MAX_COUNT = 2**24  # up to which float32 holds every whole number


class Plan(NamedTuple):
    """What to boost, and how."""

    base: Estimator
    rule: Rule
    is_native: bool
    sample_size: float | None = None
    bounds_conflicts: bool = False

    def faster(self, factor: float) -> Self:
        rate = self.rule.learning_rate * factor
        return self._replace(rule=replace(self.rule, learning_rate=rate))


def users_plan(config: Config, n_classes: int) -> Plan:
    own = list(config.tree_parameters)
    own += ["sample_size"] if config.sample_size not in ("auto", None) else []
    own += [name for name in CONSTRAINTS if getattr(config, name) is not None]
    if names := ", ".join(own):
        raise ValueError(
            f"{names} shapes the default tree, and cannot go with `estimator`. Set it "
            "on your own estimator, if that has it, or leave `estimator` out."
        )
    if is_native := config.is_native():
        check_tree_parameters(config.estimator)
    return Plan(clone(config.estimator), config.make_rule(n_classes), is_native)


def members_random(
    random_state: int | np.random.RandomState | None,
) -> np.random.RandomState:
    """One whose state can be saved: the user's own, if it is of the usual kind."""
    random = check_random_state(random_state)
    if random.get_state(legacy=False)["bit_generator"] == "MT19937":
        return random
    return np.random.RandomState(random.randint(MAX_SEED))


def n_repeats(weights: Floats) -> float:
    """The rows that these stand for, if whole weights are numbers of repeats."""
    return float(len(weights) if (weights % 1).any() else weights.sum())


def make_task(
    config: Config, train: Part, given: Floats, random: np.random.RandomState
) -> Task:
    """`given` are the user's weights, which are not `train`'s if rows were merged."""
    n_rows, counts = float(len(train.labels)), None
    if config.estimator is not None:
        n_rows = n_repeats(given)
    elif not config.is_automatic and given.max() > 1:  # as in format 1
        counts = given.clip(1, MAX_COUNT)
        n_rows = float(counts.sum())
    total = config.total_weight or float(given.sum())
    return Task(train, random, n_rows, total, config.subsample, counts, config.retries)


def make_learner(
    config: Config,
    plan: Plan,
    task: Task,
    classes: NDArray,
    threads: Threads,
    binned: BinnedTable | None = None,
) -> LocalLearner:
    """A learner with an empty ensemble. Those of one task can share `binned`."""
    shared, train = (plan.rule, classes, plan.base), task.train
    task = task._replace(
        sample_size=plan.sample_size, bounds_conflicts=plan.bounds_conflicts
    )
    if not plan.is_native:
        return WrappedLearner(WrappedEnsemble(*shared, []), task, config.fit_parameters)
    binned = binned or BinnedTable(
        train.X, train.labels, len(classes), task.counts, config.n_bins, threads
    )
    ensemble = NativeEnsemble(*shared, [], train.X.shape[1], task.total_weight)
    kind = SampledLearner if plan.sample_size else NativeLearner
    return kind(ensemble, task, binned, config.constraints)
