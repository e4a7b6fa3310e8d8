"""Step 2. Boost each candidate briefly on each fold, and score the held-out rows."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import reduce
from math import ceil
from operator import add
from threading import Lock
from time import thread_time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import centre
from samme._algorithm.loop import NoBetterThanChance, boost
from samme._caching import cached_property
from samme._config.bases import Candidate
from samme._data.arrays import indices
from samme._data.dataset import Part
from samme._data.heavy_rows import capped
from samme._data.hints import Split
from samme._data.sampling import Sample, at_most, keeping_rare_classes
from samme._learners.base import LocalLearner
from samme._model.ensemble import Ensemble
from samme._model.moments import moments
from samme._model.totals import RunningTotals, n_followed
from samme._selection.budgets import Budget
from samme._selection.folds import cut, known_classes
from samme._selection.loss import HeldOut
from samme._selection.problem import Problem
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats, Indices

Weights = dict[Candidate, float]

MOST_SCORES = 1_500_000  # rows times classes, that a trial trains on
FEW_ROWS = 10  # of a class, which some estimators refuse


class Fold:
    """One fold. Its target encoding is fitted on its training rows only."""

    _rows: Part | None = None
    _binned: BinnedTable | None = None

    def __init__(
        self,
        problem: Problem,
        train: Sample,
        held_out: Sample,
        unscored_rows: Indices,
        validation: Part | None,
        n_followed: int,
    ) -> None:
        """The samples are of `problem.distinct`. The validation rows are held out too.

        `unscored_rows` are held out as well, but are more than the trials need.
        Scores are also recorded for `n_followed` of the training rows.
        """
        self.problem, self.train, self._lock = problem, train, Lock()
        self.held_out_rows, self.unscored_rows = held_out.rows, unscored_rows
        rows = problem.distinct
        train_rows = rows.take_sample(train)
        self.encoder = encoder = problem.encoder_of(train_rows)
        parts = filter(None, (rows.take_sample(held_out), validation))
        self.held_out = [encoder.new_rows(part) for part in parts if len(part.labels)]
        followed = train_rows.sample(n_followed, np.random.default_rng(problem.seed))
        self.followed = encoder.training_rows(followed)
        self.share = float(train.weights.sum() / rows.weights.sum())
        sizes = np.bincount(rows.labels, minlength=len(problem.read.classes))
        self.knows = known_classes(train.rows, rows.labels, sizes)

    @property
    def n_judged_classes(self) -> int:
        """The number of classes that it both knows and holds out."""
        labels = np.hstack([part.labels for part in self.held_out])
        return int(self.knows[np.unique(labels)].sum())

    def note_for_errors(self) -> str:
        """Describe the training rows, on which the base estimator has failed."""
        labels = self.problem.distinct.labels[self.train.rows]
        note = f"This was on a fold that trains on {len(labels)} rows."
        if np.unique(labels, return_counts=True)[1].min() < FEW_ROWS:
            note += " If a class is too rare for that, raise cv or merge the class."
        return note

    def learner(self, candidate: Candidate, budget: Budget) -> LocalLearner:
        """Those of a mix share nothing, so that only the folds in use take memory."""
        problem = self.problem
        with nullcontext() if budget.mixes else self._lock:
            rows = self._rows or problem.extended(
                self.encoder.training_rows(problem.distinct.take_sample(self.train)),
                candidate,
            )
            plan = problem.plan(candidate, rows)
            speed_up = budget.speed_up(plan.rule.learning_rate, budget.n_rounds)
            random = np.random.RandomState(np.random.SFC64(problem.seed))
            options = random, Threads(1), self.share, self._binned
            learner = problem.learner(candidate, plan.faster(speed_up), rows, *options)
            if not budget.mixes:
                self._rows, self._binned = rows, getattr(learner, "binned", None)
        return learner


class Outcome(NamedTuple):
    """Of one trial. Its scores are in a unit that suits any mix."""

    held_out: Floats  # by class and row
    followed: Floats  # by row and class
    importances: Floats | float
    seconds: float
    work: float  # of a round, in values read, which is the same on every machine


class Verdict(NamedTuple):
    """On some scores, at the scale and intercepts that suit the held-out rows best."""

    scale: float
    intercepts: Floats
    loss: float  # what new rows can expect
    losses: Floats  # of each row of `with_recurring(held_out)`
    work: float


class Trial:
    """One candidate on one fold. It boosts as far as it is asked about."""

    def __init__(self, candidate: Candidate, fold: Fold, budget: Budget) -> None:
        self.fold, problem = fold, fold.problem
        self.learner = fold.learner(candidate, budget)
        is_dense = isinstance(fold.followed.X, np.ndarray)  # or nothing is derived
        self.ranks_columns = budget.derives and is_dense and not candidate.derived
        self.totals = [
            RunningTotals(self.learner.ensemble, problem.extended(rows, candidate).X)
            for rows in (fold.followed, *fold.held_out)
        ]

    def outcome(self, n_rounds: int, is_wanted: Callable[[], bool]) -> Outcome | None:
        start = thread_time()
        ensemble = boosted(self.learner, n_rounds, self.fold.problem, is_wanted)
        if not is_wanted():
            return None
        n = len(ensemble.members)
        followed, *held_out = (own.after(min(n_rounds, n)) for own in self.totals)
        self.unit = unit = typical_length(followed, self.fold.followed)
        unseen = centre(np.vstack(held_out).T.copy(), axis=0) / unit
        importances = ensemble.importances() if self.ranks_columns and n else 0.0
        costs = thread_time() - start, self.learner.work / max(n, 1)
        return Outcome(unseen, followed / unit, importances, *costs)


class Trials:
    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        rows, validation = problem.distinct, problem.read.validation
        n_classes, hint = len(problem.read.classes), problem.hint
        # The rows that early stopping took from a split are still that split's.
        validation = validation if hint.has_X_val or hint.splits else None
        counts = np.bincount(validation.labels if validation else [], None, n_classes)
        folds = cut(hint, rows, counts, budget.enough_rows, problem.seed)
        self._is_single = folds.is_single
        self.most_rows = min(budget.most_rows, MOST_SCORES // n_classes)
        self.folds = self._folds(folds.splits, validation)
        self.holds_rows_out = any(fold.n_judged_classes for fold in self.folds)
        if not self.holds_rows_out:
            every = indices(len(rows.labels))
            self.folds = self._folds([Split(every, every)], None)
        self.outcomes: dict[tuple[Candidate, int, Fold], Outcome] = {}
        self._open: dict[tuple[Candidate, Fold], Trial] = {}
        # The members of a mix's trials and their unit, if there are unscored rows.
        self._kept: dict[tuple[Candidate, Fold], tuple[Ensemble, float]] = {}
        self._verdicts: dict[tuple, Verdict] = {}

    def _folds(self, splits: list[Split], validation: Part | None) -> list[Fold]:
        """Make a fold of each split, on no more rows than the budget allows."""
        problem, rows = self.problem, self.problem.distinct
        rng = np.random.default_rng([problem.seed, 2])
        most_held_out = self.most_rows // max(len(splits), 3)
        followed = 1 + n_followed(len(problem.read.classes)) // max(len(splits), 1)

        def sample(size: int, side: Indices) -> Sample:
            labels, weights = rows.labels[side], rows.weights[side]
            drawn = keeping_rare_classes(size, labels, weights, rng)
            return drawn._replace(rows=side[drawn.rows])

        folds = []
        for split in splits:
            further = None
            if validation and split is splits[-1]:
                further = validation.sample(most_held_out, rng)
            if len(split.train) and (further or len(split.held_out)):
                train = sample(self.most_rows, split.train)
                held_out = sample(most_held_out, split.held_out)
                unscored = np.setdiff1d(split.held_out, held_out.rows, True)
                folds.append(
                    Fold(problem, train, held_out, unscored, further, followed)
                )
        return folds

    @cached_property
    def is_judged(self) -> NDArray[np.bool_]:
        """For each held-out row in turn, whether its trial knows its class."""
        return np.hstack([f.knows[p.labels] for f in self.folds for p in f.held_out])

    @cached_property
    def held_out(self) -> HeldOut:
        parts = [part for fold in self.folds for part in fold.held_out]
        labels = np.hstack([part.labels for part in parts])[self.is_judged]
        weights = np.hstack([part.weights for part in parts])[self.is_judged]
        return HeldOut(labels, weights, self.problem.shares)

    @cached_property
    def followed(self) -> HeldOut:
        """Some of the trials' own training rows."""
        labels = np.hstack([fold.followed.labels for fold in self.folds])
        weights = np.hstack([fold.followed.weights for fold in self.folds])
        return HeldOut(labels, weights, self.problem.shares)

    def with_recurring(self, held_out: HeldOut) -> HeldOut:
        """Append rows that stand for new rows which copy a training row.

        No held-out row does that, so some of the trials' own training rows serve.
        """
        if not (share := self.problem.observed.recurring):
            return held_out
        followed = self.followed
        labels, weights = followed.labels, followed.weights[self._recurring]
        return HeldOut(
            labels=np.append(held_out.labels, labels[self._recurring]),
            weights=np.append(
                (1 - share) * held_out.weights, share * weights / weights.sum()
            ),
            shares=held_out.shares,
        )

    @cached_property
    def _recurring(self) -> Indices:
        """Enough of the followed rows to weigh no more than a held-out one each."""
        n_rows = ceil(2 * self.problem.observed.recurring * len(self.held_out.labels))
        rng = np.random.default_rng(self.problem.seed)
        return at_most(n_rows, len(self.followed.labels), rng)

    @cached_property
    def judged_rows(self) -> Indices:
        """Where the rows of `held_out` lie in `problem.distinct`; not for X_val."""
        return np.hstack([fold.held_out_rows for fold in self.folds])[self.is_judged]

    @cached_property
    def is_single(self) -> NDArray[np.bool_] | None:
        """For each row of `held_out`, whether it was held out without its neighbours.

        It is None unless there are both such rows and whole blocks.
        """
        if not (self.holds_rows_out and self._is_single.any()):
            return None
        is_single = self._is_single[self.judged_rows]
        return is_single if 0 < is_single.sum() < len(is_single) else None

    def run(
        self,
        candidates: Sequence[Candidate],
        n_rounds: int,
        is_wanted: Callable[[Fold], bool] = lambda _: True,
        report: Callable[[], object] = lambda: None,
    ) -> None:
        """A trial is given up as soon as its fold is no longer wanted."""

        def attempt(key: tuple[Candidate, int, Fold]) -> None:
            candidate, _, fold = key
            if not is_wanted(fold):
                return
            trial = self._open.get((candidate, fold))
            trial = trial or Trial(candidate, fold, self.budget)
            # A lone trial shares out each tree. Otherwise each gets a thread.
            trial.learner.threads = threads if len(keys) == 1 else Threads(1)
            try:
                outcome = trial.outcome(n_rounds, lambda: is_wanted(fold))
            except ValueError as error:
                error.add_note(fold.note_for_errors())
                raise
            if not self.budget.mixes:
                self._open[candidate, fold] = trial
            if outcome:
                self.outcomes[key] = outcome
                if self.budget.mixes and len(fold.unscored_rows):
                    self._kept[candidate, fold] = trial.learner.ensemble, trial.unit
                report()

        # The costliest first, so that threads end at about one time.
        keys = [(own, n_rounds, f) for f in self.folds for own in reversed(candidates)]
        keys = [key for key in keys if key not in self.outcomes]
        # A plain fit calls the user's estimator from no other thread.
        is_shared = self.budget.mixes or self.problem.config.is_native()
        threads = self.problem.threads if is_shared else Threads(1)
        threads.map(attempt, keys)

    def forget_all_but(self, candidate: Candidate) -> None:
        self._open = {k: v for k, v in self._open.items() if k[0] == candidate}
        self.outcomes = {k: v for k, v in self.outcomes.items() if k[0] == candidate}

    def scores(self, weights: Weights, n_rounds: int) -> Outcome:
        """The weighted sum of these candidates' outcomes, over all folds."""
        self.run(list(weights), n_rounds)
        pooled: list[list] = []
        for candidate, weight in weights.items():
            by_fold = (self.outcomes[candidate, n_rounds, f] for f in self.folds)
            held_out, followed, *others = zip(*by_fold, strict=True)
            fields: tuple = np.hstack(held_out), np.vstack(followed), *map(sum, others)
            pooled.append([weight * field for field in fields])
        return Outcome._make(reduce(add, own) for own in zip(*pooled, strict=True))

    def judged(self, scores: Outcome) -> Floats:
        """Return the scores of the rows of `held_out`, by class and row."""
        return scores.held_out.compress(self.is_judged, axis=1)

    def judged_with_recurring(self, scores: Outcome) -> Floats:
        """Return the scores of the rows of `with_recurring`, by class and row."""
        if not self.problem.observed.recurring:
            return self.judged(scores)
        recurring = centre(scores.followed[self._recurring]).T
        return np.hstack([self.judged(scores), recurring])

    def verdict(self, weights: Weights, n_rounds: int) -> Verdict:
        if (key := (*weights.items(), n_rounds)) not in self._verdicts:
            scores = self.scores(weights, n_rounds)
            held_out = self.with_recurring(self.held_out)
            judged = self.judged_with_recurring(scores)
            has_intercepts = self.budget.has_intercepts
            (scale,), intercepts = held_out.best_fit(judged[None], has_intercepts)
            losses = held_out.losses(scale * judged + intercepts[:, None])
            loss = float(held_out.weights @ losses)
            self._verdicts[key] = Verdict(scale, intercepts, loss, losses, scores.work)
        return self._verdicts[key]

    def logits(self, weights: Weights, n_rounds: int) -> Floats:
        scale, intercepts, *_ = self.verdict(weights, n_rounds)
        return scale * self.scores(weights, n_rounds).held_out + intercepts[:, None]

    def unscored_logits(self, weights: Weights, fold: Fold) -> Floats:
        """Return a mix's logits for a fold's `unscored_rows`, by class and row."""
        problem = self.problem
        rows = fold.encoder.new_rows(problem.distinct.take(fold.unscored_rows))
        scale, intercepts, *_ = self.verdict(weights, self.budget.n_rounds)
        scores = np.zeros((len(rows.labels), len(intercepts)))
        for candidate, weight in weights.items():
            ensemble, unit = self._kept[candidate, fold]
            X = problem.extended(rows, candidate).X
            scores += weight / unit * centre(ensemble.totals_so_far(X))
        return (scale * scores + intercepts).T

    def losses(self, weights: Weights, n_rounds: int) -> Floats:
        """Return the log loss of each row of `held_out`."""
        return self.verdict(weights, n_rounds).losses[: len(self.held_out.labels)]


def boosted(
    learner: LocalLearner,
    n_rounds: int,
    problem: Problem,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Ensemble:
    """With at least so many members, unless the rows are too few for that."""

    def control(_: object) -> str | None:
        return None if is_wanted() and not problem.threads.is_closed else "unwanted"

    ensemble = learner.ensemble
    if not learner.is_stalled:
        with suppress(NoBetterThanChance):
            boost(ensemble.members, learner, n_rounds, [control])
    return ensemble


def typical_length(totals: Floats, rows: Part) -> float:
    """Return the root mean square length of these rows' scores, from their totals."""
    weights = capped(rows.labels, rows.weights)
    return moments(totals, weights / weights.sum())[0] ** 0.5 or 1.0
