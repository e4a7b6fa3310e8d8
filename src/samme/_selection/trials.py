"""Run trials: boost each candidate briefly on each fold, and record its scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from time import thread_time
from typing import NamedTuple

import numpy as np

from samme._algorithm.coding import centre
from samme._config.plans import Candidate
from samme._data.dataset import Part
from samme._data.heavy_rows import capped
from samme._learners.base import LocalLearner
from samme._model.ensemble import Voting
from samme._model.moments import moments
from samme._model.totals import RunningTotals
from samme._selection.budgets import Budget
from samme._selection.fitting import candidate_learner, fit_while_wanted
from samme._selection.prepared import Problem
from samme._selection.trial_folds import Fold
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats

TOO_RARE = 10  # rows of a class, under which some estimators refuse to fit


class TrialKey(NamedTuple):
    """Names one result: that of a candidate on a fold after so many rounds."""

    candidate: Candidate
    n_rounds: int
    fold: Fold


@dataclass(frozen=True, kw_only=True, eq=False)
class TrialResult:
    """A trial's scores after some rounds, divided by `unit` so that they mix."""

    held_out: Floats  # by class and row
    train_sample: Floats  # by row and class
    unit: float  # the typical length of a training row's scores
    importances: Floats | float  # of the columns; 0 if nothing will ask for them
    seconds: float
    work: float  # of a round, in values read, which is the same on every machine
    ensemble: Voting | None  # its members, if a mix will need them for unscored rows


def typical_length(totals: Floats, rows: Part) -> float:
    """Return the root mean square length of these rows' scores, from their totals."""
    weights = capped(rows.labels, rows.weights)
    mean_square, _ = moments(totals, weights / weights.sum())
    return mean_square**0.5 or 1.0


class Trial:
    """One candidate's fit on one fold, which can be boosted further."""

    def __init__(self, problem: Problem, key: TrialKey, learner: LocalLearner) -> None:
        self.fold, self.learner = key.fold, learner

        def follow(rows: Part) -> RunningTotals:
            """Return totals on these encoded rows that keep up with the members."""
            rows = problem.rows.with_derived(rows, key.candidate.derived)
            return RunningTotals(learner.ensemble, rows.X)

        self.on_train_sample = follow(key.fold.train_sample)
        self.on_held_out = [follow(part) for part in key.fold.held_out]

    def result(
        self, n_rounds: int, *, start: float, ranks_columns: bool, keeps_members: bool
    ) -> TrialResult:
        """Return the scores of the first `n_rounds` members, or of all if fewer.

        `start` is the thread's clock when boosting began. The flags say whether to
        include the columns' importances and the ensemble.
        """
        ensemble = self.learner.ensemble
        n_members = len(ensemble.members)
        stage = min(n_rounds, n_members)
        train_totals = self.on_train_sample.after(stage)
        held_out_totals = np.vstack([part.after(stage) for part in self.on_held_out])
        unit = typical_length(train_totals, self.fold.train_sample)
        return TrialResult(
            held_out=centre(held_out_totals.T.copy(), axis=0) / unit,
            train_sample=train_totals / unit,
            unit=unit,
            importances=ensemble.importances() if ranks_columns and n_members else 0.0,
            seconds=thread_time() - start,
            work=self.learner.work / max(n_members, 1),
            ensemble=ensemble if keeps_members and n_members else None,
        )


