"""Target encoding: give each category numbers that say which classes it goes with.

The trees also get each category's ordinal code, so nothing is lost where the encoding
says nothing.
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

MOST_UNENCODED_CATEGORIES = 10  # trees separate so few just as well by their codes
N_ENCODING_FOLDS = 10  # a training row is encoded from the rows of the other folds
N_POWER_ITERATIONS = 20  # the axes need only be near the best: see `principal_axes`
# Each iteration adds this much of the last axes, so that they survive where the counts
# give no direction.
DIAGONAL_SHIFT = 1e-6
N_DECIMALS = 7  # of an encoding, so that the order of a sum parts no equal categories
# A category with this many times the smoothing in rows is not cross-fitted. A row's
# label hardly moves it, and an encoding that differed from fold to fold would blur it.
RELIABLE_SIZE = 3
# A column's encoding is 0 unless its categories differ by this many standard deviations
# more than chance would make them.
LEAST_Z_SCORE = 3
# Bounds on the estimated smoothing, in rows. They keep it positive, and keep a weak but
# real effect from being smoothed away.
LEAST_SMOOTHING = 1e-4
MOST_SMOOTHING = 100


class PrincipalAxes(NamedTuple):
    """The directions in which a column's categories differ most in their classes."""

    scores: Floats  # of shape (axes, classes); their mean over the table's rows is 0
    smoothing: float  # the weight of the prior in each category's mean, in average rows

    def means(self, totals: Floats) -> NDArray[np.float32]:
        """Return each category's mean score on each axis, shrunk towards 0.

        `totals[0]` has the categories' weights, and `totals[1:]` their weighted sums of
        each axis's scores.
        """
        means = totals[1:] / (totals[0] + self.smoothing)
        return means.round(N_DECIMALS).astype(np.float32)


class Encoder(NamedTuple):
    """A fitted target encoder, for rows whose categories are ordinal codes.

    Its dicts are keyed by the positions of the encoded columns.
    """

    schema: Schema  # which holds the encodings for new rows
    axes: dict[int, PrincipalAxes]
    totals: dict[int, Floats]  # see `totals_of`
    mean_weight: float = 1.0  # of the training rows, and the unit of the totals
    unused: Sequence[int] = ()  # columns that the trees are not to learn from

    @classmethod
    def learn(cls, schema: Schema, rows: Part, n_classes: int) -> Self:
        """Return an encoder of the unordered categories, fitted on these rows.

        Columns with few categories are left as codes.
        """
        axes = {}
        mean_weight = float(rows.weights.mean())
        # One less than the bits that it takes to name a class, and at least 1.
        n_axes = max((n_classes - 1).bit_length() - 1, 1)
        for j, column in schema.categories.items():
            if (
                len(column.values) > MOST_UNENCODED_CATEGORIES
                and not column.is_ordered
                and n_classes > 1
            ):
                known, codes = _known_codes(rows, j)
                labels = rows.labels[known]
                weights = rows.weights[known] / mean_weight
                shape = len(column.values), n_classes
                counts = sparse.csr_array((weights, (codes, labels)), shape)
                smoothing = _smoothing(codes, labels, weights, shape)
                axes[j] = principal_axes(counts, smoothing, n_axes)
        blank = cls(schema, axes, totals={}, mean_weight=mean_weight)
        return blank.with_totals(blank.totals_of(rows))

    def totals_of(self, rows: Part) -> dict[int, Floats]:
        """Return, for each encoded column, these rows' sums by category and fold.

        Each array has the shape (1 + axes, categories, folds): first the weights, then
        the weighted class scores of each axis. The arrays of a table's partitions can
        be added up.
        """
        totals: dict[int, NDArray] = {}
        for j, axes in self.axes.items():
            known, cells = _category_folds(rows, j)
            weights = rows.weights[known] / self.mean_weight
            amounts = weights, *(weights * axes.scores[:, rows.labels[known]])
            size = len(self.schema.categories[j].values) * N_ENCODING_FOLDS
            sums = [np.bincount(cells, amount, size) for amount in amounts]
            totals[j] = np.reshape(sums, (len(sums), -1, N_ENCODING_FOLDS))
        return totals

    def with_totals(self, totals: dict[int, Floats]) -> Self:
        """Return an encoder whose encodings come from these results of `totals_of`."""
        encodings = {
            j: self.axes[j].means(by_fold.sum(axis=2)) for j, by_fold in totals.items()
        }
        schema = self.schema.with_encodings(encodings)
        return self._replace(schema=schema, totals=totals)

    def new_rows(self, rows: Part) -> Part:
        """Return rows that the encoder was not fitted on, with their X encoded."""
        return rows._replace(X=self.schema.features(rows.X))

    def training_rows(self, rows: Part) -> Part:
        """Return rows that the encoder was fitted on, with their X encoded.

        Small categories are cross-fitted: a row is encoded from the other folds, so
        that its label does not leak. The `unused` columns are set to 0.
        """
        X = self.schema.features(rows.X)
        if self.unused:
            X = np.where(np.isin(np.arange(X.shape[1]), self.unused), 0, X)
        for j, axes in self.axes.items():
            totals = self.totals[j]
            known, cells = _category_folds(rows, j)
            whole = totals.sum(axis=2, keepdims=True)
            is_doubtful = whole[0] < RELIABLE_SIZE * axes.smoothing
            left_out = np.where(is_doubtful, totals, 0)
            encodings = axes.means(whole - left_out)
            positions = self.schema.positions(j, rows.X.shape[1])
            for position, encoding in zip(positions, encodings, strict=False):
                X[known, position] = encoding.ravel()[cells]
            # One fold is shown as unseen, to teach the trees what to make of a new
            # category. No category gives up most of its rows for that.
            is_new = (np.arange(N_ENCODING_FOLDS) == j % N_ENCODING_FOLDS) & (
                totals[0] < whole[0] / 2
            )
            unseen = self.schema.categories[j].features(np.array([UNSEEN]))
            X[np.ix_(known[is_new.ravel()[cells]], positions)] = unseen.T
        return rows._replace(X=X)


