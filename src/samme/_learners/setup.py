"""Make the learner of a plan."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from samme._config.bases import Plan
from samme._config.config import Config
from samme._data.dataset import Part
from samme._learners.base import MAX_SEED, LocalLearner, Task
from samme._learners.native import NativeLearner
from samme._learners.wrapped import WrappedLearner
from samme._model.native import NativeEnsemble
from samme._model.wrapped import WrappedEnsemble
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable


def members_random(
    random_state: int | np.random.RandomState | None,
) -> np.random.RandomState:
    """One whose state can be saved: the user's own, if it is of the usual kind."""
    random = check_random_state(random_state)
    if random.get_state(legacy=False)["bit_generator"] == "MT19937":
        return random
    return np.random.RandomState(random.randint(MAX_SEED))


def make_learner(
    config: Config,
    plan: Plan,
    train: Part,
    classes: NDArray,
    total_weight: float,
    random: np.random.RandomState,
    threads: Threads,
    binned: BinnedTable | None = None,
) -> LocalLearner:
    """A learner with an empty ensemble. Those on the same rows can share `binned`."""
    shared, total = (plan.rule, classes, plan.base), config.total_weight or total_weight
    options = config.subsample, config.retries, plan.sample_size, plan.bounds_conflicts
    task = Task(train, random, total, *options)
    if not plan.is_native:
        return WrappedLearner(WrappedEnsemble(*shared, []), task, config.fit_parameters)
    binned = binned or BinnedTable(
        train.X, train.labels, len(classes), config.n_bins, threads
    )
    ensemble = NativeEnsemble(*shared, [], train.X.shape[1], total)
    return NativeLearner(ensemble, task, binned, config.constraints, threads)
