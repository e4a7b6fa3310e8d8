"""Give the categories of a column numbers that say which classes they go with.

This is target encoding. The trees also get each category's plain code, so nothing is
lost where the numbers say nothing.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.columns import UNSEEN
from samme._data.dataset import Part
from samme._data.heavy_rows import within_classes
from samme._data.schema import Schema
from samme._types import Floats, Indices, Labels

FEW = 10  # categories, which trees part just as well by their codes
N_FOLDS = 10  # a training row's numbers come from the rows of the other folds
N_ITERATIONS = 20  # of the power method
# A category with this many times the smoothing in rows keeps its own rows' labels. They
# hardly move it, and a number that differed from fold to fold would blur it.
RELIABLE = 3
CLEAR = 3  # standard deviations, by which categories must differ more than by chance
LEAST_SMOOTHING, MOST_SMOOTHING = 1e-4, 100  # in rows


class Axes(NamedTuple):
    """The directions in which the class shares of a column's categories differ most."""

    scores: Floats  # by axis and class; their mean over the table is 0
    smoothing: float  # how many average rows each category is joined by

    def means(self, totals: Floats) -> NDArray[np.float32]:
        # Rounded, so that the order of a sum parts no categories that are alike.
        return (totals[1:] / (totals[0] + self.smoothing)).round(7).astype(np.float32)


class Encoder(NamedTuple):
    """It takes rows whose categories are codes. Its dicts are by column."""

    schema: Schema  # which holds the numbers for new rows
    axes: dict[int, Axes]
    totals: dict[int, Floats]  # of the weights and each axis, by category and fold
    mean_weight: float = 1.0
    unused: Sequence[int] = ()  # columns that the trees are not to learn from

    @classmethod
    def learn(cls, schema: Schema, rows: Part, n_classes: int) -> Self:
        axes, mean_weight = {}, float(rows.weights.mean())
        n_axes = max((n_classes - 1).bit_length() - 1, 1)
        for j, column in schema.categories.items():
            if len(column.values) > FEW and not column.is_ordered and n_classes > 1:
                known, codes = _known(rows, j)
                labels, weights = rows.labels[known], rows.weights[known] / mean_weight
                shape = len(column.values), n_classes
                counts = sparse.csr_array((weights, (codes, labels)), shape)
                smoothing = _smoothing(codes, labels, weights, shape)
                axes[j] = principal_axes(counts, smoothing, n_axes)
        blank = cls(schema, axes, {}, mean_weight)
        return blank.with_totals(blank.totals_of(rows))

    def totals_of(self, rows: Part) -> dict[int, Floats]:
        """They can be summed over the partitions of a table."""
        totals: dict[int, NDArray] = {}
        for j, axes in self.axes.items():
            known, cells = _cells(rows, j)
            weights = rows.weights[known] / self.mean_weight
            amounts = weights, *(weights * axes.scores[:, rows.labels[known]])
            size = len(self.schema.categories[j].values) * N_FOLDS
            sums = [np.bincount(cells, own, size) for own in amounts]
            totals[j] = np.reshape(sums, (len(sums), -1, N_FOLDS))
        return totals

    def with_totals(self, totals: dict[int, Floats]) -> Self:
        numbers = {j: self.axes[j].means(own.sum(axis=2)) for j, own in totals.items()}
        return self._replace(schema=self.schema.with_encodings(numbers), totals=totals)

    def new_rows(self, rows: Part) -> Part:
        return rows._replace(X=self.schema.features(rows.X))

    def training_rows(self, rows: Part) -> Part:
        """Rows that were counted get numbers that do not give their labels away."""
        X = self.schema.features(rows.X)
        if self.unused:
            X = np.where(np.isin(np.arange(X.shape[1]), self.unused), 0, X)
        for j, axes in self.axes.items():
            totals, (known, cells) = self.totals[j], _cells(rows, j)
            whole = totals.sum(axis=2, keepdims=True)
            is_doubtful = whole[0] < RELIABLE * axes.smoothing
            numbers = axes.means(whole - totals * is_doubtful)
            positions = self.schema.positions(j, rows.X.shape[1])
            for position, own in zip(positions, numbers, strict=False):
                X[known, position] = own.ravel()[cells]
            # One fold teaches the trees what to make of a category that is new. None
            # gives up most of its rows for that.
            is_new = (np.arange(N_FOLDS) == j % N_FOLDS) & (totals[0] < whole[0] / 2)
            unseen = self.schema.categories[j].features(np.array([UNSEEN]))
            X[np.ix_(known[is_new.ravel()[cells]], positions)] = unseen.T
        return rows._replace(X=X)


