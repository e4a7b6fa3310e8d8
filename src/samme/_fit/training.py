"""Boost under the controls, wherever the learner's rows are, and make the model."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Control
from samme._config.kinds import bounded
from samme._data.dataset import Dataset
from samme._data.schema import Schema
from samme._data.target import log_class_weights
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator, EarlyStopping
from samme._fit.controls.progress import progress_bar
from samme._learners.base import RetryingLearner
from samme._model.ensemble import Ensemble
from samme._model.model import Calibration, Model
from samme._model.totals import FollowedRows
from samme._selection.neighbours import report
from samme._selection.procedure import Choice
from samme._types import Floats


class Resumable(Protocol):
    def state(self) -> Any: ...
    def restore(self, state: Any) -> None: ...


class Checkpoint:
    """The learner and the controls after some round, each in its own words."""

    def __init__(self, learner: RetryingLearner, **controls: Resumable) -> None:
        self.members = learner.ensemble.members
        self.parts: dict[str, Resumable] = {"learner": learner, **controls}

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


class Training:
    def __init__(
        self,
        choice: Choice,
        data: Dataset,
        learner: RetryingLearner,
        followed: FollowedRows,
        class_totals: NDArray,
        as_estimator: AsEstimator,
    ) -> None:
        config, ensemble = choice.problem.config, learner.ensemble
        self.config, self.choice, self.data = config, choice, data
        self.learner, self.ensemble, self.followed = learner, ensemble, followed
        self.divergence = DivergenceCheck(followed)
        self.log_class_weights = log_class_weights(
            config.class_weight, data.classes, class_totals
        )
        self.controls: list[Control] = [followed, self.divergence]
        self.checkpoint = Checkpoint(
            learner, runs=choice.runs, divergence=self.divergence
        )
        self.calibrator = choice.calibrator(followed)
        if choice.is_calibrated:
            self.controls.append(self.calibrator)
            self.checkpoint.parts["calibration"] = self.calibrator
        self.stopping = None
        if config.early_stopping:
            rng = np.random.default_rng([choice.problem.seed, 4])
            # Merged copies have weights, which the user's own function may not take.
            if callable(config.scoring) and not np.ptp(
                choice.problem.read.train.weights
            ):
                ones = np.ones(len(data.train.labels))
                data = data._replace(train=data.train._replace(weights=ones))
            self.checkpoint.parts["early_stopping"] = self.stopping = EarlyStopping(
                config,
                data,
                rng,
                self.model_at,
                lambda *known: as_estimator(self.model_so_far(), *known),
                self.checkpoint.take,
            )

    def model_at(self, stage: int) -> Model:
        return self._model(slice(max(stage - 1, 0), stage))

    def model_so_far(self) -> Model:
        """With every stage. Later rounds leave it as it is."""
        n_members = len(self.ensemble.members)
        model = self._model(slice(0, n_members)).first(n_members or 1)
        return model.with_classes_ruled_out()

    def run(self, callbacks: Callbacks | None) -> tuple[Model, str, list[NDArray]]:
        """The model, why boosting ended, and the training and validation scores."""
        ensemble, stopping, learner = self.ensemble, self.stopping, self.learner
        if callbacks:
            learner = callbacks.watch(learner, self.model_so_far, self.data.train.table)
        n_rounds, is_stepwise = self.config.n_estimators, bool(stopping or callbacks)
        with progress_bar(self.choice, self.followed, self.model_at) as bar:
            controls = self.controls + [c for c in (bar, stopping, callbacks) if c]
            reason = stopping and stopping.reason_to_stop()  # a warm start may be over
            reason = reason or self.choice.runs.boost(
                ensemble.members, learner, n_rounds, controls, is_stepwise
            )
        scores = stopping.state() if stopping else [np.empty(0), np.empty(0)]
        if stopping:
            self.checkpoint.roll_back()
        else:
            self.checkpoint.take()
        self.divergence.warn(self.config.learning_rate)
        report(self.choice.comparison(), verbose=self.config.verbose)
        return self.model_so_far(), reason, scores

    def _model(self, stages: slice) -> Model:
        shared, weights = (self.ensemble, self.data.schema), self.log_class_weights
        if calibrations := self.calibrator.stages[stages]:
            has_intercepts = self.choice.budget.has_intercepts
            return calibrated_model(*shared, calibrations, has_intercepts, weights)
        given = self.config.temperature
        temperature = 1.0 if isinstance(given, str) else bounded(given)
        n_stages = max(stages.stop - stages.start, 1)
        return Model(*shared, np.full(n_stages, temperature), weights)


def calibrated_model(
    ensemble: Ensemble,
    schema: Schema,
    stages: list[Floats],
    has_intercepts: bool,
    log_class_weights: Floats,
) -> Model:
    """With no intercepts, the scores stay the paper's and the scale sets T."""
    scales, intercepts = np.array(stages)[:, 0].copy(), np.array(stages)[:, 1:].copy()
    if not has_intercepts:
        return Model(ensemble, schema, 1 / scales, log_class_weights)
    calibration = Calibration(scales, intercepts)
    return Model(ensemble, schema, np.ones(len(stages)), log_class_weights, calibration)
