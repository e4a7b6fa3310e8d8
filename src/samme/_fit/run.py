"""Run one fit: attach the controls, boost, and make the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from samme._algorithm.coding import n_other_classes
from samme._algorithm.loop import Control, boost
from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._data.target import log_class_weights
from samme._fit.config import Config
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator, EarlyStopping
from samme._fit.controls.leave_one_out import LeaveOneOutTemperature
from samme._fit.controls.progress import progress_bar
from samme._fit.controls.temperature import (
    FittedTemperature,
    FixedTemperature,
    PilotTemperature,
)
from samme._fit.default_tree import Plan
from samme._fit.fingerprint import fingerprint
from samme._fit.pilot import choose
from samme._fit.setup import is_native, make_learner, users_plan
from samme._fit.warm_start import WarmStart, recipe
from samme._learners.base import MAX_SEED, LocalLearner
from samme._model.model import Model
from samme._threads import Threads

SAMPLED_ROWS = 2000  # that the temperature and the training error are read from
SAMPLED_SCORES = 4_000_000  # and rows times classes


class Outcome(NamedTuple):
    warm_start: WarmStart  # which holds the model
    stop_reason: str
    scores: list[NDArray]  # on training and validation rows


class Checkpoint:
    """The learner and the controls after some round, each in its own words."""

    def __init__(self, learner: LocalLearner, **controls: Any) -> None:
        self.members = learner.ensemble.members
        self.parts = {"learner": learner, **controls}

    def take(self) -> None:
        self.n_members = len(self.members)
        self.states = {name: part.state() for name, part in self.parts.items()}

    def restore(self, states: dict[str, Any]) -> None:
        for name in states.keys() & self.parts.keys():
            self.parts[name].restore(states[name])

    def roll_back(self) -> None:
        if self.n_members < len(self.members):
            del self.members[self.n_members :]
            self.restore(self.states)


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

    n_sampled = min(SAMPLED_ROWS, SAMPLED_SCORES // len(data.classes))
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
            sample = at_most(
                n_sampled, len(observations.rows), np.random.default_rng(seed)
            )
        temperature = LeaveOneOutTemperature(learner, observations, sample)
    controls: list[Control] = [divergence, temperature]
    checkpoint = Checkpoint(learner, divergence=divergence, temperature=temperature)

    def model_at(stage: int) -> Model:
        return Model(ensemble, data.schema, np.array([temperature.at(stage)]), shift)

    stopping = None
    if config.early_stopping:
        stopping = EarlyStopping(
            config, data, rng, model_at, as_estimator, checkpoint.take
        )
        checkpoint.parts["early_stopping"] = stopping
    if earlier:
        earlier.resume(data, learner, controls, mark)
        checkpoint.restore(earlier.states)
        checkpoint.take()

    with progress_bar(config, ensemble, divergence) as bar:
        controls += filter(None, (bar, callbacks, stopping))
        source = callbacks.watch(learner, model_at) if callbacks else learner
        reason = stopping and stopping.reason_to_stop()  # a warm start may be over
        reason = reason or boost(
            ensemble.members, ensemble.rule, source, config.n_estimators, controls
        )
    scores = stopping.state() if stopping else [np.empty(0), np.empty(0)]
    checkpoint.roll_back() if stopping else checkpoint.take()
    divergence.warn(config.learning_rate)

    temperatures = temperature.stages(len(ensemble.members))
    if (is_ruled_out := shift <= np.log(np.finfo(float).tiny)).any():  # weights of 0
        widest = ensemble.widest_gap() / (
            n_other_classes(len(shift)) * temperatures.min()
        )
        shift[is_ruled_out] += shift[~is_ruled_out].min(initial=0) - 2 * widest - 50
    model, states = Model(ensemble, data.schema, temperatures, shift), checkpoint.states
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
