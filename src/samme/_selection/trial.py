"""Boost a plan on the training side of each fold, and score the held-out side."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import centre
from samme._algorithm.loop import NoBetterThanChance, boost
from samme._config.config import Config
from samme._data.dataset import Part
from samme._data.sampling import at_most
from samme._learners.base import LocalLearner, Task
from samme._learners.setup import Plan, make_learner, make_task, n_repeats
from samme._model.ensemble import Ensemble
from samme._model.totals import RunningTotals, n_followed
from samme._selection.calibration import ScoredLabels, Yardstick, calibrate, mean_square
from samme._selection.ladder import Rung, default_plan
from samme._selection.temperature import HeldOutTemperature
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats

# A trial takes this many times fewer rounds than the fit, at as many times the rate.
SPEED_UP = 3.4
FASTEST = 0.7  # rate, past which a trial is too noisy to stand for the fit
# The full fit has more rows and members than a trial, so it does a little better on new
# rows. The trial's own training rows stand in for that, with this share of the weight.
SEEN_SHARE = 0.15


class Fold(NamedTuple):
    train: Part
    held_out: Part


class Testbed:
    """The folds of one fit, made ready for any number of trials."""

    def __init__(
        self,
        config: Config,
        folds: list[Fold],
        classes: NDArray,
        shares: Floats,
        seed: int,
        threads: Threads,
    ) -> None:
        self.config, self.folds, self.classes = config, folds, classes
        self.seed, self.threads = seed, threads
        rng = np.random.default_rng(seed)
        size = 1 + n_followed(len(classes)) // len(folds)
        self.followed = [
            train.take(at_most(size, len(train.labels), rng)) for train, _ in folds
        ]
        unseen = [fold.held_out for fold in folds]
        self.held_out = ScoredLabels([unseen], [1], shares)
        mix = [1 - SEEN_SHARE, SEEN_SHARE]
        self.mixed = ScoredLabels([unseen, self.followed], mix, shares)

    def learners(self, rung: Rung, speed_up: float) -> list[LocalLearner]:
        config, learners = self.config, []
        for (train, _), binned in zip(self.folds, self._binned, strict=True):
            n_rows, n_features = train.X.shape
            plan = default_plan(config, rung, n_rows, n_features, len(self.classes))
            rule = replace(plan.rule, learning_rate=plan.rule.learning_rate * speed_up)
            random = np.random.RandomState(self.seed)
            task = Task(train, random, n_rows, subsample=config.subsample)
            plan = plan._replace(rule=rule, is_native=True)
            learners.append(
                make_learner(config, plan, task, self.classes, self.threads, binned)
            )
        return learners

    @cached_property
    def _binned(self) -> list[BinnedTable]:
        options = len(self.classes), None, self.config.n_bins, self.threads
        return [BinnedTable(t.X, t.labels, *options) for t, _ in self.folds]


def boosted(learner: LocalLearner, n_rounds: int) -> Ensemble:
    """The learner's first members, of which there may be none on so few rows."""
    ensemble = learner.ensemble
    if not learner.is_stalled:
        with suppress(NoBetterThanChance):
            boost(ensemble.members, ensemble.rule, learner, n_rounds, [])
    return ensemble.first(n_rounds)


def twin_temperature(
    config: Config,
    plan: Plan,
    folds: list[Fold],
    classes: NDArray,
    seed: int,
    threads: Threads,
) -> HeldOutTemperature:
    """For the user's estimator, from a twin of the fit on each training side."""
    twins, unseen = [], [fold.held_out for fold in folds]
    for train, held_out in folds:
        task = make_task(config, train, train.weights, np.random.RandomState(seed))
        twin = make_learner(config, plan, task, classes, threads)
        twins.append((twin, RunningTotals(twin.ensemble, held_out.X)))

    def totals(stage: int) -> Floats:
        for twin, _ in twins:
            boosted(twin, stage)
        return np.vstack([running.at(stage) for _, running in twins])

    n_rows = sum(n_repeats(part.weights) for part in unseen)
    return HeldOutTemperature(totals, unseen, n_rows)


def speed_up(config: Config, rung: Rung) -> float:
    rate = config.make_rule(2, rung.rate).learning_rate
    return min(max(FASTEST / rate, 1), SPEED_UP)


class Trial:
    """The quick fits of one rung, which go on as far as they are asked about."""

    def __init__(self, testbed: Testbed, rung: Rung) -> None:
        self.testbed, self.rung = testbed, rung
        self.learners = testbed.learners(rung, speed_up(testbed.config, rung))
        self._scores: dict[int, list[Floats]] = {}
        self._losses: dict[int, Floats] = {}

    def calibration(self, n_rounds: int, yardstick: Yardstick) -> Floats:
        """The spread of the logits on the training rows, and then their offsets."""
        sides, followed = self.scores(n_rounds), self.testbed.followed
        scale = calibrate(np.hstack(sides), self.testbed.mixed)[0]
        intercepts = calibrate(sides[0], self.testbed.held_out, scale)[1:]
        lean, spread = yardstick.measure(
            sides[1].T, np.hstack([rows.weights for rows in followed])
        )
        return np.append(
            scale * spread, scale * lean * yardstick.direction + intercepts
        )

    def losses(self, n_rounds: int) -> Floats:
        """Of each held-out row, at the calibration that suits those rows."""
        if n_rounds not in self._losses:
            scores, held_out = self.scores(n_rounds)[0], self.testbed.held_out
            calibration = calibrate(scores, held_out)
            logits = calibration[0] * scores + calibration[1:, None]
            self._losses[n_rounds] = held_out.log_losses(logits)
        return self._losses[n_rounds]

    def scores(self, n_rounds: int) -> list[Floats]:
        """By class and row: the held-out rows, and the followed training rows."""
        if n_rounds not in self._scores:
            by_fold = [self._totals(k, n_rounds) for k in range(len(self.learners))]
            self._scores[n_rounds] = [
                centre(np.concatenate(side).T.copy(), axis=0)
                for side in zip(*by_fold, strict=True)
            ]
        return self._scores[n_rounds]

    def _totals(self, fold: int, n_rounds: int) -> list[Floats]:
        """In a unit that makes those of all folds alike."""
        unseen, seen = self.testbed.folds[fold].held_out, self.testbed.followed[fold]
        ensemble = boosted(self.learners[fold], n_rounds)
        sides = [ensemble.totals_so_far(rows.X) for rows in (unseen, seen)]
        unit = mean_square(sides[1], seen.weights) ** 0.5 or 1.0
        return [totals / unit for totals in sides]
