"""Boost one candidate under the controls, wherever its rows are, and make the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Control, Learner
from samme._config.kinds import bounded
from samme._data.dataset import Dataset
from samme._data.schema import Schema
from samme._data.target import log_class_weights
from samme._fit.checkpoint import Checkpoint
from samme._fit.controls.calibrator import Calibrator, matching_trial_rounds
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.divergence import DivergenceCheck
from samme._fit.controls.early_stopping import AsEstimator, EarlyStopping
from samme._fit.controls.progress import progress_bar
from samme._learners.base import RetryingLearner
from samme._model.ensemble import Ensemble
from samme._model.model import Calibration, Model
from samme._model.totals import TrainSample
from samme._selection.calibration import Affine
from samme._selection.fitting import fit_candidate
from samme._selection.judging import is_clear_gain
from samme._selection.neighbours import report
from samme._selection.runs import RunSchedule
from samme._selection.search import Search
from samme._types import Floats


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A plain fit's model, and what the estimator tells of its course."""

    model: Model
    stop_reason: str
    train_scores: Floats  # by stage; both are empty without early stopping
    validation_scores: Floats


class Training:
    """The refit of the candidate that a search has kept, with the controls it needs."""

    def __init__(
        self,
        *,
        search: Search,
        data: Dataset,
        learner: RetryingLearner,
        train_sample: TrainSample,
        class_totals: NDArray,
        as_estimator: AsEstimator,
    ) -> None:
        """Set up the controls of a learner that has no members yet.

        `data` is as the members see it, and `class_totals` is each class's weight in
        the whole table. `as_estimator` wraps a model in mid-fit for a scorer.
        """
        self.search, self.config = search, search.problem.config
        self.data, self.learner, self.train_sample = data, learner, train_sample
        self.log_class_weights = log_class_weights(
            self.config.class_weight, data.classes, class_totals
        )
        # Without a calibration, nothing would make up for the sum of several runs.
        run_length = search.budget.run_length if self.config.is_calibrated else 0
        self.schedule = RunSchedule(run_length, partial(_gains_by_doubling, search))
        self.divergence = DivergenceCheck(train_sample)
        self.checkpoint = Checkpoint(
            learner, runs=self.schedule, divergence=self.divergence
        )
        # These are also told of the rounds that a warm start replays.
        self.controls: list[Control] = [train_sample, self.divergence]
        self.calibrator: Calibrator | None = None
        if self.config.is_calibrated:
            self.calibrator = Calibrator(search, self.schedule, train_sample)
            self.controls.append(self.calibrator)
            self.checkpoint.parts["calibration"] = self.calibrator
        self.stopping: EarlyStopping | None = None
        if self.config.early_stopping:
            self.stopping = self._early_stopping(as_estimator)
            self.checkpoint.parts["early_stopping"] = self.stopping

    def run(self, callbacks: Callbacks | None) -> Trained:
        """Boost until the last round or a control's stop, and return the result."""
        learner: Learner = self.learner
        if callbacks:
            table = self.data.train.table
            learner = callbacks.watch(self.learner, self.model_so_far, table)
        stopping = self.stopping
        with progress_bar(
            self.search, self.schedule, self.train_sample, self.model_at
        ) as bar:
            reason = stopping.reason_to_stop() if stopping else None
            if reason is None:  # or else a warm start had stopped already
                reason = fit_candidate(
                    learner,
                    self.config.n_estimators,
                    controls=[
                        *self.controls,
                        *(c for c in (bar, stopping, callbacks) if c),
                    ],
                    schedule=self.schedule,
                    is_stepwise=bool(stopping or callbacks),
                )
        train_scores = validation_scores = np.empty(0)
        if stopping:
            train_scores, validation_scores = stopping.state()
            self.checkpoint.roll_back()
            # The control refers back to both that hold it. Such cycles would keep the
            # fit's rows and trials in memory until the next garbage collection.
            self.stopping = None
            del self.checkpoint.parts["early_stopping"]
        else:
            self.checkpoint.take()
        self.divergence.warn(self.config.learning_rate)
        self._report_row_order()
        return Trained(
            model=self.model_so_far(),
            stop_reason=reason,
            train_scores=train_scores,
            validation_scores=validation_scores,
        )

    def model_at(self, stage: int) -> Model:
        """Return a model that turns totals into scores as after so many rounds.

        It has only that stage's calibration, and shares the ensemble that is growing.
        """
        return self._model(slice(max(stage - 1, 0), stage))

    def model_so_far(self) -> Model:
        """Return the model with every stage so far. Later rounds leave it as it is."""
        n_members = len(self.learner.members)
        model = self._model(slice(0, n_members)).first(n_members or 1)
        return model.with_classes_ruled_out()

    def _model(self, stages: slice) -> Model:
        """Return a model of the growing ensemble with these stages' calibrations."""
        if self.calibrator and (calibrations := self.calibrator.stages[stages]):
            return calibrated_model(
                ensemble=self.learner.ensemble,
                schema=self.data.schema,
                stages=calibrations,
                has_intercepts=self.search.budget.has_intercepts,
                log_class_weights=self.log_class_weights,
            )
        given = self.config.temperature
        temperature = 1.0 if isinstance(given, str) else bounded(given)
        return Model(
            ensemble=self.learner.ensemble,
            schema=self.data.schema,
            temperatures=np.full(max(stages.stop - stages.start, 1), temperature),
            log_class_weights=self.log_class_weights,
        )

    def _early_stopping(self, as_estimator: AsEstimator) -> EarlyStopping:
        """Return the control that scores each stage and picks the round to keep."""
        data, problem = self.data, self.search.problem
        # Merged copies have weights, which the user's own function may not take.
        is_weighted = np.ptp(problem.rows.ordinal_encoded.train.weights) > 0
        if callable(self.config.scoring) and not is_weighted:
            ones = np.ones(len(data.train.labels))
            data = data._replace(train=data.train._replace(weights=ones))
        return EarlyStopping(
            config=self.config,
            data=data,
            rng=np.random.default_rng([problem.seed, 4]),
            model_at=self.model_at,
            as_estimator=lambda X, totals: as_estimator(self.model_so_far(), X, totals),
            keep=self.checkpoint.take,
        )

    def _report_row_order(self) -> None:
        """Say how blocks and single rows compare, if trials were made anyway."""
        n_rounds = self.search.budget.trial_rounds if self.search.tried else 0
        if self.calibrator:
            n_rounds = max(n_rounds, self.calibrator.most_trial_rounds)
        if n_rounds:
            comparison = self.search.judge.comparison(self.search.mix, n_rounds)
            report(comparison, verbose=self.config.verbose)


def _gains_by_doubling(search: Search, length: int) -> bool:
    """Tell whether held-out rows clearly gain if a run of this length doubles."""
    judge, mix = search.judge, search.mix
    n_rounds = round(matching_trial_rounds(length, length, search.budget))
    before = judge.row_losses(mix, n_rounds)
    after = judge.row_losses(mix, 2 * n_rounds)
    return is_clear_gain(judge.choosing_rows(mix, 2 * n_rounds), before, after)


def calibrated_model(
    *,
    ensemble: Ensemble,
    schema: Schema,
    stages: Sequence[Affine],
    has_intercepts: bool,
    log_class_weights: Floats,
) -> Model:
    """Return the ensemble's model, with this calibration at each stage.

    With no intercepts, the scores stay the paper's, and the scale sets the temperature.
    """
    scales = np.array([stage.scale for stage in stages])
    temperatures, calibration = 1 / scales, None
    if has_intercepts:
        intercepts = np.array([stage.intercepts for stage in stages])
        temperatures = np.ones(len(stages))
        calibration = Calibration(scales=scales, intercepts=intercepts)
    return Model(
        ensemble=ensemble,
        schema=schema,
        temperatures=temperatures,
        log_class_weights=log_class_weights,
        calibration=calibration,
    )