def _known_codes(rows: Part, position: int) -> tuple[Indices, Indices]:
    """Return the rows that have a known category in this column, and their codes."""
    known = np.flatnonzero(rows.X[:, position] >= 0)
    return known, rows.X[known, position].astype(np.intp)


def _category_folds(rows: Part, position: int) -> tuple[Indices, Indices]:
    """Return the rows with a known category in this column, and an index for each.

    The index is that of the row's category and fold, in a flattened array of shape
    (categories, folds).
    """
    assert rows.keys is not None
    known, codes = _known_codes(rows, position)
    folds = (rows.keys[known] % np.uint64(N_ENCODING_FOLDS)).astype(np.intp)
    return known, codes * N_ENCODING_FOLDS + folds


def principal_axes(
    counts: sparse.csr_array, smoothing: float, n_axes: int
) -> PrincipalAxes:
    """Return the first principal components of the categories' class frequencies.

    `counts` has the total weight of each category and class. `smoothing` is the weight
    of the prior, in rows, towards which each category's frequencies are shrunk.

    This is a power iteration from a fixed start, because scipy's solvers are not
    reproducible where eigenvalues tie, as when each class has its own categories.
    There, rounding errors in the counts give `eigh` and `eigsh` quite different axes,
    and move these by under 1e-14. Where none tie, `eigsh` is about as fast, and `eigh`
    is 8 times slower at 1,000 classes.
    """
    n_classes = counts.shape[1]
    by_class = counts.T.tocsr()
    sizes = counts @ np.ones(n_classes)
    prior = by_class @ np.ones(len(sizes)) / (sizes.sum() or 1)
    reliability = (sizes / (sizes + smoothing) ** 2)[:, None]
    # Where no direction stands out, as when each class has categories of its own, the
    # waves that this starts from keep the classes apart.
    phases = np.pi * (np.arange(n_classes) + 0.5) / n_classes
    scores = -np.cos(np.outer(phases, np.arange(1, n_axes + 1)))
    for _ in range(N_POWER_ITERATIONS if n_classes > 2 else 0):
        shifts = reliability * (counts @ (scores - prior @ scores))
        directions = by_class @ shifts - np.outer(prior, sizes @ shifts)
        scores, triangle = np.linalg.qr(directions + DIAGONAL_SHIFT * scores)
        scores *= np.sign(triangle.diagonal())
    return PrincipalAxes((scores - prior @ scores).T, smoothing)


def _smoothing(
    codes: Indices, labels: Labels, weights: Floats, shape: tuple[int, int]
) -> float:
    """Return the weight, in rows, to give the prior in each category's target mean.

    That is the variance of the labels within categories over that between them, or
    infinity if the categories differ no more than by chance. `codes` has each row's
    category, and `shape` the numbers of categories and classes. The evidence is the
    agreement of two different rows of one category, so no row vouches for itself,
    however heavy.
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
        """Return the sum of each category's amount divided by its weight**power."""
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
    # What chance could well give is not encoded: the code says as much, with no noise.
    if explained - by_chance <= LEAST_Z_SCORE * deviation or not deviation:
        return np.inf
    between = (explained - by_chance) / (per_weight(over_pairs(weights)) or np.inf)
    in_rows = np.clip(variance / between - 1, LEAST_SMOOTHING, MOST_SMOOTHING)
    return float(in_rows * noise / variance)
