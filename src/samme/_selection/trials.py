"""Step 2. Boost each candidate briefly on each fold, and score the held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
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
from samme._model.totals import n_followed
from samme._selection.budgets import Budget
from samme._selection.folds import cut, known_classes
from samme._selection.loss import HeldOut
from samme._selection.problem import Problem
from samme._threads import Threads, cached_property
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats, Indices

MOST_SCORES = 1_500_000  # rows times classes, that a trial trains on


class Fold:
    """Its categories' numbers owe nothing to its held-out labels."""

    binned: BinnedTable | None = None

    def __init__(
        self, problem: Problem, split: Split, more: Part | None, n: int
    ) -> None:
        """It holds out `more` rows too, and follows n of its training rows."""
        rows, self.split = problem.distinct, split
        self.problem, train = problem, rows.take(split.train)
        self.encoder = encoder = problem.encoder_of(train)
        held_out = [own for own in (rows.take(split.held_out), more) if own]
        self.held_out = [encoder.new_rows(own) for own in held_out if len(own.labels)]
        sample = at_most(n, len(train.labels), np.random.default_rng(problem.seed))
        self.followed = encoder.training_rows(train.take(sample))
        self.share = float(train.weights.sum() / rows.weights.sum())
        sizes = np.bincount(rows.labels, minlength=len(problem.read.classes))
        self.knows = known_classes(split.train, rows.labels, sizes)

    def training_rows(self) -> Part:
        return self.encoder.training_rows(self.problem.distinct.take(self.split.train))


class Outcome(NamedTuple):
    """Of one trial. Its scores are by class and row, in a unit that suits any mix."""

    held_out: Floats
    followed: Floats
    importances: Floats | float
    seconds: float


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
        self._learners: dict[tuple[Candidate, Fold], LocalLearner] = {}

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

    def run(
        self,
        candidates: Sequence[Candidate],
        n_rounds: int,
        is_wanted: Callable[[Fold], bool] = lambda _: True,
        report: Callable[[], object] = lambda: None,
    ) -> None:
        """A trial is given up as soon as its fold is no longer wanted."""

        def attempt(key: tuple[Candidate, int, Fold]) -> None:
            if is_wanted(key[2]) and (outcome := self._trial(*key, is_wanted)):
                self.outcomes[key] = outcome
                report()

        keys = [(own, n_rounds, fold) for fold in self.folds for own in candidates]
        # A mix has many trials to share among threads. Others share out each tree.
        threads = self.problem.threads if self.budget.mixes else Threads(1)
        threads.map(attempt, [key for key in keys if key not in self.outcomes])

    def scores(self, weights: Mapping[Candidate, float], n_rounds: int) -> Outcome:
        """The weighted sum of these candidates' outcomes, over all folds."""
        self.run(list(weights), n_rounds)
        pooled: list[list] = []
        for candidate, weight in weights.items():
            by_fold = (self.outcomes[candidate, n_rounds, f] for f in self.folds)
            held_out, followed, *others = zip(*by_fold, strict=True)
            fields: tuple = np.hstack(held_out), np.hstack(followed), *map(sum, others)
            pooled.append([weight * field for field in fields])
        return Outcome._make(map(sum, zip(*pooled, strict=True)))

    def logits(self, scores: Floats) -> Floats:
        """At the scale and intercepts that suit these held-out scores best."""
        judged = scores[None, :, self.is_judged]
        (scale,), intercepts = self.held_out.best_fit(
            judged, self.budget.has_intercepts
        )
        return scale * scores + intercepts[:, None]

    def losses(self, weights: Mapping[Candidate, float], n_rounds: int) -> Floats:
        """Of each judged row."""
        logits = self.logits(self.scores(weights, n_rounds).held_out)
        return self.held_out.losses(logits[:, self.is_judged])

    def _trial(
        self,
        candidate: Candidate,
        n_rounds: int,
        fold: Fold,
        is_wanted: Callable[[Fold], bool],
    ) -> Outcome | None:
        start, problem = thread_time(), self.problem
        try:
            learner = self._learner(candidate, fold)
            ensemble = boosted(learner, n_rounds, problem, lambda: is_wanted(fold))
        except ValueError as error:
            error.add_note(
                f"This was on a fold that trains on {len(fold.split.train)} rows. If a "
                "class is too rare for that, raise cv or merge the class."
            )
            raise
        if not is_wanted(fold):
            return None
        followed, *held_out = (
            ensemble.totals_so_far(problem.extended(rows, candidate).X)
            for rows in (fold.followed, *fold.held_out)
        )
        unit = typical_length(followed, fold.followed.weights)
        unseen, seen = (centre(own).T / unit for own in (np.vstack(held_out), followed))
        is_asked = self.budget.derives and ensemble.members and not candidate.derived
        importances = ensemble.importances() if is_asked else 0.0
        return Outcome(unseen, seen, importances, thread_time() - start)

    def _learner(self, candidate: Candidate, fold: Fold) -> LocalLearner:
        """Those of a mix are not kept, so that only the folds in use take memory."""
        if learner := self._learners.get((candidate, fold)):
            return learner
        problem, budget = self.problem, self.budget
        rows = problem.extended(fold.training_rows(), candidate)
        plan = problem.plan(candidate, rows)
        plan = plan.faster(budget.speed_up(plan.rule.learning_rate, budget.n_rounds))
        random = np.random.RandomState(problem.seed)
        threads = Threads(1) if budget.mixes else problem.threads
        options = random, threads, fold.share, fold.binned
        learner = problem.learner(candidate, plan, rows, *options)
        if not budget.mixes:
            self._learners[candidate, fold] = learner
            fold.binned = getattr(learner, "binned", None)
        return learner


def boosted(
    learner: LocalLearner,
    n_rounds: int,
    problem: Problem,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Ensemble:
    """The learner's first members, of which there may be none on so few rows."""

    def control(_: object) -> str | None:
        return None if is_wanted() and not problem.threads.is_closed else "unwanted"

    ensemble = learner.ensemble
    if not learner.is_stalled:
        with suppress(NoBetterThanChance):
            boost(ensemble.members, ensemble.rule, learner, n_rounds, [control])
    return ensemble.first(n_rounds)


def typical_length(totals: Floats, weights: Floats) -> float:
    """The root mean square length of the scores, from totals by row and class."""
    squares = np.square(centre(totals)).sum(axis=1)
    return float(np.average(squares, weights=weights)) ** 0.5 or 1.0
