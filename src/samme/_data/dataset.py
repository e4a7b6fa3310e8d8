"""The data of one fit: checked, split, and in the form that members take."""

from functools import cached_property
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from samme._data.arrays import as_rows, row_count, take_rows, without_duplicates
from samme._data.sampling import stratified_part
from samme._data.schema import Schema
from samme._data.target import known_labels, read_target, read_weights

MAX_COUNT = 2**24  # up to which float32 holds every whole number


class Part(NamedTuple):
    """Some rows of a table."""

    table: Any  # the whole of it, as the user gave it
    positions: NDArray[np.intp]
    X: Any
    labels: NDArray[np.int32]
    weights: NDArray

    def take(self, rows: NDArray[np.intp]) -> "Part":
        """Keep these rows, given in ascending order."""
        if len(rows) == len(self.labels):
            return self
        return Part(self.table, *(take_rows(field, rows) for field in self[1:]))

    @property
    def n_given(self) -> int:
        return row_count(self.table) or 0

    def as_given(self) -> Any:
        return take_rows(self.table, self.positions)


class Dataset:
    """Rows of weight 0, and rows held out, are in no way part of `train`."""

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        as_numbers: bool,
        held_out: float | None = None,
        seed: int = 0,
    ) -> None:
        y = read_target(y)
        check_consistent_length(X, y)
        self.classes, labels = np.unique(y, return_inverse=True)
        weights = read_weights(sample_weight, len(y))
        rows, spare = np.flatnonzero(weights), None
        if held_out is not None:
            spare = rows[_validation_rows(labels[rows], held_out, seed)]
            rows = np.setdiff1d(rows, spare, assume_unique=True)

        self.schema = Schema.learn(X, rows) if as_numbers else None
        self.whole = self._part(X, labels, weights)
        self.train = self.whole.take(rows)
        self.validation = None if spare is None else self.whole.take(spare)

    @cached_property
    def counts(self) -> NDArray | None:
        """How many rows each training row stands for, if weights are repeats."""
        weights = self.train.weights
        return None if weights.max() <= 1 else weights.clip(1, MAX_COUNT)

    def validate_on(self, X: Any, y: Any, sample_weight: Any) -> None:
        X, labels = as_rows(X), known_labels(y, self.classes, "y_val")
        check_consistent_length(X, labels)
        weights = read_weights(sample_weight, len(labels), "sample_weight_val")
        part = self._part(X, labels, weights)
        self.validation = part.take(np.flatnonzero(weights))

    def _part(self, X: Any, labels: NDArray, weights: NDArray) -> Part:
        read = without_duplicates(X) if self.schema is None else self.schema.read(X)
        return Part(X, np.arange(len(labels)), read, labels.astype(np.int32), weights)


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
