"""From the rows as they were read, to the rows and the plan to boost."""

from collections.abc import Callable
from copy import copy
from functools import cache, cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._config.config import Config
from samme._data.copies import Observations, observations
from samme._data.dataset import Dataset, Part
from samme._data.sampling import at_most
from samme._data.schema import Schema
from samme._learners.setup import Plan, users_plan
from samme._model.totals import FollowedRows, RunningTotals
from samme._selection.calibration import Yardstick
from samme._selection.folds import Folds, Split
from samme._selection.ladder import Rung, default_plan
from samme._selection.pilot import Pilot
from samme._selection.placement import Placement, Rows
from samme._selection.schedule import Schedule
from samme._selection.temperature import (
    Calibrator,
    FixedTemperature,
    Format2Temperature,
    HeldOutTemperature,
)
from samme._selection.trial import Fold, Testbed, Trial, speed_up, twin_temperature
from samme._threads import Threads
from samme._types import Floats, Indices, Labels

MOST_ROWS = 20_000  # on either side of a trial
MOST_SCORES = 2_000_000  # and rows times classes


class Earlier(NamedTuple):
    """What the fit that this one goes on from decided."""

    plan: Plan
    rung: Rung | None  # of the default tree, from format 3 on
    ratios: list[NDArray] | None  # of the default tree of format 2, if it had a pilot
    is_current: bool  # whether it began in this format


class Selection:
    """For the user's own estimator, held-out rows decide only the temperature."""

    merged: Observations | None = None  # how the rows as read became those of `data`
    placement: Placement | None = None
    rung: Rung | None = None
    parts: Indices | None = None  # the fold that holds out each row, if it is needed
    judges_on_training_rows = False  # as there are too few to hold any out
    report = ""  # for `verbose`

    def __init__(
        self,
        config: Config,
        read: Dataset,
        folds: Folds,
        threads: Threads,
        earlier: Earlier | None = None,
        n_rows: int = 0,
    ) -> None:
        """With `n_rows`, the data is a sample of a table of that many."""
        self.config, self.read, self.folds, self.threads = config, read, folds, threads
        self.earlier, self.n_rows = earlier, n_rows
        self.train = read.train  # with each category still as its code
        self.data = self.prepare()  # as the members see it

    @cached_property
    def plan(self) -> Plan:
        return self.earlier.plan if self.earlier else self.choose()

    def prepare(self) -> Dataset:
        return self.read.with_schema(self.read.schema)

    def choose(self) -> Plan:
        return users_plan(self.config, len(self.read.classes))

    def calibrator(
        self, followed: FollowedRows, validation: RunningTotals | None
    ) -> Calibrator | None:
        """None if no rows are to be held out for it."""
        if not isinstance(self.config.temperature, str):
            return FixedTemperature(self.config.temperature)
        if self.earlier and not self.earlier.is_current:
            ratios = self.earlier.ratios
            return Format2Temperature(ratios, followed) if ratios else None
        return self.measured(followed, validation)

    @property
    def holds_rows_out(self) -> bool:
        return self.read.has_given_validation or self.folds.is_given

    def measured(
        self, followed: FollowedRows, validation: RunningTotals | None
    ) -> Calibrator | None:
        if not self.holds_rows_out:
            return None
        self.report = f"The temperature is chosen on rows held out as {self.source}."
        train, rows = self.data.train, self.data.validation
        if splits := self.splits(train.positions, train.labels):
            folds = [Fold(*map(train.take, split)) for split in splits]
            options = self.data.classes, self.folds.seed, self.threads
            return twin_temperature(self.config, self.plan, folds, *options)
        if rows and validation:
            return HeldOutTemperature(validation.at, [rows])
        return None

    def with_schema(self, schema: Schema) -> Self:
        """A copy whose model will read new rows by this schema."""
        other = copy(self)
        other.data = self.read.with_schema(schema)
        return other

    def fold_makers(self, most_rows: int) -> tuple[list[Callable[[], Fold]], Floats]:
        """What makes each fold of at most so many rows, and the classes' shares."""
        train, validation, classes = self.train, self.read.validation, self.read.classes
        rng = np.random.default_rng([self.folds.seed, 2])
        used = at_most(most_rows, len(train.labels), rng)
        parts = None if self.parts is None else self.parts[used]
        splits = self.splits(train.positions[used], train.labels[used], parts)
        sides = [(used[seen], train, used[unseen]) for seen, unseen in splits]
        shares = class_shares(train, len(classes))
        if validation and not sides:
            n_rows = len(validation.labels)
            sides = [(used, validation, at_most(most_rows, n_rows, rng))]
            # Their own shares, with a row to each class by those of the training rows.
            own = class_shares(validation, len(classes))
            shares = np.average([own, shares], 0, [n_rows, len(classes)])
        self.judges_on_training_rows = not sides
        return [
            partial(self.fold, *own) for own in sides or [(used, train, used)]
        ], shares

    def fold(self, seen: Indices, others: Part, unseen: Indices) -> Fold:
        return Fold(self.train.take(seen), others.take(unseen))

    @property
    def source(self) -> str:
        return "X_val" if self.read.has_given_validation else self.folds.description

    def splits(
        self, positions: Indices, labels: Labels, parts: Indices | None = None
    ) -> list[Split]:
        """No splits mean that the validation rows serve, or that rows are too few."""
        if self.read.has_given_validation:
            return []
        splits = self.folds.split(positions, labels, parts)
        if self.folds.splits and not (splits or self.read.validation):
            raise ValueError(
                "Every split of cv has an empty side, once rows of weight 0 and copies "
                "of rows are left out. Give each side some other rows."
            )
        return splits


