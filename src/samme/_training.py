"""One fit: set up the learner and the controls, run the loop, and make the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from tqdm import tqdm

from samme._boosting import Control, Progress, Round, boost
from samme._checkpoint import Checkpoint
from samme._controls.divergence import ErrorWatch
from samme._controls.early_stopping import EarlyStopping, Watched
from samme._controls.temperature import Thermometer
from samme._controls.warm_start import Earlier
from samme._dataset import Dataset, Part
from samme._ensemble import Ensemble
from samme._inputs import log_class_weights
from samme._learners.protocol import Learner
from samme._model import Model
from samme._parameters import bounded
from samme._rules import normalised
from samme._sampling import at_most

SAMPLED_ROWS = 2000  # that the temperature and the training error are read from
SCORED_ROWS = 10_000  # that `train_score_` is


class Training:
    def __init__(
        self,
        booster: Any,
        data: Dataset,
        ensemble: Ensemble,
        learner: Learner,
        salt: int,
        earlier: Earlier | None,
    ) -> None:
        self.booster, self.data, self.learner = booster, data, learner
        self.rng = np.random.default_rng([salt, 1])
        train = data.train
        self.log_class_weights = log_class_weights(
            booster.class_weight, data.classes, train.labels, train.weights
        )
        self.learner.subsample(booster.subsample)
        if np.ptp(train.labels) == 0:  # every member would be the same
            self.learner.retries = 0

        self.kept = start = earlier.checkpoint if earlier else None
        self.histories = earlier.histories if earlier else [[], []]
        ensemble.members += earlier.ensemble.members if earlier else []
        if start is None:
            weights = normalised(train.weights, learner.counts)
            random = check_random_state(booster.random_state)
            self.progress = Progress(ensemble, weights, random)
        else:
            weights = start.weights[train.positions]
            self.progress = Progress(
                ensemble, weights, start.random_state(), start.idle
            )

        sample = at_most(SAMPLED_ROWS, len(train.labels), self.rng)
        self.watch = ErrorWatch(
            sample,
            train.labels,
            train.weights,
            self._totals_so_far(train, sample),
            1.0 if start is None else start.lowest_error,
        )
        self.thermometer = None
        if booster.temperature == "auto":
            self.thermometer = Thermometer(
                learner, ensemble.rule, train.weights, sample
            )
            if start and start.calibration:
                self.thermometer.restore(start.calibration)

    def run(self) -> tuple[Model, Checkpoint, str]:
        controls: list[Control] = [self.watch]
        if self.thermometer is not None:
            controls.append(self.thermometer)
        with self._progress_bar() as bar:
            controls += bar
            reason = None
            if self.booster.early_stopping:
                controls.append(stopping := self._early_stopping())
                reason = stopping.reason_to_stop()  # a warm start may be over already
            reason = reason or boost(
                self.progress, self.learner, self.booster.n_estimators, controls
            )
        if not self.booster.early_stopping:
            self._keep()
        assert self.kept is not None
        n_members = self.kept.n_members
        if n_members < len(self.progress.ensemble.members):
            self.progress.ensemble = self.progress.ensemble.first(n_members)
            self.watch.totals = self._totals_so_far(self.data.train, self.watch.sample)
            self.watch.lowest = self.kept.lowest_error
        self.watch.warn(self.booster.learning_rate)

        if self.thermometer and self.kept.calibration:
            self.thermometer.restore(self.kept.calibration)
            temperatures = self.thermometer.stages(n_members)
        else:
            temperatures = np.full(n_members, bounded(self.booster.temperature))
        return self._model(temperatures), self.kept, reason

    def _model(self, temperatures: NDArray) -> Model:
        ensemble, categories = self.progress.ensemble, self.data.categories
        return Model(ensemble, categories, temperatures, self.log_class_weights)

    def _model_at(self, stage: int) -> Model:
        if self.thermometer is None:
            return self._model(np.array([bounded(self.booster.temperature)]))
        return self._model(np.array([self.thermometer.at(stage)]))

    def _keep(self) -> None:
        progress = self.progress
        weights = np.zeros(len(self.data.whole.labels))
        weights[self.data.train.positions] = progress.weights
        stream = progress.random.get_state(legacy=False)["state"]
        self.kept = Checkpoint(
            n_members=len(progress.ensemble.members),
            weights=weights,
            random_key=stream["key"],
            random_position=stream["pos"],
            idle=progress.idle,
            lowest_error=self.watch.lowest,
            calibration=self.thermometer.state() if self.thermometer else None,
        )

    def _totals_so_far(self, part: Part, rows: NDArray) -> NDArray:
        X = self.data.for_members(part.take(rows))
        return self.progress.ensemble.totals_so_far(X)

    def _early_stopping(self) -> EarlyStopping:
        data = self.data
        n_train = len(data.train.labels)
        parts = [data.train.take(at_most(SCORED_ROWS, n_train, self.rng))]
        if data.validation is not None:
            parts.append(data.validation)
        watched = [
            Watched(
                part.as_given(),
                data.for_members(part),
                part.labels,
                part.weights if np.ptp(part.weights) else None,
                self._totals_so_far(part, np.arange(len(part.labels))),
                history,
            )
            for part, history in zip(parts, self.histories, strict=False)
        ]
        return EarlyStopping(self.booster, watched, self._model_at, self._keep)

    @contextmanager
    def _progress_bar(self) -> Iterator[list[Control]]:
        if not self.booster.verbose:
            yield []
            return
        with tqdm(
            desc=self.progress.ensemble.rule.name,
            total=self.booster.n_estimators,
            initial=len(self.progress.ensemble.members),
            unit="round",
        ) as bar:

            def advance(done: Round) -> None:
                errors = f"member error={done.member.error:.4f}"
                bar.set_postfix_str(
                    f"{errors}, training error={self.watch.error:.4f}", refresh=False
                )
                bar.update()

            yield [advance]
