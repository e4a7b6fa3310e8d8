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
from samme._config.bases import Candidate
from samme._data.arrays import indices
from samme._data.dataset import Part
from samme._data.hints import Split
from samme._data.sampling import at_most
from samme._learners.base import LocalLearner
from samme._model.ensemble import Ensemble
from samme._model.moments import moments
from samme._model.totals import RunningTotals, n_followed
from samme._selection.budgets import Budget
from samme._selection.folds import cut, known_classes
from samme._selection.loss import HeldOut
from samme._selection.problem import Problem
from samme._threads import Threads, cached_property
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats, Indices

Weights = dict[Candidate, float]

MOST_SCORES = 1_500_000  # rows times classes, that a trial trains on


class Fold:
    """Its categories' numbers owe nothing to its held-out labels."""

    _rows: Part | None = None
    _binned: BinnedTable | None = None

    def __init__(
        self, problem: Problem, split: Split, more: Part | None, n: int
    ) -> None:
        """It holds out `more` rows too, and follows n of its training rows."""
        rows, self.split, self._lock = problem.distinct, split, Lock()
        self.problem, train = problem, rows.take(split.train)
        self.encoder = encoder = problem.encoder_of(train)
        held_out = [own for own in (rows.take(split.held_out), more) if own]
        self.held_out = [encoder.new_rows(own) for own in held_out if len(own.labels)]
        sample = at_most(n, len(train.labels), np.random.default_rng(problem.seed))
        self.followed = encoder.training_rows(train.take(sample))
        self.share = float(train.weights.sum() / rows.weights.sum())
        sizes = np.bincount(rows.labels, minlength=len(problem.read.classes))
        self.knows = known_classes(split.train, rows.labels, sizes)

    def learner(self, candidate: Candidate, budget: Budget) -> LocalLearner:
        """Those of a mix share nothing, so that only the folds in use take memory."""
        problem, split = self.problem, self.split
        with nullcontext() if budget.mixes else self._lock:
            rows = self._rows or problem.extended(
                self.encoder.training_rows(problem.distinct.take(split.train)),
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
    """On some scores, at the scale and intercepts that suit the judges best."""

    scale: float
    intercepts: Floats
    loss: float  # what new rows can expect
    losses: Floats  # of each held-out row that can be judged
    work: float


class Trial:
    """One candidate on one fold. It boosts as far as it is asked about."""

    def __init__(self, candidate: Candidate, fold: Fold, budget: Budget) -> None:
        self.fold, problem = fold, fold.problem
        self.learner = fold.learner(candidate, budget)
        self.ranks_columns = budget.derives and not candidate.derived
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
        unit = typical_length(followed, self.fold.followed.weights)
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
        splits = cut(hint, rows, counts, budget.enough_rows, problem.seed)
        self.most_rows = min(budget.most_rows, MOST_SCORES // n_classes)
        self.folds = [*self._folds(splits, validation)]
        self.holds_rows_out = any(
            fold.knows[own.labels].any() for fold in self.folds for own in fold.held_out
        )
        if not self.holds_rows_out:
            every = indices(len(rows.labels))
            self.folds = [*self._folds([Split(every, every)], None)]
        self.outcomes: dict[tuple[Candidate, int, Fold], Outcome] = {}
        self._open: dict[tuple[Candidate, Fold], Trial] = {}
        self._verdicts: dict[tuple, Verdict] = {}

    def _folds(self, splits: list[Split], validation: Part | None) -> list[Fold]:
        rng = np.random.default_rng([self.problem.seed, 2])
        most_held_out = self.most_rows // max(len(splits), 3)
        n, folds = (
            1 + n_followed(len(self.problem.read.classes)) // len(splits or [0]),
            [],
        )

        def sample(size: int, rows: Indices) -> Indices:
            return rows[at_most(size, len(rows), rng)]

        for split in splits:
            more = validation if split is splits[-1] else None
            more = more and more.take(sample(most_held_out, indices(len(more.labels))))
            if len(split.train) and (more or len(split.held_out)):
                sides = map(sample, (self.most_rows, most_held_out), split)
                folds.append(Fold(self.problem, Split(*sides), more, n))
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

    @cached_property
    def judges(self) -> HeldOut:
        """What stands for new rows. Some may copy training rows, as no held-out row
        does, and the followed rows stand for those.
        """
        if not (share := self.problem.observed.recurring):
            return self.held_out
        new, old, some = self.held_out, self.followed, self._recurring
        weights = share * old.weights[some] / old.weights[some].sum()
        weights = np.append((1 - share) * new.weights, weights)
        return HeldOut(np.append(new.labels, old.labels[some]), weights, new.shares)

    @cached_property
    def _recurring(self) -> Indices:
        """Enough of the followed rows to weigh no more than a held-out one each."""
        n = ceil(2 * self.problem.observed.recurring * len(self.held_out.labels))
        rng = np.random.default_rng(self.problem.seed)
        return at_most(n, len(self.followed.labels), rng)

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
            try:
                trial = self._open.get((candidate, fold))
                trial = trial or Trial(candidate, fold, self.budget)
                # A lone trial shares out each tree. Otherwise each gets a thread.
                trial.learner.threads = threads if len(keys) == 1 else Threads(1)
                outcome = trial.outcome(n_rounds, lambda: is_wanted(fold))
            except ValueError as error:
                error.add_note(
                    f"This was on a fold that trains on {len(fold.split.train)} rows. "
                    "If a class is too rare for that, raise cv or merge the class."
                )
                raise
            if not self.budget.mixes:
                self._open[candidate, fold] = trial
            if outcome:
                self.outcomes[key] = outcome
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
        """The scores of the judges, by class and row."""
        judged = scores.held_out.compress(self.is_judged, axis=1)
        if self.judges is self.held_out:
            return judged
        return np.hstack([judged, centre(scores.followed[self._recurring]).T])

    def verdict(self, weights: Weights, n_rounds: int) -> Verdict:
        if (key := (*weights.items(), n_rounds)) not in self._verdicts:
            scores, judges = self.scores(weights, n_rounds), self.judges
            judged = self.judged(scores)
            (scale,), found = judges.best_fit(judged[None], self.budget.has_intercepts)
            losses = judges.losses(scale * judged + found[:, None])
            own = losses[: len(self.held_out.labels)]
            loss = float(judges.weights @ losses)
            self._verdicts[key] = Verdict(scale, found, loss, own, scores.work)
        return self._verdicts[key]

    def logits(self, weights: Weights, n_rounds: int) -> Floats:
        scale, intercepts, *_ = self.verdict(weights, n_rounds)
        return scale * self.scores(weights, n_rounds).held_out + intercepts[:, None]

    def losses(self, weights: Weights, n_rounds: int) -> Floats:
        return self.verdict(weights, n_rounds).losses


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


def typical_length(totals: Floats, weights: Floats) -> float:
    """The root mean square length of the scores, from totals by row and class."""
    return moments(totals, weights / weights.sum())[0] ** 0.5 or 1.0
