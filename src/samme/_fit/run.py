"""One fit on rows in this process: choose or resume, and train."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from samme._config.config import Config
from samme._config.constraints import with_constraints
from samme._data.arrays import indices
from samme._data.copies import observations
from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.fingerprint import fingerprint
from samme._fit.training import Training
from samme._fit.warm_start import WarmStart, recipe
from samme._learners.base import MAX_SEED
from samme._learners.setup import make_learner, make_task, members_random
from samme._model.saving import FORMAT
from samme._model.totals import FollowedRows, n_followed
from samme._selection.folds import Folds
from samme._selection.leave_one_out import LeaveOneOutTemperature
from samme._selection.selection import selection_for
from samme._threads import Threads
from samme._types import Floats


class Outcome(NamedTuple):
    warm_start: WarmStart  # which holds the model
    stop_reason: str
    scores: list[NDArray]  # on training and validation rows


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed for the choices made once per fit, which leaves the members' seeds as
    scikit-learn's AdaBoost would draw them.
    """
    random = check_random_state(random_state)
    before = random.get_state(legacy=False)
    seed = int(random.randint(MAX_SEED))
    random.set_state(before)
    return seed


def run(
    config: Config,
    read: Dataset,
    folds: Folds,
    earlier: WarmStart | None,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
    threads: Threads,
) -> Outcome:
    config = with_constraints(config, read)
    given, classes, seed = read.train, read.classes, folds.seed
    decided = earlier and earlier.decided
    selection = selection_for(config)(config, read, folds, threads, decided)
    data, plan, merged = selection.data, selection.plan, selection.merged
    train, random = data.train, members_random(config.random_state)
    task = make_task(config, train, given.weights, random)
    learner = make_learner(config, plan, task, classes, threads)
    rng, parameters = np.random.default_rng([seed, 1]), config.fit_parameters.values
    mark = None
    if config.warm_start:
        mark = fingerprint(read, folds, parameters)

    n_sampled = n_followed(len(classes))
    sample = at_most(n_sampled, len(train.labels), rng)

    def leave_one_out() -> LeaveOneOutTemperature:
        if merged:
            own = merged._replace(rows=indices(len(train.labels)), sets=None)
        else:
            own = observations(train.X, train.labels, train.weights, None, threads)
        if own.sets is None:
            return LeaveOneOutTemperature(learner, own, sample)
        rows = at_most(n_sampled, len(own.rows), np.random.default_rng(seed))
        return LeaveOneOutTemperature(learner, own, rows)

    def by_given_row(weights: Floats) -> Floats:
        result = np.zeros(given.n_given)
        result[given.positions] = (
            merged.spread(weights, given.weights) if merged else weights
        )
        return result

    followed = FollowedRows(learner.ensemble, train, sample)
    totals = train.class_totals(len(classes))
    training = Training(
        selection, learner, followed, leave_one_out, totals, rng, as_estimator
    )
    if earlier:
        earlier.resume(read, by_given_row, learner, training, mark)
        training.checkpoint.restore(earlier.states)
        training.checkpoint.take()

    model, reason, scores = training.run(callbacks)
    states = training.checkpoint.states
    states.pop("validation", None)
    if not config.warm_start:  # a replay can rebuild them
        del states["divergence"], states["temperature"]
        states["learner"][0] = None
    weights = by_given_row(learner.weights)
    start = WarmStart(
        model=model,
        sample_weight=weights,
        seed=seed,
        recipe=recipe(config),
        fingerprint=mark,
        is_automatic=config.is_automatic,
        sample_size=plan.sample_size,
        rung=list(selection.rung) if selection.rung else earlier and earlier.rung,
        calibration=earlier and earlier.calibration,
        first_format=earlier.first_format if earlier else FORMAT,
        states=states,
    )
    return Outcome(start, reason, scores)
