"""The rows of one fit, prepared once for every trial and for the refit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samme._caching import cached_property
from samme._config.config import Config
from samme._data.arrays import indices
from samme._data.copies import Observations, observations
from samme._data.dataset import Dataset, Part
from samme._data.derived import Derived, with_derived
from samme._data.encoder import Encoder
from samme._data.heavy_rows import capped, relative
from samme._data.hints import Hint
from samme._data.rare_categories import recounted
from samme._data.sampling import Sample, at_most, keeping_rare_classes
from samme._model.totals import train_sample_size
from samme._threads import Threads
from samme._types import Floats

# A class whose rows all have weight 0 is taken to be this much of the rarest other.
UNSEEN_CLASS_FACTOR = 1e-3
LEAST_PRIOR = 1e-9  # so that its logarithm stays moderate


@dataclass(frozen=True, kw_only=True, eq=False)
class PreparedRows:
    """The training rows in each form that a fit needs. `prepare_rows` makes them."""

    ordinal_encoded: Dataset  # every row, with each category as its code
    hint: Hint  # what the user said about the rows to hold out
    uses_preprocessing: bool  # whether members learn from `distinct`, target-encoded
    observations: Observations  # which training rows are copies of which
    distinct: Part  # the training rows with copies merged, which would leak over folds
    class_prior: Floats  # the share of each class among new rows
    encoder: Encoder  # fitted on all the rows that the refit learns from

    @property
    def classes(self) -> NDArray:
        """The labels in y, sorted."""
        return self.ordinal_encoded.classes

    def for_members(self) -> Dataset:
        """Return the training and validation rows as the refit's members see them."""
        data = self.ordinal_encoded
        train = self.distinct if self.uses_preprocessing else data.train
        validation = None
        if data.validation is not None:
            validation = self.encoder.new_rows(data.validation)
        return Dataset(
            schema=self.encoder.schema,
            classes=data.classes,
            train=self.encoder.training_rows(train),
            validation=validation,
        )

    def encoder_for(self, rows: Part) -> Encoder:
        """Return a target encoder that is fitted on only these rows, as of a fold."""
        if not self.uses_preprocessing:
            return self.encoder
        encoder = Encoder.learn(self.ordinal_encoded.schema, rows, len(self.classes))
        return encoder._replace(unused=self.encoder.unused)

    def without_columns(self, columns: Sequence[int]) -> Self:
        """Return the same rows, with these columns hidden from the trees."""
        return replace(self, encoder=self.encoder._replace(unused=columns))

    def with_derived(self, rows: Part, derived: Sequence[Derived]) -> Part:
        """Return these encoded rows with further columns that are computed from theirs.

        Each of the `derived` is a formula, such as a ratio or the weekday of a date.
        """
        if not derived:
            return rows
        times = {j: seconds[rows.positions] for j, seconds in self.times.items()}
        return rows._replace(X=with_derived(rows.X, derived, times))

    @cached_property
    def times(self) -> dict[int, Floats]:
        """By position, the columns of times of the table as given, in seconds."""
        data = self.ordinal_encoded
        return data.schema.times(data.train.table, data.schema.columns or ())

    def by_given_row(self, weights: Floats) -> Floats:
        """Share out the weights of `for_members`' rows among the rows of X."""
        given = self.ordinal_encoded.train
        if self.uses_preprocessing:
            weights = self.observations.spread(weights, given.weights)
        return np.bincount(given.positions, weights, given.n_given).astype(float)


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """All that one call of `fit` was given."""

    config: Config
    rows: PreparedRows
    seed: int  # of the choices that are made once per fit
    threads: Threads

    def draw_distinct_sample(self) -> Sample:
        """Draw the rows of `distinct` on whose scores a refit is calibrated."""
        distinct = self.rows.distinct
        size = train_sample_size(len(self.rows.classes))
        rng = np.random.default_rng([self.seed, 1])
        if not self.config.finds_copies:  # nothing is calibrated, so any rows will do
            drawn = at_most(size, len(distinct.labels), rng)
            return Sample(rows=drawn, weights=distinct.weights[drawn])
        return keeping_rare_classes(size, distinct.labels, distinct.weights, rng)

    def draw_train_sample(self) -> Sample:
        """Draw those same rows, numbered as in the training rows of `for_members`."""
        sample = self.draw_distinct_sample()
        if self.rows.uses_preprocessing:
            return sample
        return sample._replace(rows=self.rows.observations.rows[sample.rows])


def prepare_rows(
    config: Config, data: Dataset, hint: Hint, threads: Threads
) -> PreparedRows:
    """Merge the copies among the rows, and learn their class prior and encoding."""
    uses_preprocessing = config.base.uses_preprocessing
    found = _find_observations(config, data, hint, threads)
    if uses_preprocessing:
        with_new_codes = recounted(data, distinct_rows=found.rows)
        if with_new_codes is not data:  # rows that differed in a code may now be equal
            data = with_new_codes
            found = _find_observations(config, data, hint, threads)

    distinct = data.train.take(found.rows)
    keys = found.keys if hint.groups is None else hint.groups[distinct.positions]
    distinct = distinct._replace(weights=found.weights, keys=keys)
    encoder = Encoder(schema=data.schema, axes={}, totals={})
    if uses_preprocessing:
        weights = relative(capped(distinct.labels, distinct.weights))
        distinct = distinct._replace(weights=weights)
        encoder = Encoder.learn(data.schema, distinct, len(data.classes))
    return PreparedRows(
        ordinal_encoded=data,
        hint=hint,
        uses_preprocessing=uses_preprocessing,
        observations=found,
        distinct=distinct,
        class_prior=_class_prior(
            train=distinct,
            like_new_rows=data.validation if hint.has_X_val else None,
            n_classes=len(data.classes),
        ),
        encoder=encoder,
    )


def _find_observations(
    config: Config, data: Dataset, hint: Hint, threads: Threads
) -> Observations:
    """Return the independent observations among the training rows."""
    train = data.train
    if not config.finds_copies:
        every_row = indices(len(train.labels))
        keys = every_row.astype(np.uint64)
        return Observations(rows=every_row, weights=train.weights, keys=keys, sets=None)
    # A row that a split holds out stands for its copies.
    preferred = None
    if hint.splits:
        held_out = np.concatenate([split.held_out for split in hint.splits])
        preferred = np.flatnonzero(np.isin(train.positions, held_out))
    return observations(
        X=train.X,
        labels=train.labels,
        weights=train.weights,
        groups=None if hint.groups is None else hint.groups[train.positions],
        threads=threads,
        preferred=preferred,
    )


def _class_prior(train: Part, like_new_rows: Part | None, n_classes: int) -> Floats:
    """Return the classes' shares: as in `like_new_rows`, or else as in training.

    A class that those rows lack keeps its share of the training rows.
    """
    totals = _class_totals(train, n_classes)
    totals = np.where(
        totals > 0, totals, UNSEEN_CLASS_FACTOR * totals[totals > 0].min()
    )
    prior = (totals / totals.sum()).clip(LEAST_PRIOR)
    if like_new_rows is not None:
        totals = _class_totals(like_new_rows, n_classes)
        is_present = totals > 0
        together = prior[is_present].sum()
        prior[is_present] = together * totals[is_present] / totals.sum()
    return prior


def _class_totals(rows: Part, n_classes: int) -> NDArray:
    """Return the weight of each class, of which no heavy row decides."""
    weights = capped(rows.labels, relative(rows.weights))
    return np.bincount(rows.labels, weights, n_classes)
