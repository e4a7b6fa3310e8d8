"""Merge copies of a row, which add weight but no evidence, and keep real repeats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices
from samme._data.hashing import as_matrix, has_repeats, hash_rows, scramble
from samme._data.heavy_rows import relative
from samme._data.repeats import Repeats, are_real, are_whole
from samme._threads import Threads
from samme._types import Floats, Indices, Keys, Labels, Table

# Weights are not read as counts if the lightest is below this share of the heaviest.
LIGHTEST_COUNT = 1e-6
# Counts are expanded to about this many rows at most, which bounds the cost of a fit.
MOST_REPEATS = 20_000
# A larger share of copies comes from resampling or a join, so new rows will have none.
MOST_NATURAL = 0.25


class Observations(NamedTuple):
    """The independent observations in a table, once duplicated rows are merged.

    A set is all the rows of the table that have the same X and the same class.
    """

    rows: Indices  # a row of the table for each observation
    weights: Floats
    keys: Keys  # hashes; observations with the same key go into the same fold
    sets: Indices | None  # each table row's set; None if rows are the observations
    recurring: float = 0.0  # the share of new rows expected to copy one of these

    def spread(self, values: Floats, weights: Floats) -> Floats:
        """Turn one amount for each observation into one for each row of the table.

        The total of the `values` in each set of equal rows is divided among those rows,
        in proportion to their `weights`.
        """
        if self.sets is None:
            return values
        totals = np.bincount(self.sets[self.rows], values)
        shares = weights / np.bincount(self.sets, weights)[self.sets]
        return shares * totals[self.sets]

    def originals(self, n_rows: int) -> Indices:
        """Return for each row the position of the row it was merged into, or itself."""
        if self.sets is None:
            return indices(n_rows)
        by_set = np.empty(n_rows, np.intp)
        by_set[self.sets[self.rows]] = self.rows
        originals = by_set[self.sets]
        originals[self.rows] = self.rows
        return originals


def observations(
    X: Table,
    labels: Labels,
    weights: Floats,
    groups: Keys | None = None,
    threads: Threads | None = None,
    preferred: Indices | None = None,
) -> Observations:
    """Return the independent observations among the rows, with duplicates merged.

    A duplicate adds its weight to the first equal row that is among the positions
    `preferred`, or else to the first. Rows of different `groups` are never merged, nor
    are real repeats: equal rows that seem to have been observed separately. If no row
    is listed twice, the weights may be counts, and real repeats are then expanded to
    one observation each.
    """
    X = as_matrix(X)
    weights = relative(weights)
    keys = hash_rows(X, threads)
    rows = indices(len(labels))
    if groups is not None:
        keys = scramble(keys + groups)
    # The lightest row is taken to have been seen once.
    counts = (weights / max(weights.min(), LIGHTEST_COUNT)).clip(1)
    may_be_counts = LIGHTEST_COUNT < weights.min() < 1 and are_whole(counts)
    if not (may_be_counts or has_repeats(keys)):
        return Observations(rows, weights, keys, sets=None)

    cells = np.unique(keys, return_inverse=True)[1]
    _, firsts, sets = np.unique(
        keys + scramble(labels), return_index=True, return_inverse=True
    )
    if preferred is not None:
        preferred_sets, places = np.unique(sets[preferred], return_index=True)
        firsts[preferred_sets] = preferred[places]
    is_listed_once = len(firsts) == len(rows)
    if not is_listed_once:
        counts = np.ones(len(rows))
    is_real = are_real(X, Repeats(cells=cells, sets=sets, labels=labels, counts=counts))

    if not is_listed_once:
        rows = np.flatnonzero(is_real | (firsts[sets] == rows))
        weights = np.where(is_real, weights, np.bincount(sets, weights)[sets])[rows]
    elif is_real.any() and counts.max() > 1:
        rows, weights = _written_out(counts, weights, is_real)
    keys = np.where(is_real[rows], scramble(indices(len(rows))), keys[rows])
    recurring = _recurring_share(copied=max(1 - len(rows) / len(labels), 0))
    return Observations(
        rows=rows, weights=relative(weights), keys=keys, sets=sets, recurring=recurring
    )


def _recurring_share(copied: float) -> float:
    """Return the share of new rows expected to duplicate a training row.

    `copied` is the share of training rows that are duplicates. Each shows two rows that
    would have met their like among the others. A few duplicates are likely to go on
    arriving, while many come from resampling or a join.
    """
    return 2 * copied * max(1 - copied / MOST_NATURAL, 0)


def _written_out(
    counts: Floats, weights: Floats, is_real: NDArray[np.bool_]
) -> tuple[Indices, Floats]:
    """Expand each row that `is_real` marks into as many rows as its count says.

    Return the rows' positions, repeated and shuffled, and a weight for each. A row's
    weight is divided equally among its repeats.
    """
    counts = counts * min(1, MOST_REPEATS / counts.sum())
    n_repeats = np.where(is_real, np.rint(counts).clip(1), 1).astype(np.intp)
    rows = np.random.default_rng(0).permutation(indices(len(counts)).repeat(n_repeats))
    return rows, (weights / n_repeats)[rows]
