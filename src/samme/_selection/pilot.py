"""Choose the default tree and its rate by short fits, scored on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from samme._algorithm.loop import NoBetterThanChance, boost
from samme._config.config import Config
from samme._data.copies import Observations
from samme._data.dataset import Dataset, Part
from samme._data.hashing import scramble
from samme._learners.base import Task
from samme._learners.setup import Plan, make_learner
from samme._selection.ladder import LADDERS, default_plan, plan_without_pilot
from samme._selection.placement import Placement
from samme._selection.scores import Scores, spread
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable

STAGES = 1, 3, 9, 25  # at which the temperature is read; a trial ends at the last
HASTE = 2.8  # times the rate, so that those few rounds go most of the way
FEWEST_ROWS, MOST_ROWS = 100, 20_000
MOST_SCORES = 2_000_000  # rows times classes
FAVOUR = 0.03  # for the first rung, whose random trees gain most from more rounds
# The next rung is tried if this one's loss is within this factor of the lowest.
SLACKS = inf, inf, 1.03, 1.0, 1.0
CLEAN = 0.15  # of the base rate's loss: if no more is left, labels are clean
MOST_RECALLED = 0.1  # which is what it can cost to be wrong about copies


class Fold(NamedTuple):
    train: Part
    held_out: Part
    binned: BinnedTable


def choose(
    config: Config,
    data: Dataset,
    observed: Observations,
    placement: Placement,
    seed: int,
    threads: Threads,
    n_rows: int = 0,
) -> tuple[Plan, list[NDArray] | None]:
    """The plan, and its calibration if there were rows to hold out.

    With `n_rows`, the data is a sample of a table of that many.
    """
    (n_given, n_features), n_classes = data.train.X.shape, len(data.classes)
    n_rows, n_used = (
        n_rows or n_given,
        min(n_given, MOST_ROWS, MOST_SCORES // n_classes),
    )
    shape, trials = (n_rows, n_features, n_classes), []
    shares = np.bincount(data.train.labels, data.train.weights)
    base_loss = entr(shares / shares.sum()).sum()
    can_hold_out = n_used >= max(FEWEST_ROWS, 3 * n_classes) and base_loss > 0
    folds = (
        list(_folds(config, data, placement, n_used, seed, threads))
        if can_hold_out
        else []
    )
    for number, rung in enumerate(LADDERS[config.rule.name] if folds else ()):
        plan = default_plan(config, rung, *shape)
        # The same rung, for the pilot's rows.
        small = default_plan(config, rung, len(folds[0].train.labels), *shape[1:])
        try:
            trials.append(Trial(plan, small, folds, data.classes, config, seed))
        except NoBetterThanChance:
            continue
        if rung.min_samples_leaf <= 2:  # it recalls single rows
            trials[-1].loss *= 1 - _share_seen_again(observed)
        losses = [trial.loss for trial in trials]
        # Searched thresholds, unlike random ones, cost more the more classes there are.
        is_costly = number or n_used * n_classes > MOST_SCORES / 10
        is_clean = is_costly and min(losses) < CLEAN * base_loss
        if is_clean or losses[-1] > SLACKS[number] * min(losses):
            break
    if not trials:
        return plan_without_pilot(config, *shape), None
    first = trials[0]
    favour = FAVOUR * (1 + log2(n_rows / n_used))
    first.loss -= favour * min(first.loss, max(base_loss - first.loss, 0))
    best = min(trials, key=lambda trial: trial.loss)
    return best.plan, best.calibration()


def _share_seen_again(observed: Observations) -> float:
    """Of new rows, those expected to repeat a training row, as no held-out row does.

    A few copies may well recur. Many come from resampling or a join, and will not.
    """
    groups = observed.groups
    share = 0 if groups is None else 1 - len(observed.rows) / len(groups)
    return min(share, MOST_RECALLED) if 0 < share < 0.25 else 0.0


def _folds(
    config: Config,
    data: Dataset,
    placement: Placement,
    n_used: int,
    seed: int,
    threads: Threads,
) -> Iterator[Fold]:
    """Each holds out a quarter. The fewer the rows, the more folds."""
    keys = scramble(placement.keys + np.uint64(seed))
    rows = np.sort(np.argpartition(keys, n_used - 1)[:n_used])
    quarters = keys[rows] % np.uint64(4)
    for quarter in range(4 if n_used < 2000 else 2 if n_used < 5000 else 1):
        seen, unseen = rows[quarters != quarter], rows[quarters == quarter]
        if len(seen) and len(unseen):
            train, held_out = data.train.take(seen), data.train.take(unseen)
            placement.write([(train.X, seen), (held_out.X, unseen)], unseen)
            options = len(data.classes), None, config.n_bins, threads
            yield Fold(train, held_out, BinnedTable(train.X, train.labels, *options))


class Trial:
    """The short fits of one plan, and their log loss at its best temperature."""

    def __init__(
        self,
        plan: Plan,
        small: Plan,
        folds: list[Fold],
        classes: NDArray,
        config: Config,
        seed: int,
    ) -> None:
        self.plan, self.folds = plan, folds
        self.ensembles: list = []
        rate = plan.rule.learning_rate
        self.haste = min(max(1 / rate, 1), HASTE)
        rule = replace(plan.rule, learning_rate=rate * self.haste)
        for train, _, binned in folds:
            random, n_rows = np.random.RandomState(seed), len(train.labels)
            task = Task(train, random, n_rows, subsample=config.subsample)
            own = small._replace(rule=rule, is_native=True)
            learner = make_learner(config, own, task, classes, binned.threads, binned)
            ensemble = learner.ensemble
            boost(ensemble.members, rule, learner, STAGES[-1], [])
            self.ensembles.append(ensemble)
        self.held_out = [fold.held_out for fold in folds]
        self.totals = self._staged(self.held_out)
        scores = self._scores(self.totals[-1])
        self.temperature = _best_temperature(scores)
        self.loss = scores.log_loss(self.temperature)

    def calibration(self) -> list[NDArray]:
        """Stages of the full fit, and at each the temperature per unit of spread."""
        trains = [fold.train for fold in self.folds]
        seen = [
            t.take(np.arange(0, len(t.labels), 1 + len(t.labels) // 1000))
            for t in trains
        ]
        weights = np.concatenate([part.weights for part in seen])
        spreads = [spread(totals, weights) for totals in self._staged(seen)]
        earlier = [
            _best_temperature(self._scores(totals)) for totals in self.totals[:-1]
        ]
        # Haste counts only by degrees: one tree is the same tree at any rate.
        stages = np.array(STAGES) * self.haste ** (np.log(STAGES) / np.log(STAGES[-1]))
        return [stages, np.append(earlier, self.temperature) / spreads]

    def _staged(self, parts: Sequence[Part]) -> NDArray:
        """The totals by stage, row and class."""
        pairs = zip(self.ensembles, parts, strict=True)
        return np.concatenate(
            [list(e.staged_totals(p.X, STAGES)) for e, p in pairs], axis=1
        )

    def _scores(self, totals: NDArray) -> Scores:
        labels = np.concatenate([part.labels for part in self.held_out])
        return Scores(
            totals, labels, np.concatenate([p.weights for p in self.held_out])
        )


def _best_temperature(scores: Scores) -> float:
    return scores.best_temperature(1 / (len(scores.weights) + 1), scores.unit / 10)
