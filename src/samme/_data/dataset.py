"""The data of one fit: checked, and in the form that members take."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from samme._data.arrays import (
    as_rows,
    indices,
    row_count,
    take_rows,
    without_duplicates,
)
from samme._data.containers import as_table
from samme._data.schema import Schema
from samme._data.target import Target, known_labels, read_weights
from samme._types import Floats, Indices, Labels, Table


class Reading(NamedTuple):
    """How to read a table."""

    as_numbers: bool  # or else X is the base estimator's to read
    is_automatic: bool = False  # for the default tree
    categorical: Iterable | str | None = "from_dtype"
    schema: Schema | None = None  # of the fit that this one goes on from

    def indexable(self, X: Table) -> Table:
        return as_table(X) if self.as_numbers else as_rows(X)


class Part(NamedTuple):
    """Some rows of a table."""

    table: Table  # the whole of it, as the user gave it
    positions: Indices
    X: Table
    labels: Labels
    weights: Floats

    @classmethod
    def whole(cls, table: Table, X: Table, labels: NDArray, weights: Floats) -> Self:
        return cls(table, indices(len(labels)), X, labels.astype(np.int32), weights)

    def class_totals(self, n_classes: int) -> NDArray:
        return np.bincount(self.labels, self.weights, n_classes)

    def take(self, rows: Indices) -> "Part":
        if len(rows) == len(self.labels) and (rows == indices(len(rows))).all():
            return self
        return Part(self.table, *(take_rows(field, rows) for field in self[1:]))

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
    has_given_validation: bool = False  # as X_val, and not taken from X

    @classmethod
    def read(
        cls,
        X: Table,
        target: Target,
        sample_weight: ArrayLike | None,
        reading: Reading,
        hold_out: Callable[[Indices, Labels], Indices] | None = None,
    ) -> Self:
        classes, labels = target
        check_consistent_length(X, labels)
        weights = read_weights(sample_weight, len(labels))
        rows, spare = np.flatnonzero(weights), None
        if hold_out:
            spare = rows[hold_out(rows, labels[rows])]
            rows = np.setdiff1d(rows, spare, assume_unique=True)

        if not reading.as_numbers:
            schema, codes = Schema.unread(X), without_duplicates(X)
        elif reading.schema:
            schema, codes = reading.schema, reading.schema.codes(X)
        else:
            options = reading.categorical, reading.is_automatic
            schema, codes = Schema.learn(X, rows, *options)
        whole = Part.whole(X, codes, labels, weights)
        validation = None if spare is None else whole.take(spare)
        return cls(schema, classes, whole.take(rows), validation)

    def with_validation(
        self, X: Table, y: ArrayLike | None, sample_weight: ArrayLike | None
    ) -> Self:
        labels = known_labels(y, self.classes, "y_val")
        check_consistent_length(X, labels)
        weights = read_weights(sample_weight, len(labels), "sample_weight_val")
        is_read = self.schema.columns is not None
        codes = self.schema.codes(X) if is_read else without_duplicates(X)
        part = Part.whole(X, codes, labels, weights)
        part = part.take(np.flatnonzero(weights))
        return self._replace(validation=part, has_given_validation=True)

    def with_schema(self, schema: Schema) -> Self:
        """With the validation rows read as new rows would be, by this schema."""
        rows = self.validation
        if rows and schema.categories:
            rows = rows._replace(X=schema.numbers(rows.X.copy()))
        return self._replace(schema=schema, validation=rows)
