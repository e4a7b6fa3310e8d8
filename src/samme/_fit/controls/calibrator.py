"""Calibrate each stage of a plain fit, as its members arrive."""

from math import ceil, floor, log, log2

import numpy as np
from sklearn.exceptions import FitFailedWarning

from samme._algorithm.loop import Round
from samme._model.totals import TrainSample
from samme._selection.budgets import Budget
from samme._selection.calibration import (
    Affine,
    Moments,
    match_moments,
    score_moments,
    target_moments,
)
from samme._selection.loss import prior_weights
from samme._selection.runs import RunSchedule
from samme._selection.search import Search
from samme._types import Floats
from samme._warnings import warn

# The trial is consulted at checkpoints that double: 1, 2, 4, 7, 13, 25, 50, ... rounds.
# They are a whole trial and its halves, whose results the race has left behind.
WHOLE_TRIAL, N_HALVINGS = 25, 5


def matching_trial_rounds(stage: int, run_length: int, budget: Budget) -> float:
    """Return the rounds of a trial that stand for this many rounds of the refit.

    The refit's runs have `run_length` rounds, or 0 if there is one. Later runs are like
    the first.
    """
    if not run_length:
        return stage
    # They rise from 1 to a whole trial over the usual run, and then keep that pace.
    n_rounds = min(stage, run_length)
    rising = budget.trial_rounds ** log(n_rounds, budget.run_length)
    return max(rising, budget.trial_rounds * n_rounds / budget.run_length)


class Calibrator:
    """A control that appends to `stages` the calibration after each round."""

    def __init__(
        self, search: Search, schedule: RunSchedule, train_sample: TrainSample
    ) -> None:
        self.search, self.schedule, self.train_sample = search, schedule, train_sample
        rows = train_sample.rows
        # These free the moments of the sample's luck with the classes.
        self.sample_weights = prior_weights(
            rows.labels, rows.weights, search.problem.rows.class_prior
        )
        self.stages: list[Affine] = []
        self.targets: list[Moments] = []  # for the logits, at each checkpoint
        self.most_trial_rounds = 0  # that this fit has asked the trial for
        self.has_failed = False

    def __call__(self, done: Round) -> None:
        """Calibrate the stage that this round ends."""
        if self.has_failed:
            return
        try:
            target = self._target(stage=done.number)
        except ValueError as error:  # all rows were enough for it, and a fold is not
            self.has_failed = True
            self.stages = []
            warn(
                "The estimator cannot be fitted on a part of the rows, so the "
                "temperature is 1, and the probabilities may be too sure. Give more "
                f"rows of each class, or set temperature. Its error was: {error}",
                FitFailedWarning,
            )
            return
        measured = score_moments(
            self.train_sample.totals,
            self.sample_weights,
            self.search.budget.has_intercepts,
        )
        self.stages.append(match_moments(measured, target))

    def _target(self, stage: int) -> Moments:
        """Return the moments that the logits should have after so many rounds."""
        budget = self.search.budget
        trial_rounds = matching_trial_rounds(stage, self.schedule.length, budget)
        checkpoint = max(log2(trial_rounds * 2**N_HALVINGS / WHOLE_TRIAL), 0)
        # The default tree's trial is short, so it can look ahead and interpolate. The
        # user's base costs as much in a trial as in the refit, so it never does.
        if not budget.run_length:
            checkpoint = floor(checkpoint)
        while len(self.targets) <= ceil(checkpoint):
            n_rounds = ceil(WHOLE_TRIAL * 2.0 ** (len(self.targets) - N_HALVINGS))
            search = self.search
            self.targets.append(target_moments(search.judge, search.mix, n_rounds))
            self.most_trial_rounds = max(self.most_trial_rounds, n_rounds)
        below, above = self.targets[floor(checkpoint)], self.targets[ceil(checkpoint)]
        fraction = checkpoint % 1
        return Moments(
            spread=below.spread + fraction * (above.spread - below.spread),
            mean=below.mean + fraction * (above.mean - below.mean),
        )

    def state(self) -> list[list[Floats]]:
        """Return for a warm start an array for each stage, and one for each target."""
        return [
            [np.append(stage.scale, stage.intercepts) for stage in self.stages],
            [np.append(target.spread, target.mean) for target in self.targets],
        ]

    def restore(self, state: list[list[Floats]]) -> None:
        """Take back what `state` gave."""
        stages, targets = state
        self.stages = [Affine(scale=row[0], intercepts=row[1:]) for row in stages]
        self.targets = [Moments(spread=row[0], mean=row[1:]) for row in targets]
