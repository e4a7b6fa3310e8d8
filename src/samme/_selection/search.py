"""Try candidates on every fold, and mix them by their out-of-fold log loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic, thread_time
from typing import NamedTuple

import numpy as np

from samme._algorithm.rules import DEFAULT_SMOOTHING
from samme._data.dataset import Part
from samme._learners.base import LocalLearner
from samme._selection.calibration import proportions
from samme._selection.candidates import RATES, Candidate, Extension
from samme._selection.ladder import LADDERS, SIDE_RUNGS
from samme._selection.schedule import CLEAR_GAIN
from samme._selection.screening import screened
from samme._selection.selection import MOST_SCORES, Selection
from samme._selection.trial import Sides, Testbed, boosted, seeded_learner
from samme._threads import Threads
from samme._types import Floats

N_ROUNDS = 50  # of a trial of the default tree
SEEN_SHARE = 0.075  # half the pilot's, since these trials are nearer to the full fit
MOST_ROWS = 50_000  # that the folds are made of
LEAST_WEIGHT = 0.05  # that is worth its members
DEEP_WEIGHT = 0.2  # of the first rung, below which the second is not worth its time
N_RETRIED = 3  # candidates, with derived columns


class OnFold(NamedTuple):
    sides: Sides
    importances: Floats | float
    seconds: float


@dataclass
class Result:
    candidate: Candidate
    sides: Sides
    importances: Floats
    seconds: float  # of processor time
    loss: float
    weight: float = 0.0


class Search:
    def __init__(
        self, selection: Selection, deadline: float, report: Callable[[int, int], None]
    ) -> None:
        """`report` is told of so many more fits to do, and so many more done."""
        self.selection, self.deadline, self.report = selection, deadline, report
        self.config = config = selection.config
        classes, seed = selection.read.classes, selection.folds.seed
        folds, shares = selection.fold_makers(
            min(MOST_ROWS, MOST_SCORES // len(classes))
        )
        self.testbed = Testbed(
            config, folds, classes, shares, seed, Threads(1), SEEN_SHARE
        )
        # The user's estimator is tried just as it will be fitted.
        self.n_rounds = config.n_estimators
        if config.is_automatic:
            self.n_rounds = min(self.n_rounds, N_ROUNDS)
        self.extension, self.was_cut_short = Extension(), False
        self.results: list[Result] = []

    def run(self) -> None:
        if not self.config.is_automatic:
            self.attempt([Candidate(rate) for rate in RATES])
            return
        rule = self.config.rule.name
        # One smoothing for all, since the members will share one rule.
        deepest, deep, middle, small, *smallest = (
            Candidate(rung.rate, rung._replace(smoothing=DEFAULT_SMOOTHING))
            for rung in LADDERS[rule] + SIDE_RUNGS[rule]
        )
        self.attempt([small, deepest])
        depth = sum(r.weight for r in self.results if r.candidate == deepest)
        rest = (
            [deep, middle, *smallest] if depth >= DEEP_WEIGHT else [middle, *smallest]
        )
        self.attempt(rest if depth > 0.5 else rest[::-1])
        if self.may_go_on() and isinstance(self.selection.train.X, np.ndarray):
            self.extension = self.derive()
        if self.extension.derived:
            self.attempt_derived()

    def attempt_derived(self) -> None:
        """They were picked on these very rows, so only a clear gain counts."""
        before, weights = self._losses(self.mixed), [r.weight for r in self.results]
        best = sorted(self.kept, key=lambda r: -r.weight)[:N_RETRIED]
        self.attempt([r.candidate._replace(has_derived=True) for r in best])
        gain, error = self.testbed.held_out.gain(before, self._losses(self.mixed))
        if not gain > CLEAR_GAIN * error:
            self._weigh(np.pad(weights, (0, len(self.results) - len(weights))))

    @property
    def kept(self) -> list[Result]:
        return [result for result in self.results if result.weight]

    @property
    def mixed(self) -> Sides:
        weights, sides = [r.weight for r in self.kept], [r.sides for r in self.kept]
        by_side = zip(*sides, strict=True)
        return Sides(*(np.tensordot(weights, own, 1) for own in by_side))

    def extension_of(self, candidate: Candidate) -> Extension:
        return self.extension if candidate.has_derived else Extension()

    def learner(
        self, candidate: Candidate, train: Part, n_rounds: int, seed: int
    ) -> LocalLearner:
        """On one thread, since the threads share out whole fits."""
        extension, classes = self.extension_of(candidate), self.testbed.classes
        config, train = extension.config(self.config, train), extension.of(train)
        plan = candidate.plan(config, train, len(classes), n_rounds)
        return seeded_learner(config, plan, train, classes, seed, Threads(1))

    def may_go_on(self) -> bool:
        self.was_cut_short |= monotonic() >= self.deadline
        return not self.was_cut_short

    def attempt(self, candidates: Sequence[Candidate]) -> None:
        """The first of the search is always finished; others only if time allows."""
        testbed, n_folds = self.testbed, len(self.testbed.folds)
        needed = None if self.results else candidates[0]
        tasks = [(own, k, own is needed) for own in candidates for k in range(n_folds)]
        self.report(len(tasks), 0)
        outcomes = self.selection.threads.map(lambda t: self._on_fold(*t), tasks)
        finished = {}
        for i, candidate in enumerate(candidates):
            by_fold = [own for own in outcomes[i * n_folds : (i + 1) * n_folds] if own]
            if len(by_fold) == n_folds:
                finished[candidate] = by_fold

        def judged(candidate: Candidate) -> Result:
            by_fold, importances, seconds = zip(*finished[candidate], strict=True)
            sides = Sides.pooled(by_fold)
            used = np.sum(np.broadcast_arrays(*importances), axis=0)
            loss = float(testbed.held_out.weights @ self._losses(sides))
            return Result(candidate, sides, used, sum(seconds), loss)

        if finished:
            self.results += self.selection.threads.map(judged, list(finished))
            self._mix()

    def _on_fold(
        self, candidate: Candidate, fold: int, is_needed: bool
    ) -> OnFold | None:
        def may_go_on() -> bool:
            return is_needed or self.may_go_on()

        if not may_go_on():
            return None
        start, extension = thread_time(), self.extension_of(candidate)
        train, held_out = self.testbed.folds[fold]()
        learner = self.learner(candidate, train, self.n_rounds, self.testbed.seed)
        try:
            ensemble = boosted(
                learner, self.n_rounds, [lambda _: None if may_go_on() else "max_time"]
            )
        except ValueError as error:
            error.add_note(
                f"This was on fold {fold} of cv, which trains on {len(train.labels)} "
                "of the rows. If a class is too rare for that, raise cv or merge it."
            )
            raise
        if not may_go_on():
            return None
        importances: Floats | float = 0.0
        if self.config.is_automatic and ensemble.members and not candidate.has_derived:
            importances = ensemble.importances()
        sides = Sides.of(
            ensemble, *map(extension.of, (held_out, self.testbed.followed[fold]))
        )
        self.report(0, 1)
        return OnFold(sides, importances, thread_time() - start)

    def _mix(self) -> None:
        scores = np.array([result.sides.held_out for result in self.results])
        weights = proportions(scores, self.testbed.held_out)
        if not (weights >= LEAST_WEIGHT).any():
            weights[np.argmin([round(r.loss, 9) for r in self.results])] = 1
        self._weigh(weights)

    def _losses(self, sides: Sides) -> Floats:
        return self.testbed.held_out.log_losses(self.testbed.logits(sides))

    def _weigh(self, weights: Floats) -> None:
        weights[weights < LEAST_WEIGHT] = 0
        for result, weight in zip(self.results, weights / weights.sum(), strict=True):
            result.weight = float(weight)

    def derive(self) -> Extension:
        testbed, train = self.testbed, self.selection.train
        importances = np.zeros(train.X.shape[1])
        importances += sum(result.weight * result.importances for result in self.kept)
        order = train.positions.argsort()
        rows = train.take(order[train.positions[order].searchsorted(testbed.positions)])
        evidence = testbed.logits(self.mixed), testbed.held_out, self.selection.threads
        schema, allows = self.selection.read.schema, self.config.constraints.allows
        return screened(schema, rows, importances, allows, *evidence)