class AutomaticSelection(Selection):
    """For the default tree, they also decide the tree, the categories' numbers and the
    length of a run.
    """

    merged: Observations
    placement: Placement
    parts: Indices
    winner: Trial | None = None
    holds_rows_out = True

    def prepare(self) -> Dataset:
        given, groups = self.read.train, self.folds.groups
        groups = None if groups is None else groups[given.positions]
        self.merged = merged = observations(*given[2:], groups, self.threads)
        self.train = train = given.take(merged.rows)._replace(weights=merged.weights)
        self.keys = merged.keys if groups is None else groups[merged.rows]
        self.parts = self.folds.parts(train.positions, train.labels, merged.keys)
        self.placement, placed = self._placed(train, slice(None))
        return self.read._replace(train=placed).with_schema(self.placement.schema)

    def choose(self) -> Plan:
        (n_given, n_features), testbed = self.train.X.shape, self.testbed
        n_rows = self.n_rows or n_given
        n_times_more = n_rows / min(n_rows, self._most_rows)
        self.winner = Pilot(testbed, self.merged.recurring, n_times_more).choose()
        self.rung, n_classes = self.winner.rung, len(self.read.classes)
        self.report = (
            f"The tree, the scale and the intercepts are chosen on "
            f"{len(testbed.held_out.labels):,} rows, held out as {self.source}."
        )
        return default_plan(self.config, self.rung, (n_rows, n_features), n_classes)

    def measured(
        self, followed: FollowedRows, validation: RunningTotals | None
    ) -> Calibrator:
        rung = self.earlier.rung if self.earlier else self.rung
        assert rung
        return Schedule(
            lambda: self.winner or Trial(self.testbed, rung),
            speed_up(self.config, rung),
            Yardstick(class_shares(self.train, len(self.read.classes))),
            followed,
        )

    @cached_property
    def testbed(self) -> Testbed:
        makers, shares = self.fold_makers(self._most_rows)
        folds, classes = [cache(make) for make in makers], self.read.classes
        return Testbed(
            self.config, folds, classes, shares, self.folds.seed, self.threads
        )

    @property
    def _most_rows(self) -> int:
        return min(MOST_ROWS, MOST_SCORES // len(self.read.classes))

    def fold(self, seen: Indices, others: Part, unseen: Indices) -> Fold:
        """With numbers for the categories that owe nothing to the held-out labels."""
        placement, train = self._placed(self.train.take(seen), seen, anew=True)
        held_out = others.take(unseen)
        return Fold(train, held_out._replace(X=placement.for_new_rows(held_out.X)))

    def _placed(
        self, part: Part, chosen: Indices | slice, anew: bool = False
    ) -> tuple[Placement, Part]:
        """A warm start keeps the numbers that it has, unless they are wanted `anew`."""
        schema, weights = self.read.schema, part.weights / part.weights.mean()
        if anew:
            schema = schema.with_places(dict.fromkeys(schema.categories))
        rows = Rows.of(
            part.X, part.labels, weights, self.keys[chosen], self.parts[chosen]
        )
        placement = Placement.learn(schema, rows, len(self.read.classes)).placed()
        return placement, part._replace(X=placement.for_training(rows))


def selection_for(config: Config) -> type[Selection]:
    return AutomaticSelection if config.is_automatic else Selection


def class_shares(part: Part, n_classes: int) -> Floats:
    return part.class_totals(n_classes) / part.weights.sum()