class Trials:
    """Runs the trials of one problem, each once, and keeps their `results`.

    A race and its calibration come back to a trial for more rounds. So unless the
    budget mixes, trials stay open, and those of a fold share its binned rows. A mix
    asks each once, and drops it, so that only the folds in use take memory.
    """

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.results: dict[TrialKey, TrialResult] = {}
        self._stay_open = not budget.mixes
        self._open: dict[tuple[Candidate, Fold], Trial] = {}
        self._shared_rows: dict[Fold, tuple[Part, BinnedTable | None]] = {}
        self._locks: dict[Fold, Lock] = {}

    def run(
        self,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        n_rounds: int,
        *,
        is_wanted: Callable[[Fold], bool] = lambda _: True,
        on_done: Callable[[], object] = lambda: None,
    ) -> None:
        """Add to `results` each candidate's on each fold, unless it is there already.

        A trial is given up as soon as `is_wanted` is false for its fold. `on_done` is
        called after each that finishes.
        """
        # The costliest come first, so that threads end at about one time.
        wanted = (TrialKey(c, n_rounds, f) for f in folds for c in reversed(candidates))
        missing = [key for key in wanted if key not in self.results]
        if not missing:
            return
        threads = self.problem.threads
        # A plain fit calls the user's base from no other thread.
        if self._stay_open and not self.problem.config.is_native():
            threads = Threads(1)
        for_each = threads.within_each(len(missing))

        def run_one(key: TrialKey) -> None:
            """Boost one trial, and record its result unless it is given up."""
            result = self._boosted(key, for_each, partial(is_wanted, key.fold))
            if result is not None:
                self.results[key] = result
                on_done()

        threads.map(run_one, missing)

    def has_run(self, candidate: Candidate, fold: Fold, n_rounds: int) -> bool:
        """Tell whether that trial has a result after so many rounds."""
        return TrialKey(candidate, n_rounds, fold) in self.results

    def forget_all_but(self, kept: Candidate) -> None:
        """Free the memory of the other candidates' trials."""
        self._open = {key: self._open[key] for key in self._open if key[0] == kept}
        self.results = {k: self.results[k] for k in self.results if k.candidate == kept}

    def _boosted(
        self, key: TrialKey, threads: Threads, is_wanted: Callable[[], bool]
    ) -> TrialResult | None:
        """Boost a trial to the key's rounds, and return its result unless given up."""
        if not is_wanted():
            return None
        candidate, n_rounds, fold = key
        trial = self._open.get((candidate, fold))
        if trial is None:
            trial = Trial(self.problem, key, self._new_learner(candidate, fold))
        if self._stay_open:
            self._open[candidate, fold] = trial
        trial.learner.threads = threads
        start = thread_time()
        try:
            fit_while_wanted(
                trial.learner,
                n_rounds,
                is_wanted=lambda: is_wanted() and not self.problem.threads.is_closed,
            )
            if not is_wanted():
                return None
            # Columns are derived from the important ones, of a dense table only.
            may_derive = self.budget.derives_columns and not candidate.derived
            return trial.result(
                n_rounds,
                start=start,
                ranks_columns=may_derive
                and isinstance(fold.train_sample.X, np.ndarray),
                keeps_members=self.budget.mixes and len(fold.unscored_rows) > 0,
            )
        except ValueError as error:
            error.add_note(self._describe(fold))
            raise

    def _new_learner(self, candidate: Candidate, fold: Fold) -> LocalLearner:
        """Return a learner of the candidate on the fold's training rows."""
        learner_on = partial(
            candidate_learner,
            self.problem,
            candidate,
            random=np.random.RandomState(np.random.SFC64(self.problem.seed)),
            threads=Threads(1),
            speed_up=partial(self.budget.speed_up, n_rounds=self.budget.trial_rounds),
            weight_share=fold.weight_share,
        )
        if not self._stay_open:
            return learner_on(self.training_rows(fold))
        with self._locks.setdefault(fold, Lock()):
            if fold not in self._shared_rows:
                self._shared_rows[fold] = self.training_rows(fold), None
            rows, binned = self._shared_rows[fold]
            learner = learner_on(rows, binned=binned)
            self._shared_rows[fold] = rows, learner.binned
        return learner

    def training_rows(self, fold: Fold) -> Part:
        """Return the fold's training rows, target-encoded."""
        rows = self.problem.rows.distinct.take_sample(fold.train)
        return fold.encoder.training_rows(rows)

    def _describe(self, fold: Fold) -> str:
        """Return a note on the fold, for an error that the base raised on it."""
        labels = self.problem.rows.distinct.labels[fold.train.rows]
        note = f"This was on a fold that trains on {len(labels)} rows."
        if np.unique(labels, return_counts=True)[1].min() < TOO_RARE:
            note += " If a class is too rare for that, raise cv or merge the class."
        return note
