"""The five steps in order: for one candidate that is kept, and for a mix."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import log
from time import monotonic

import numpy as np

from samme._algorithm.loop import NoBetterThanChance
from samme._config.bases import Candidate
from samme._data.sampling import at_most
from samme._model.totals import FollowedRows, n_followed
from samme._selection.budgets import Budget
from samme._selection.calibration import Calibrator, asked_for, carried, gauge_of
from samme._selection.problem import Problem
from samme._selection.refit import Runs, refit_mix
from samme._selection.screening import derived_columns, without_idle_dates
from samme._selection.trials import Fold, Trials
from samme._selection.weights import best, is_clear_gain, mix
from samme._threads import cached_property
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
        if number is None:
            number = best(self.trials) if len(budget.candidates) > 1 else 0
        self.number, self.candidate = number, budget.candidates[number]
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
            return asked_for(self.trials, {self.candidate: 1}, n_rounds)

        gauge = gauge_of(followed.rows, self.problem.shares, self.budget.has_intercepts)
        return Calibrator(ask, self._trial_rounds, followed, gauge)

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
        losses = (self.trials.losses({self.candidate: 1}, own) for own in (n, 2 * n))
        return is_clear_gain(self.trials, *losses)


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
        train, rng = problem.data.train, np.random.default_rng([problem.seed, 1])
        size = n_followed(len(problem.read.classes))
        followed = train.take(at_most(size, len(train.labels), rng))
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
        """On one fold at least. Those that they do not finish are given up."""
        trials, n_rounds = self.trials, self.trials.budget.n_rounds
        needed = trials.folds[0]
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
            losses = (trials.losses(own, n_rounds) for own in (before, after))
            self.weights = after if is_clear_gain(trials, *losses) else before
