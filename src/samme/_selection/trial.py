"""Boost a plan on the training side of each fold, and score the held-out side."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import centre
from samme._algorithm.loop import Control, NoBetterThanChance, boost
from samme._config.config import Config
from samme._data.dataset import Part
from samme._data.sampling import at_most
from samme._learners.base import LocalLearner
from samme._learners.setup import Plan, make_learner, make_task, n_repeats
from samme._model.ensemble import Ensemble
from samme._model.totals import RunningTotals, n_followed
from samme._selection.calibration import (
    ScoredLabels,
    Yardstick,
    calibrate,
    typical_length,
)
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


class Sides(NamedTuple):
    """A trial's scores, by class and row."""

    held_out: Floats
    followed: Floats  # some of its training rows

    @classmethod
    def of(cls, ensemble: Ensemble, held_out: Part, followed: Part) -> Self:
        """In a unit that makes those of all folds alike."""
        sides = [ensemble.totals_so_far(rows.X) for rows in (held_out, followed)]
        unit = typical_length(sides[1], followed.weights)
        return cls(*(centre((totals / unit).T.copy(), axis=0) for totals in sides))

    @classmethod
    def pooled(cls, by_fold: Iterable[Self]) -> Self:
        return cls(*map(np.hstack, zip(*by_fold, strict=True)))


class Testbed:
    """The folds of one fit, and the labels that any trial on them is judged by."""

    def __init__(
        self,
        config: Config,
        folds: Sequence[Callable[[], Fold]],
        classes: NDArray,
        shares: Floats,
        seed: int,
        threads: Threads,
        seen_share: float = SEEN_SHARE,
    ) -> None:
        """`folds` make each one, so that only those in use need take memory."""
        self.config, self.folds, self.classes = config, folds, classes
        self.seed, self.threads = seed, threads
        rng = np.random.default_rng(seed)
        size = 1 + n_followed(len(classes)) // len(folds)
        self.followed, unseen = [], []
        for train, held_out in (make() for make in folds):
            self.followed.append(train.take(at_most(size, len(train.labels), rng)))
            unseen.append(held_out._replace(X=None))
        self.positions = np.concatenate([part.positions for part in unseen])
        count = len if config.is_automatic else n_repeats
        n_rows = sum(count(part.weights) for part in unseen)
        self.held_out = ScoredLabels([unseen], [1], shares, n_rows)
        mix = [1 - seen_share, seen_share]
        self.mixed = ScoredLabels([unseen, self.followed], mix, shares, n_rows)

    def calibration(self, sides: Sides) -> Floats:
        """The scale and the intercepts for a full fit like the trial."""
        scale = calibrate(np.hstack(sides), self.mixed)[0]
        return calibrate(sides.held_out, self.held_out, scale)

    def summary(self, sides: Sides, yardstick: Yardstick) -> Floats:
        weights = np.hstack([rows.weights for rows in self.followed])
        return yardstick.summary(self.calibration(sides), sides.followed.T, weights)

    def logits(self, sides: Sides) -> Floats:
        """Of the held-out rows, at the calibration that suits those rows."""
        calibration = calibrate(sides.held_out, self.held_out)
        return calibration[0] * sides.held_out + calibration[1:, None]

    @property
    def all_folds(self) -> list[Fold]:
        return [make() for make in self.folds]

    @cached_property
    def binned(self) -> list[BinnedTable]:
        options = len(self.classes), None, self.config.n_bins, self.threads
        return [BinnedTable(t.X, t.labels, *options) for t, _ in self.all_folds]


def seeded_learner(
    config: Config,
    plan: Plan,
    train: Part,
    classes: NDArray,
    seed: int,
    threads: Threads,
    binned: BinnedTable | None = None,
) -> LocalLearner:
    task = make_task(config, train, train.weights, np.random.RandomState(seed))
    return make_learner(config, plan, task, classes, threads, binned)


def boosted(
    learner: LocalLearner, n_rounds: int, controls: Sequence[Control] = ()
) -> Ensemble:
    """The learner's first members, of which there may be none on so few rows."""
    ensemble = learner.ensemble
    if not learner.is_stalled:
        with suppress(NoBetterThanChance):
            boost(ensemble.members, ensemble.rule, learner, n_rounds, controls)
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
        twin = seeded_learner(config, plan, train, classes, seed, threads)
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
        self.testbed, self.rung, self.learners = testbed, rung, []
        config, classes = testbed.config, testbed.classes
        for (train, _), binned in zip(testbed.all_folds, testbed.binned, strict=True):
            plan = default_plan(config, rung, train.X.shape, len(classes))
            plan = plan.faster(speed_up(config, rung))._replace(is_native=True)
            options = classes, testbed.seed, testbed.threads, binned
            self.learners.append(seeded_learner(config, plan, train, *options))
        self._sides: dict[int, Sides] = {}
        self._losses: dict[int, Floats] = {}

    def summary(self, n_rounds: int, yardstick: Yardstick) -> Floats:
        return self.testbed.summary(self.sides(n_rounds), yardstick)

    def losses(self, n_rounds: int) -> Floats:
        """Of each held-out row."""
        if n_rounds not in self._losses:
            logits = self.testbed.logits(self.sides(n_rounds))
            self._losses[n_rounds] = self.testbed.held_out.log_losses(logits)
        return self._losses[n_rounds]

    def sides(self, n_rounds: int) -> Sides:
        if n_rounds not in self._sides:
            parts = self.learners, self.testbed.all_folds, self.testbed.followed
            self._sides[n_rounds] = Sides.pooled(
                Sides.of(boosted(learner, n_rounds), fold.held_out, followed)
                for learner, fold, followed in zip(*parts, strict=True)
            )
        return self._sides[n_rounds]
