"""Give each unordered category one number, from what it says about the classes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.schema import Schema

N_FOLDS = 10
COMMON = 50  # rows, from which one row's label hardly moves its category
MOST_CLASSES = 64  # any more share these, which bounds the table of counts


class Axis(NamedTuple):
    """The line through the class shares along which a column's categories differ."""

    scores: NDArray  # of each class; their mean over the table is 0
    smoothing: float  # how many average rows each category is joined by

    def totals(self, codes: NDArray, labels: NDArray, keys: NDArray, n: int) -> NDArray:
        """The sum of scores, and the number of rows, by category and fold."""
        cells, size = _cells(codes, keys), n * N_FOLDS
        sums = np.bincount(cells, self.scores[labels % MOST_CLASSES], size)
        return np.reshape([sums, np.bincount(cells, None, size)], (2, n, N_FOLDS))

    def places(self, by_fold: NDArray) -> NDArray:
        return self._mean(*by_fold.sum(axis=2))

    def out_of_fold(self, by_fold: NDArray, codes: NDArray, keys: NDArray) -> NDArray:
        """Each row's place, found without its fold if its category is rare."""
        totals = by_fold.sum(axis=2, keepdims=True)
        others = totals - by_fold * (totals[1] < COMMON)
        return self._mean(*others).ravel()[_cells(codes, keys)]

    def _mean(self, sums: NDArray, sizes: NDArray) -> NDArray:
        # Rounded, so that the order of a sum parts no categories that are alike.
        return (sums / (sizes + self.smoothing)).round(7).astype(np.float32)


def _cells(codes: NDArray, keys: NDArray) -> NDArray[np.intp]:
    return codes.astype(np.intp) * N_FOLDS + (keys % np.uint64(N_FOLDS)).astype(np.intp)


class Placement:
    """The axes of a training table, whose categories are still codes."""

    def __init__(self, schema: Schema, X: Any, labels: NDArray, keys: NDArray) -> None:
        self.labels, self.keys = labels, keys
        self.columns: dict[int, tuple[Axis, NDArray, int]] = {}
        for position, column in schema.categories.items():
            if len(column.values) > 2 and not column.is_ordered:  # two have one order
                codes = np.nan_to_num(X[:, position], nan=-1).astype(np.int32)
                axis = principal_axis(
                    codes[codes >= 0].astype(np.intp), labels[codes >= 0]
                )
                self.columns[position] = axis, codes, len(column.values)

    def places(self) -> dict[int, NDArray]:
        return {
            position: axis.places(self._totals(position, codes >= 0))
            for position, (axis, codes, _) in self.columns.items()
        }

    def _totals(self, position: int, rows: NDArray) -> NDArray:
        axis, codes, n = self.columns[position]
        return axis.totals(codes[rows], self.labels[rows], self.keys[rows], n)

    def write(
        self, tables: list[tuple[Any, Any]], unseen: NDArray | None = None
    ) -> None:
        """Fill in each X, which holds the rows beside it, with no use of the labels of
        the `unseen` rows.
        """
        for position, (axis, codes, _) in self.columns.items():
            seen = codes >= 0
            if unseen is not None:
                seen[unseen] = False
            by_fold = self._totals(position, seen)
            numbers = np.where(codes >= 0, axis.places(by_fold)[codes], np.nan)
            numbers[seen] = axis.out_of_fold(by_fold, codes[seen], self.keys[seen])
            for X, rows in tables:
                X[:, position] = numbers[rows]


def principal_axis(codes: NDArray, labels: NDArray) -> Axis:
    """The first principal component of the categories' smoothed class shares."""
    K = min(labels.max() + 1, MOST_CLASSES)
    cells = codes * K + labels % MOST_CLASSES
    counts = np.bincount(cells, minlength=(codes.max() + 1) * K).reshape(-1, K)
    sizes, prior = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / len(codes)
    excess = counts - sizes * prior
    smoothing = _smoothing(excess, sizes.ravel(), prior)
    shifts = excess / (sizes + smoothing)
    direction = np.linalg.eigh(shifts.T @ (sizes * shifts))[1][:, -1]
    # The sign that eigh gives is arbitrary.
    direction *= np.sign(direction @ np.sqrt(np.arange(2, K + 2))) or 1
    # Classes of equal size may tie, and the categories that decide them would merge.
    if np.diff(np.sort(direction)).min(initial=1) < 1e-4:
        direction += direction.round(6).argsort(kind="stable").argsort() * (0.05 / K)
    return Axis(direction - direction @ prior, smoothing)


def _smoothing(excess: NDArray, sizes: NDArray, prior: NDArray) -> float:
    """The variance of labels within categories over that between them."""
    n, n_categories = sizes.sum(), np.count_nonzero(sizes)
    if not 1 < n_categories < n:
        return 10.0
    between = ((excess**2).sum(axis=1) / np.maximum(sizes, 1)).sum()
    within = (n * (1 - prior @ prior) - between) / (n - n_categories)
    spread = (between - (n_categories - 1) * within) / (n - sizes @ sizes / n)
    return float(np.clip(within / max(spread, 1e-12), 0.01, 100))
