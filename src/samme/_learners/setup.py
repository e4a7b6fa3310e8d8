"""Make the learner of a plan."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from samme._config.config import Config
from samme._config.plans import Plan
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
    """Return the generator of the members' seeds, whose state can be saved.

    It is the user's own, if that is of the usual kind.
    """
    random = check_random_state(random_state)
    if random.get_state(legacy=False)["bit_generator"] == "MT19937":
        return random
    return np.random.RandomState(random.randint(MAX_SEED))


def make_learner(
    *,
    config: Config,
    plan: Plan,
    train: Part,
    classes: NDArray,
    total_weight: float,
    random: np.random.RandomState,
    threads: Threads,
    binned: BinnedTable | None = None,
) -> LocalLearner:
    """Return a learner of the plan on these training rows, with no members yet.

    A member is fitted on weights that sum to `total_weight`. Learners on the same rows
    can share them `binned`.
    """
    task = Task(
        train=train,
        random=random,
        total_weight=config.total_weight or total_weight,
        subsample=config.subsample,
        retries=config.retries,
        sample_size=plan.sample_size,
        bounds_conflicts=plan.bounds_conflicts,
        may_shortlist=plan.may_shortlist,
    )
    if not plan.is_native:
        wrapped = WrappedEnsemble(
            rule=plan.rule, classes=classes, base=plan.base, members=[]
        )
        return WrappedLearner(wrapped, task, config.fit_parameters)
    if binned is None:
        binned = BinnedTable(
            train.X, train.labels, len(classes), config.n_bins, threads
        )
    ensemble = NativeEnsemble(
        rule=plan.rule,
        classes=classes,
        base=plan.base,
        members=[],
        n_features=train.X.shape[1],
        total_weight=task.total_weight,
    )
    return NativeLearner(ensemble, task, binned, config.constraints, threads)
