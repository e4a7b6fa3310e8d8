"""Give each unordered category one number, from what it says about the classes."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.schema import Schema
from samme._types import Floats, Indices, Keys, Labels, Matrix

N_FOLDS = 10
N_ITERATIONS = 20  # of the power method
# A category with this many times the smoothing in rows keeps its own rows' labels. They
# hardly move it, and a number that differed from fold to fold would blur it.
RELIABLE = 3


class Rows(NamedTuple):
    """Training rows, whose categories are still codes."""

    X: Matrix
    labels: Labels
    weights: Floats  # with a mean of about 1
    folds: Indices  # as if random
    parts: Indices

    @classmethod
    def of(
        cls, X: Matrix, labels: Labels, weights: Floats, keys: Keys, parts: Indices
    ) -> Self:
        """Rows of one key must not lend each other their labels. `parts` has the fold
        that holds out each row.
        """
        folds = (keys % np.uint64(N_FOLDS)).astype(np.intp)
        return cls(X, labels, weights, folds, parts % N_FOLDS)

    def with_category(self, position: int) -> tuple[Indices, Indices]:
        """The rows that have a known category in this column, and their codes."""
        rows = np.flatnonzero(self.X[:, position] >= 0)
        return rows, self.X[rows, position].astype(np.intp)

    def cells(self, rows: Indices, codes: Indices) -> tuple[Indices, Indices]:
        """Their entries in a table of categories by random fold, and in one by part."""
        starts = codes * N_FOLDS
        return starts + self.folds[rows], starts + self.parts[rows]


class Axis(NamedTuple):
    """The line through the class shares along which a column's categories differ."""

    scores: Floats  # of each class; their mean over the table is 0
    smoothing: float  # how many average rows each category is joined by
    n_categories: int

    def mean(self, sums: NDArray, sizes: NDArray) -> NDArray[np.float32]:
        # Rounded, so that the order of a sum parts no categories that are alike.
        return (sums / (sizes + self.smoothing)).round(7).astype(np.float32)


class Placement(NamedTuple):
    """By the position of each column, its axis and its totals.

    Totals are those of scores and weights by category and fold, and of rows by category
    and part. They can be summed over the partitions of a table.
    """

    schema: Schema
    axes: dict[int, Axis]
    totals: dict[int, NDArray]

    @classmethod
    def learn(cls, schema: Schema, rows: Rows, n_classes: int) -> Self:
        axes = {}
        for position, column in schema.categories.items():
            is_pair = len(column.values) <= 2 and not column.omitted  # has one order
            if not (is_pair or column.is_ordered):
                known, codes = rows.with_category(position)
                entries = rows.weights[known], (codes, rows.labels[known])
                shape = len(column.values), n_classes
                axes[position] = principal_axis(
                    sparse.coo_array(entries, shape).tocsr()
                )
        return cls(schema, axes, {}).counted(rows)

    def counted(self, rows: Rows) -> Self:
        """With the totals of these rows."""
        totals = {}
        for position, axis in self.axes.items():
            known, codes = rows.with_category(position)
            by_fold, by_part = rows.cells(known, codes)
            weights, size = rows.weights[known], axis.n_categories * N_FOLDS
            sums = [
                np.bincount(by_fold, weights * axis.scores[rows.labels[known]], size),
                np.bincount(by_fold, weights, size),
                np.bincount(by_part, None, size),
            ]
            totals[position] = np.reshape(sums, (3, axis.n_categories, N_FOLDS))
        return self._replace(totals=totals)

    def places(self) -> dict[int, NDArray]:
        """The categories' numbers for new rows."""
        return {
            position: axis.mean(*self.totals[position][:2].sum(axis=2))
            for position, axis in self.axes.items()
        }

    def placed(self) -> Self:
        """With a schema that has the numbers. If it had some, the axes bend to them."""
        places, axes, totals = self.places(), dict(self.axes), dict(self.totals)
        for position, axis in self.axes.items():
            if (known := self.schema.categories[position].places) is not None:
                own = places.pop(position)
                factor = float(known @ own / (own @ own)) if own.any() else 1.0
                axes[position] = axis._replace(scores=factor * axis.scores)
                totals[position] = totals[position] * [[[factor]], [[1]], [[1]]]
        return type(self)(self.schema.with_places(places), axes, totals)

    def for_new_rows(self, X: Matrix) -> Matrix:
        return self.schema.numbers(np.copy(X)) if self.schema.categories else X

    def for_training(self, rows: Rows) -> Matrix:
        """X of rows that were counted, with numbers that do not give their labels away.

        A category that lies within one part counts as unseen, as it would if held out.
        """
        X = self.for_new_rows(rows.X)
        for position, axis in self.axes.items():
            known, codes = rows.with_category(position)
            by_fold, by_part = rows.cells(known, codes)
            totals = self.totals[position]
            whole = totals.sum(axis=2, keepdims=True)
            is_doubtful = whole[1] < RELIABLE * axis.smoothing
            numbers = axis.mean(*(whole - totals * is_doubtful)[:2])
            recurs = totals[2] < whole[2]
            X[known, position] = numbers.ravel()[by_fold] * recurs.ravel()[by_part]
        return X


def principal_axis(counts: sparse.csr_array) -> Axis:
    """The first principal component of the categories' smoothed class shares."""
    n_categories, n_classes = counts.shape
    # scipy's own sums cost more to set up than a small table does to add.
    categories = np.arange(n_categories).repeat(np.diff(counts.indptr))
    sizes: NDArray = np.bincount(categories, counts.data, n_categories)
    squares: NDArray = np.bincount(categories, counts.data**2, n_categories)
    prior = np.bincount(counts.indices, counts.data, n_classes) / (sizes.sum() or 1)
    smoothing = _smoothing(squares, sizes, prior)
    reliability = sizes / (sizes + smoothing) ** 2
    # Where no direction stands out, as when each class has categories of its own, the
    # ramp that this starts from keeps the classes apart.
    scores = np.arange(n_classes) - prior @ np.arange(n_classes)
    for _ in range(N_ITERATIONS if n_classes > 2 else 0):
        shifts = reliability * (counts @ scores)
        by_class = np.bincount(
            counts.indices, counts.data * shifts[categories], n_classes
        )
        direction = by_class - prior * (sizes @ shifts)
        if (length := np.linalg.norm(direction)) > 1e-12:
            scores = (direction - prior @ direction) / length
    return Axis(scores, smoothing, n_categories)


def _smoothing(squares: Floats, sizes: Floats, prior: Floats) -> float:
    """The variance of labels within categories over that between them."""
    n, seen = sizes.sum(), sizes > 0
    if not 1 < seen.sum() < n:
        return 10.0
    agreement = (squares[seen] / sizes[seen]).sum()
    within = (n - agreement) / (n - seen.sum())
    between = agreement - n * prior @ prior - (seen.sum() - 1) * within
    return float(
        np.clip(within * (n - sizes @ sizes / n) / max(between, 1e-12), 1e-4, 100)
    )
