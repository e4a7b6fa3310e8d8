"""Boost under the controls, wherever the learner's rows are, and make the model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import n_other_classes
from samme._algorithm.loop import Control, boost
from samme._config.config import Config
from samme._data.target import log_class_weights
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator, EarlyStopping
from samme._fit.controls.progress import progress_bar
from samme._model.model import Model
from samme._model.totals import FollowedRows
from samme._selection.selection import Selection
from samme._selection.temperature import (
    FittedTemperature,
    FixedTemperature,
    PilotTemperature,
)


class Checkpoint:
    """The learner and the controls after some round, each in its own words."""

    def __init__(self, learner: Any, **controls: Any) -> None:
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


class Training:
    def __init__(
        self,
        config: Config,
        selection: Selection,
        learner: Any,
        followed: FollowedRows,
        without_pilot: Callable[[], FittedTemperature],
        class_totals: NDArray,
        rng: np.random.Generator,
        as_estimator: AsEstimator,
    ) -> None:
        data, temperature = (
            selection.data,
            _temperature(config, selection, followed, without_pilot),
        )
        self.config, self.schema, self.learner = config, data.schema, learner
        self.followed, self.temperature = followed, temperature
        self.divergence = divergence = DivergenceCheck(followed)
        self.ensemble = learner.ensemble
        self.log_class_weights = log_class_weights(
            config.class_weight, data.classes, class_totals
        )
        self.controls: list[Control] = [followed, divergence, temperature]
        self.checkpoint = Checkpoint(
            learner, divergence=divergence, temperature=temperature
        )
        self.stopping = None
        if config.early_stopping:
            self.checkpoint.parts["early_stopping"] = self.stopping = EarlyStopping(
                config, data, rng, self.model_at, as_estimator, self.checkpoint.take
            )

    def model_at(self, stage: int) -> Model:
        temperatures = np.array([self.temperature.at(stage)])
        return Model(self.ensemble, self.schema, temperatures, self.log_class_weights)

    def run(self, callbacks: Callbacks | None) -> tuple[Model, str, list[NDArray]]:
        """The model, why boosting ended, and the training and validation scores."""
        ensemble, stopping, learner = self.ensemble, self.stopping, self.learner
        learner = callbacks.watch(learner, self.model_at) if callbacks else learner
        n_rounds = self.config.n_estimators
        with progress_bar(self.config, ensemble, self.followed) as bar:
            controls = self.controls + [c for c in (bar, stopping, callbacks) if c]
            reason = stopping and stopping.reason_to_stop()  # a warm start may be over
            reason = reason or boost(
                ensemble.members, ensemble.rule, learner, n_rounds, controls
            )
        scores = stopping.state() if stopping else [np.empty(0), np.empty(0)]
        self.checkpoint.roll_back() if stopping else self.checkpoint.take()
        self.divergence.warn(self.config.learning_rate)
        return self._model(), reason, scores

    def _model(self) -> Model:
        temperatures = self.temperature.stages(len(self.ensemble.members))
        shift = self.log_class_weights.copy()
        # A class of weight 0 must lose whatever the members say.
        if (is_ruled_out := shift <= np.log(np.finfo(float).tiny)).any():
            unit = n_other_classes(len(shift)) * temperatures.min()
            widest = self.ensemble.widest_gap() / unit
            shift[is_ruled_out] += shift[~is_ruled_out].min(initial=0) - 2 * widest - 50
        return Model(self.ensemble, self.schema, temperatures, shift)


def _temperature(
    config: Config,
    selection: Selection,
    followed: FollowedRows,
    without_pilot: Callable[[], FittedTemperature],
) -> FittedTemperature | FixedTemperature:
    if not isinstance(config.temperature, str):
        return FixedTemperature(config.temperature)
    if selection.calibration:
        return PilotTemperature(selection.calibration, followed)
    return without_pilot()
