"""The data of one fit: checked, split, and in the form that members take."""

from functools import cached_property
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from samme._data.arrays import indices, row_count, take_rows, without_duplicates
from samme._data.copies import Observations, observations
from samme._data.placement import Placement
from samme._data.sampling import stratified_part
from samme._data.schema import Schema
from samme._data.target import known_labels, read_target, read_weights
from samme._threads import Threads


class Reading(NamedTuple):
    """How to read a table."""

    as_numbers: bool  # or else X is the base estimator's to read
    # Whether to rank fine numbers, merge copies and place categories.
    is_automatic: bool = False
    categorical: Any = "from_dtype"
    held_out: float | None = None
    seed: int = 0
    schema: Schema | None = None  # of the fit that this one goes on from


class Part(NamedTuple):
    """Some rows of a table."""

    table: Any  # the whole of it, as the user gave it
    positions: NDArray[np.intp]
    X: Any
    labels: NDArray[np.int32]
    weights: NDArray

    def take(self, rows: NDArray[np.intp]) -> "Part":
        if len(rows) == len(self.labels) and (rows == indices(len(rows))).all():
            return self
        return Part(self.table, *(take_rows(field, rows) for field in self[1:]))

    @property
    def n_given(self) -> int:
        return row_count(self.table) or 0

    def as_given(self) -> Any:
        return take_rows(self.table, self.positions)


class Dataset:
    """`given` has the training rows as they came, and `train` as members see them.

    Rows of weight 0, and rows held out, are in no way part of either.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        reading: Reading,
        threads: Threads | None = None,
    ) -> None:
        self.threads = threads
        y = read_target(y)
        check_consistent_length(X, y)
        self.classes, labels = np.unique(y, return_inverse=True)
        weights = read_weights(sample_weight, len(y))
        rows, spare = np.flatnonzero(weights), None
        if reading.held_out is not None:
            spare = rows[_validation_rows(labels[rows], reading.held_out, reading.seed)]
            rows = np.setdiff1d(rows, spare, assume_unique=True)

        if not reading.as_numbers:
            self.schema, codes = Schema.unread(X), without_duplicates(X)
        elif reading.schema:
            self.schema, codes = reading.schema, reading.schema.codes(X)
        else:
            options = reading.categorical, reading.is_automatic
            self.schema, codes = Schema.learn(X, rows, *options)
        whole = _part(X, codes, labels, weights)
        self.train = self.given = whole.take(rows)
        self.is_automatic = reading.is_automatic
        if reading.is_automatic:
            merged = self.observations
            self.train = self.given.take(merged.rows)._replace(weights=merged.weights)
            self.placement = Placement(
                self.schema, self.train.X, self.train.labels, merged.keys
            )
            self.schema = self.schema.with_places(self.placement.places())
            self.placement.write([(self.train.X, slice(None))])
        self.validation = None if spare is None else whole.take(spare)
        if self.validation:
            self.schema.numbers(self.validation.X)

    @cached_property
    def observations(self) -> Observations:
        return observations(
            self.given.X, self.given.labels, self.given.weights, self.threads
        )

    @property
    def train_observations(self) -> Observations:
        """The same, by the rows of `train`."""
        if not self.is_automatic:
            return self.observations
        return self.observations._replace(
            rows=indices(len(self.train.labels)), groups=None
        )

    def validate_on(self, X: Any, y: Any, sample_weight: Any) -> None:
        labels = known_labels(y, self.classes, "y_val")
        check_consistent_length(X, labels)
        weights = read_weights(sample_weight, len(labels), "sample_weight_val")
        part = _part(X, self.schema.read(X), labels, weights)
        self.validation = part.take(np.flatnonzero(weights))

    def by_given_row(self, weights: NDArray) -> NDArray:
        """The weights of `train`, as one for each row that the user gave."""
        if self.is_automatic:
            weights = self.observations.spread(weights, self.given.weights)
        result = np.zeros(self.given.n_given)
        result[self.given.positions] = weights
        return result


def _part(X: Any, read: Any, labels: NDArray, weights: NDArray) -> Part:
    return Part(X, indices(len(labels)), read, labels.astype(np.int32), weights)


def _validation_rows(labels: NDArray, held_out: float, seed: int) -> NDArray:
    is_count = isinstance(held_out, Integral)
    size = int(held_out) if is_count else ceil(held_out * len(labels))
    rows = stratified_part(labels, size, np.random.default_rng(seed))
    if not len(rows) or (is_count and size >= len(labels)):
        raise ValueError(
            f"validation_fraction={held_out} cannot be taken from {len(labels)} rows "
            "while each class keeps one to train on. Lower it, pass X_val and y_val, "
            "or set early_stopping=False."
        )
    return rows
