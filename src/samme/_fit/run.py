"""One fit on rows in this process: choose or resume, and train."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._data.target import log_class_weights
from samme._fit.config import Config
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.controls.leave_one_out import LeaveOneOutTemperature
from samme._fit.controls.temperature import (
    FittedTemperature,
    FixedTemperature,
    PilotTemperature,
)
from samme._fit.default_tree import Plan
from samme._fit.fingerprint import fingerprint
from samme._fit.pilot import choose
from samme._fit.setup import is_native, make_learner, users_plan
from samme._fit.training import Training
from samme._fit.warm_start import WarmStart, recipe
from samme._learners.base import MAX_SEED
from samme._threads import Threads

SAMPLED_ROWS = 2000  # that the temperature and the training error are read from
SAMPLED_SCORES = 4_000_000  # and rows times classes


class Outcome(NamedTuple):
    warm_start: WarmStart  # which holds the model
    stop_reason: str
    scores: list[NDArray]  # on training and validation rows


def n_followed(n_classes: int) -> int:
    return min(SAMPLED_ROWS, SAMPLED_SCORES // n_classes)


def draw_seed(random_state: Any) -> int:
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
    data: Dataset,
    seed: int,
    earlier: WarmStart | None,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
    threads: Threads,
) -> Outcome:
    native, calibration = is_native(config), None
    if earlier:
        before, calibration = earlier.model.ensemble, earlier.calibration
        plan = Plan(before.base, before.rule, earlier.sample_size)
        native = before.engine == "native"
    elif config.estimator is None:
        plan, calibration = choose(config, data, seed, threads)
    else:
        plan = users_plan(config, len(data.classes))
    learner = make_learner(config, data, plan, native, threads)
    ensemble, train = learner.ensemble, data.train
    rng, parameters = np.random.default_rng([seed, 1]), config.fit_parameters.values
    mark = fingerprint(data, parameters) if config.warm_start else None
    shift = log_class_weights(
        config.class_weight, data.classes, train.labels, train.weights
    )

    n_sampled = n_followed(len(data.classes))
    sample = at_most(n_sampled, len(train.labels), rng)
    divergence = DivergenceCheck(ensemble, train, sample)
    temperature: FittedTemperature | FixedTemperature
    if not isinstance(config.temperature, str):
        temperature = FixedTemperature(config.temperature)
    elif calibration:
        temperature = PilotTemperature(calibration, divergence)
    else:
        observations = data.train_observations
        if observations.groups is not None:
            n_observed = len(observations.rows)
            sample = at_most(n_sampled, n_observed, np.random.default_rng(seed))
        temperature = LeaveOneOutTemperature(learner, observations, sample)
    training = Training(
        config, data, learner, divergence, temperature, shift, rng, as_estimator
    )
    if earlier:
        earlier.resume(data, learner, training.controls, mark)
        training.checkpoint.restore(earlier.states)
        training.checkpoint.take()

    model, reason, scores = training.run(callbacks)
    states = training.checkpoint.states
    if not config.warm_start:  # a replay can rebuild them
        del states["divergence"], states["temperature"]
        states["learner"][0] = None
    weights = data.by_given_row(learner.weights)
    start = WarmStart(
        model,
        weights,
        seed,
        recipe(config),
        mark,
        data.is_automatic,
        plan.sample_size,
        calibration,
        states,
    )
    return Outcome(start, reason, scores)
