"""Boost under the controls, wherever the learner's rows are, and make the model."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Control
from samme._data.target import log_class_weights
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator, EarlyStopping
from samme._fit.controls.progress import progress_bar
from samme._fit.runs import boost_in_runs
from samme._learners.base import RetryingLearner
from samme._model.model import Model
from samme._model.totals import FollowedRows, RunningTotals
from samme._selection.selection import Selection
from samme._selection.temperature import Calibrator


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
        selection: Selection,
        learner: RetryingLearner,
        followed: FollowedRows,
        with_no_folds: Callable[[], Calibrator],
        class_totals: NDArray,
        rng: np.random.Generator,
        as_estimator: AsEstimator,
    ) -> None:
        """`with_no_folds` finds the temperature if the selection holds no rows out."""
        config, data, ensemble = selection.config, selection.data, learner.ensemble
        self.config, self.selection, self.ensemble = config, selection, ensemble
        self.learner, self.followed = learner, followed
        validation = data.validation and RunningTotals(ensemble, data.validation.X)
        self.calibrator = selection.calibrator(followed, validation) or with_no_folds()
        self.divergence = DivergenceCheck(followed)
        self.log_class_weights = log_class_weights(
            config.class_weight, data.classes, class_totals
        )
        self.controls: list[Control] = [followed, self.divergence, self.calibrator]
        self.checkpoint = Checkpoint(
            learner, divergence=self.divergence, temperature=self.calibrator
        )
        if validation:
            self.checkpoint.parts["validation"] = validation
        self.stopping = None
        if config.early_stopping:
            keep = self.checkpoint.take
            self.checkpoint.parts["early_stopping"] = self.stopping = EarlyStopping(
                config, data, validation, rng, self.model_at, as_estimator, keep
            )

    def model_at(self, stage: int) -> Model:
        return Model(
            self.ensemble,
            self.selection.data.schema,
            np.array([self.calibrator.at(stage)]),
            self.log_class_weights,
            self.calibrator.calibration([stage]) if stage else None,
        )

    def run(self, callbacks: Callbacks | None) -> tuple[Model, str, list[NDArray]]:
        """The model, why boosting ended, and the training and validation scores."""
        ensemble, stopping, learner = self.ensemble, self.stopping, self.learner
        learner = callbacks.watch(learner, self.model_at) if callbacks else learner
        n_rounds = self.config.n_estimators
        with progress_bar(self.selection, self.calibrator, self.followed) as bar:
            controls = self.controls + [c for c in (bar, stopping, callbacks) if c]
            reason = stopping and stopping.reason_to_stop()  # a warm start may be over
            reason = reason or boost_in_runs(
                ensemble, learner, n_rounds, controls, self.calibrator
            )
        scores = stopping.state() if stopping else [np.empty(0), np.empty(0)]
        if stopping:
            self.checkpoint.roll_back()
        self.divergence.warn(self.config.learning_rate)
        model = self._model()
        if not stopping:
            self.checkpoint.take()  # with what the calibrator measured for the model
        return model, reason, scores

    def _model(self) -> Model:
        n_stages = len(self.ensemble.members)
        return Model(
            self.ensemble,
            self.selection.data.schema,
            self.calibrator.stages(n_stages),
            self.log_class_weights,
            self.calibrator.calibration(range(1, n_stages + 1)),
        ).with_classes_ruled_out()