def _known(rows: Part, position: int) -> tuple[Indices, Indices]:
    """The rows that have a known category in this column, and their codes."""
    known = np.flatnonzero(rows.X[:, position] >= 0)
    return known, rows.X[known, position].astype(np.intp)


def _cells(rows: Part, position: int) -> tuple[Indices, Indices]:
    """Those rows, and their entries in a table of categories by fold."""
    assert rows.keys is not None
    known, codes = _known(rows, position)
    folds = (rows.keys[known] % np.uint64(N_FOLDS)).astype(np.intp)
    return known, codes * N_FOLDS + folds


def principal_axes(counts: sparse.csr_array, smoothing: float, n_axes: int) -> Axes:
    """The first principal components of the categories' smoothed class shares."""
    n_classes, by_class = counts.shape[1], counts.T.tocsr()
    sizes = counts @ np.ones(n_classes)
    prior = by_class @ np.ones(len(sizes)) / (sizes.sum() or 1)
    reliability = (sizes / (sizes + smoothing) ** 2)[:, None]
    # Where no direction stands out, as when each class has categories of its own, the
    # waves that this starts from keep the classes apart.
    phases = np.pi * (np.arange(n_classes) + 0.5) / n_classes
    scores = -np.cos(np.outer(phases, np.arange(1, n_axes + 1)))
    for _ in range(N_ITERATIONS if n_classes > 2 else 0):
        shifts = reliability * (counts @ (scores - prior @ scores))
        directions = by_class @ shifts - np.outer(prior, sizes @ shifts)
        scores, triangle = np.linalg.qr(directions + 1e-6 * scores)
        scores *= np.sign(triangle.diagonal())
    return Axes((scores - prior @ scores).T, smoothing)


def _smoothing(
    codes: Indices, labels: Labels, weights: Floats, shape: tuple[int, int]
) -> float:
    """Return the variance of the labels within categories over that between them.

    `shape` has the numbers of categories and classes. The evidence is the agreement
    of two different rows of one category, so no row vouches for itself, however heavy.
    """
    n_categories, n_classes = shape
    weights = within_classes(labels, weights)
    counts = sparse.csr_array((weights, (codes, labels)), shape)
    sizes = np.bincount(codes, weights, n_categories)
    prior = np.bincount(labels, weights, n_classes) / (sizes.sum() or 1)
    variance = 1 - prior @ prior
    # A row's residual is its weight times the difference of its class from the prior.
    squared_residuals = weights**2 * (1 - 2 * prior[labels] + prior @ prior)
    if not 1 < np.count_nonzero(sizes) < len(codes) or np.count_nonzero(prior) < 2:
        return np.inf

    def per_weight(by_category: NDArray, power: int = 1) -> float:
        return float((by_category[sizes > 0] / sizes[sizes > 0] ** power).sum())

    def over_pairs(values: Floats) -> Floats:
        """Sum by category the products of two different rows' values."""
        squares = np.bincount(codes, values**2, n_categories)
        return (np.bincount(codes, values, n_categories) ** 2 - squares).clip(0)

    noise = squared_residuals.sum() / sizes.sum()
    explained = per_weight(counts.power(2).sum(axis=1)) - sizes.sum() * prior @ prior
    by_chance = per_weight(np.bincount(codes, squared_residuals, n_categories)) - noise
    deviation = sqrt(
        2 * per_weight(over_pairs(squared_residuals), 2) / (np.count_nonzero(prior) - 1)
    )
    # What chance could well give earns no number: the code says as much, with no noise.
    if explained - by_chance <= CLEAR * deviation or not deviation:
        return np.inf
    between = (explained - by_chance) / (per_weight(over_pairs(weights)) or np.inf)
    in_rows = np.clip(variance / between - 1, LEAST_SMOOTHING, MOST_SMOOTHING)
    return float(in_rows * noise / variance)
