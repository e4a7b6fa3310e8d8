"""The data of one fit: checked, and in the form that members take."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import (
    as_rows,
    indices,
    row_count,
    take_rows,
    without_duplicates,
)
from samme._data.containers import as_table
from samme._data.sampling import Sample, keeping_rare_classes
from samme._data.schema import Schema
from samme._data.target import Target
from samme._types import Floats, Indices, Keys, Labels, Table


class Reading(NamedTuple):
    """The options that say how the X of a fit is to be read."""

    as_numbers: bool  # or else X is the base estimator's to read
    # Whether the base takes ranked numbers and pooled rare categories: see `infer`.
    uses_preprocessing: bool = False
    categorical: Iterable | str | None = "from_dtype"  # `categorical_features`
    earlier: Schema | None = None  # that of the model which a warm start continues

    def indexable(self, X: Table) -> Table:
        """Return X in a form from which rows can be taken, as a table if we read it."""
        return as_table(X) if self.as_numbers else as_rows(X)


class Part(NamedTuple):
    """Some rows of the user's table, with their features, labels and weights."""

    table: Table  # the whole of it, as the user gave it
    positions: Indices  # of these rows in `table`
    X: Table  # these rows alone, as read or encoded so far
    labels: Labels
    weights: Floats
    keys: Keys | None = None  # equal for rows that must stay together

    @classmethod
    def whole(cls, table: Table, X: Table, labels: NDArray, weights: Floats) -> Self:
        """Return a Part of all the rows. `table` is as given, and X is it as read."""
        return cls(
            table=table,
            positions=indices(len(labels)),
            X=X,
            labels=labels.astype(np.int32),
            weights=weights,
        )

    def class_totals(self, n_classes: int) -> NDArray:
        """Return the total weight of the rows of each class."""
        return np.bincount(self.labels, self.weights, n_classes)

    def take(self, rows: Indices) -> "Part":
        """Return the rows at these positions within this part, as a Part."""
        if len(rows) == len(self.labels) and (rows == indices(len(rows))).all():
            return self
        return Part(
            table=self.table,
            positions=take_rows(self.positions, rows),
            X=None if self.X is None else take_rows(self.X, rows),
            labels=take_rows(self.labels, rows),
            weights=take_rows(self.weights, rows),
            keys=None if self.keys is None else take_rows(self.keys, rows),
        )

    def take_sample(self, sample: Sample) -> "Part":
        """Return the sample's rows as a Part, with the sample's weights."""
        return self.take(sample.rows)._replace(weights=sample.weights)

    def sample(self, size: int, rng: np.random.Generator) -> "Part":
        """Return a random sample of about `size` rows, as a Part.

        Rows of a rare class are more likely to be drawn, and then weigh less.
        """
        drawn = keeping_rare_classes(size, self.labels, self.weights, rng)
        return self.take_sample(drawn)

    @property
    def n_given(self) -> int:
        """Return the number of rows in the user's whole table, or 0 if unknown."""
        return row_count(self.table) or 0

    def as_given(self) -> Table:
        """Return these rows of the user's table, unconverted and in its container."""
        return take_rows(self.table, self.positions)


class Dataset(NamedTuple):
    """The training and validation rows of one fit, with their schema and classes.

    Rows of weight 0 are in neither part. In X, each category is its ordinal code.
    """

    schema: Schema
    classes: NDArray
    train: Part
    validation: Part | None = None

    @classmethod
    def read(
        cls,
        X: Table,
        target: Target,
        weights: Floats,
        reading: Reading,
        held_back: Indices,
    ) -> Self:
        """Learn a schema from the training rows of X, and return the data read by it.

        The rows at the positions `held_back` become the validation part.
        """
        rows = np.flatnonzero(weights)
        rows = np.setdiff1d(rows, held_back, assume_unique=True)
        if reading.as_numbers:
            schema, codes = Schema.learn(
                X,
                rows,
                categorical=reading.categorical,
                uses_preprocessing=reading.uses_preprocessing,
                earlier=reading.earlier,
            )
        else:
            schema = Schema.unread(X)
            codes = without_duplicates(X)
        whole = Part.whole(X, codes, target.labels, weights)
        validation = whole.take(held_back) if len(held_back) else None
        return cls(
            schema, target.classes, train=whole.take(rows), validation=validation
        )

    def with_validation(self, X: Table, labels: NDArray, weights: Floats) -> Self:
        """Return the dataset with these rows, read by its schema, for validation."""
        is_read = self.schema.columns is not None
        codes = self.schema.codes(X) if is_read else without_duplicates(X)
        part = Part.whole(X, codes, labels, weights)
        return self._replace(validation=part.take(np.flatnonzero(weights)))
