"""One plain fit on rows in this process: choose or resume, and train."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.sampling import Sample, at_most
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.fingerprint import fingerprint
from samme._fit.training import Training
from samme._fit.warm_start import WarmStart, recipe
from samme._learners.setup import members_random
from samme._model.totals import FollowedRows, n_followed
from samme._selection.budgets import budget_for
from samme._selection.problem import Problem
from samme._selection.procedure import Choice


class Outcome(NamedTuple):
    warm_start: WarmStart  # which holds the model
    stop_reason: str
    scores: list[NDArray]  # on training and validation rows


def run(
    problem: Problem,
    earlier: WarmStart | None,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
) -> Outcome:
    config = problem.config
    choice = Choice(problem, budget_for(config), earlier.choice if earlier else None)
    problem, train = choice.problem, choice.problem.data.train
    random = members_random(config.random_state)
    learner = problem.learner(choice.candidate, choice.plan, train, random)
    n_classes = len(problem.read.classes)
    if choice.is_calibrated:
        sample = problem.followed_in_data()
    else:  # which spares the user's own base the search for copies
        rng = np.random.default_rng([problem.seed, 1])
        drawn = at_most(n_followed(n_classes), len(train.labels), rng)
        sample = Sample(drawn, train.weights[drawn])
    followed = FollowedRows(learner.ensemble, train, sample)
    totals = train.class_totals(n_classes)
    training = Training(choice, problem.data, learner, followed, totals, as_estimator)
    mark = fingerprint(problem) if config.warm_start else None
    if earlier:
        earlier.resume(problem, learner, training, mark)

    model, reason, scores = training.run(callbacks)
    weights = problem.by_given_row(learner.weights)
    states = training.checkpoint.states
    resumable = problem.seed, recipe(config), mark, choice.number, states
    return Outcome(WarmStart(model, weights, *resumable), reason, scores)
