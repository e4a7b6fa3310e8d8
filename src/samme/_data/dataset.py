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
    """How to read a table."""

    as_numbers: bool  # or else X is the base estimator's to read
    uses_preprocessing: bool = False  # see `infer`
    categorical: Iterable | str | None = "from_dtype"
    earlier: Schema | None = None  # see `Schema.learn`

    def indexable(self, X: Table) -> Table:
        return as_table(X) if self.as_numbers else as_rows(X)


class Part(NamedTuple):
    """Some rows of a table."""

    table: Table  # the whole of it, as the user gave it
    positions: Indices
    X: Table
    labels: Labels
    weights: Floats
    keys: Keys | None = None  # equal for rows that must stay together

    @classmethod
    def whole(cls, table: Table, X: Table, labels: NDArray, weights: Floats) -> Self:
        return cls(table, indices(len(labels)), X, labels.astype(np.int32), weights)

    def class_totals(self, n_classes: int) -> NDArray:
        return np.bincount(self.labels, self.weights, n_classes)

    def take(self, rows: Indices) -> "Part":
        if len(rows) == len(self.labels) and (rows == indices(len(rows))).all():
            return self
        fields = (own if own is None else take_rows(own, rows) for own in self[1:])
        return Part(self.table, *fields)  # type: ignore[arg-type]

    def take_sample(self, sample: Sample) -> "Part":
        return self.take(sample.rows)._replace(weights=sample.weights)

    def sample(self, size: int, rng: np.random.Generator) -> "Part":
        """Draw about this many rows. A rare class keeps more, at a lower weight."""
        drawn = keeping_rare_classes(size, self.labels, self.weights, rng)
        return self.take_sample(drawn)

    @property
    def n_given(self) -> int:
        return row_count(self.table) or 0

    def as_given(self) -> Table:
        return take_rows(self.table, self.positions)


class Dataset(NamedTuple):
    """Rows of weight 0 are in neither part. As read, each category is its code."""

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
        """The rows at the positions `held_back` are for validation."""
        rows = np.flatnonzero(weights)
        rows = np.setdiff1d(rows, held_back, assume_unique=True)
        if reading.as_numbers:
            options = reading.categorical, reading.uses_preprocessing, reading.earlier
            schema, codes = Schema.learn(X, rows, *options)
        else:
            schema, codes = Schema.unread(X), without_duplicates(X)
        whole = Part.whole(X, codes, target.labels, weights)
        validation = whole.take(held_back) if len(held_back) else None
        return cls(schema, target.classes, whole.take(rows), validation)

    def with_validation(self, X: Table, labels: NDArray, weights: Floats) -> Self:
        is_read = self.schema.columns is not None
        codes = self.schema.codes(X) if is_read else without_duplicates(X)
        part = Part.whole(X, codes, labels, weights)
        return self._replace(validation=part.take(np.flatnonzero(weights)))
