"""The five steps in order: for one candidate that is kept, and for a mix."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import log
from time import monotonic

import numpy as np

from samme._algorithm.loop import NoBetterThanChance
from samme._caching import cached_property
from samme._config.bases import Candidate
from samme._model.totals import FollowedRows
from samme._selection.budgets import Budget
from samme._selection.calibration import Calibrator, asked_for, carried, gauge_of
from samme._selection.dates import without_idle_dates
from samme._selection.neighbours import Comparison, compare, rows_that_choose
from samme._selection.problem import Problem
from samme._selection.refit import Runs, refit_mix
from samme._selection.screening import derived_columns
from samme._selection.trials import Fold, Trials
from samme._selection.weights import best, is_clear_gain, mix
from samme._types import Floats

N_FIRST = 3  # candidates of a mix that are tried however little time there is
N_RETRIED = 3  # with derived columns


class Choice:
    """One candidate. The caller refits it under its own controls, with these `runs`
    and this `calibrator`. Trials are made only if something asks for them.
    """

    def __init__(self, problem: Problem, budget: Budget, number: int | None) -> None:
        """`number` is that of the candidate which an earlier fit chose."""
        self.problem = problem = without_idle_dates(problem, budget)
        self.budget = budget
        self.n_tried = 0  # the most rounds of the candidate's trial so far
        if number is None and len(budget.candidates) > 1:
            number, self.n_tried = best(self.trials), budget.n_rounds
        self.number = number or 0
        self.candidate = budget.candidates[self.number]
        self.plan = problem.plan(self.candidate, problem.data.train, problem.n_rows)
        self.is_calibrated = problem.config.temperature == "auto"
        self.runs = Runs(
            budget.run_length * self.is_calibrated, self._gains_by_doubling
        )

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.problem, self.budget)

    def calibrator(self, followed: FollowedRows) -> Calibrator:
        def ask(n_rounds: int) -> Floats:
            answer = asked_for(self.trials, {self.candidate: 1}, n_rounds)
            self.n_tried = max(self.n_tried, n_rounds)
            return answer

        gauge = gauge_of(followed.rows, self.problem.shares, self.budget.has_intercepts)
        # The default tree's trial is short. The user's base is fitted as often in a
        # trial as in the refit, so its trial goes no further than that.
        looks_ahead = self.budget.run_length > 0
        return Calibrator(ask, self._trial_rounds, followed, gauge, looks_ahead)

    def comparison(self) -> Comparison | None:
        """Compare the two kinds of held-out row, if a trial was made anyway."""
        if not self.n_tried:
            return None
        return compare(self.trials, {self.candidate: 1}, self.n_tried)

    def _trial_rounds(self, stage: int) -> float:
        """Those that stand for this stage. Later runs are like the first."""
        if not self.runs.length:
            return stage
        # They run from 1 to a whole trial over the first run, and then keep that pace.
        n, whole = min(stage, self.runs.length), self.budget.run_length
        return max(
            self.budget.n_rounds ** log(n, whole), self.budget.n_rounds * n / whole
        )

    def _gains_by_doubling(self, length: int) -> bool:
        n = round(self._trial_rounds(length))
        trials, weights = self.trials, {self.candidate: 1.0}
        before, after = trials.losses(weights, n), trials.losses(weights, 2 * n)
        return is_clear_gain(rows_that_choose(trials, weights, 2 * n), before, after)


class Mix:
    """Several candidates, refitted and calibrated. `report` is told of each fit."""

    def __init__(
        self, trials: Trials, deadline: float, report: Callable[[], object]
    ) -> None:
        self.trials, self.deadline, self.report = trials, deadline, report
        problem, budget = trials.problem, trials.budget
        self.tried: list[Candidate] = []
        self.skipped: list[Candidate] = []
        self._try_first(budget.candidates[:N_FIRST])
        self._try(budget.candidates[N_FIRST:])
        self.weights = mix(trials, self.tried)
        if budget.derives and self._has_time():
            self._try_derived_columns()

        if not self._has_time():
            budget = budget._replace(n_runs=min(budget.n_runs, 1))
        followed = problem.data.train.take_sample(problem.followed_in_data())
        self.runs = refit_mix(trials, self.weights, budget, followed, report)
        members = [member for run in self.runs for member in run.ensemble.members]
        if not members:
            raise NoBetterThanChance(
                "No candidate has a member that is better than chance. Use a stronger "
                "estimator, or features that say more about the class."
            )
        # Trees of the user's own columns can read the wider matrix as it is.
        widest = max(self.runs, key=lambda run: len(run.candidate.derived))
        self.derived = widest.candidate.derived
        self.ensemble = replace(widest.ensemble, members=members)

        gauge = gauge_of(followed, problem.shares, budget.has_intercepts)
        measured = gauge(np.sum([run.totals for run in self.runs], axis=0))
        wanted = asked_for(trials, self.weights, budget.n_rounds)
        self.calibration = carried(wanted, measured)

    def _has_time(self, _: Fold | None = None) -> bool:
        return monotonic() < self.deadline

    def _try_first(self, candidates: Sequence[Candidate]) -> None:
        """Try these on the fold that can judge most, and on others while there is time.

        The folds that they do not finish are given up.
        """
        trials, n_rounds = self.trials, self.trials.budget.n_rounds
        needed = max(trials.folds, key=lambda fold: fold.n_judged_classes)
        trials.run(
            candidates, n_rounds, lambda f: f is needed or self._has_time(), self.report
        )
        trials.folds = [
            fold
            for fold in trials.folds
            if all((own, n_rounds, fold) in trials.outcomes for own in candidates)
        ]
        self.tried += candidates

    def _try(self, candidates: Sequence[Candidate]) -> None:
        trials, n_rounds = self.trials, self.trials.budget.n_rounds
        for own in candidates:
            trials.run([own], n_rounds, self._has_time, self.report)
            is_done = all((own, n_rounds, f) in trials.outcomes for f in trials.folds)
            (self.tried if is_done else self.skipped).append(own)

    def _try_derived_columns(self) -> None:
        """They are picked on these very rows, so only a clear gain counts."""
        trials, n_rounds, before = (
            self.trials,
            self.trials.budget.n_rounds,
            self.weights,
        )
        if derived := derived_columns(trials, before):
            heaviest = sorted(before, key=before.__getitem__, reverse=True)[:N_RETRIED]
            self._try([own._replace(derived=derived) for own in heaviest])
            after = mix(trials, self.tried)
            if is_clear_gain(
                rows_that_choose(trials, after, n_rounds),
                before=trials.losses(before, n_rounds),
                after=trials.losses(after, n_rounds),
            ):
                self.weights = after
