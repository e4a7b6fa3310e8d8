"""Tell copies of a row, which add weight but no evidence, from real repeats.

Rows with equal X form a cell. It is taken for one observation and its copies, unless
chance or its labels say that its rows were observed one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import indices, take_rows
from samme._data.hashing import as_matrix, has_repeats, hash_rows, scramble
from samme._data.inference import MANY
from samme._data.sampling import at_most
from samme._threads import Threads
from samme._types import Floats, Indices, Keys, Labels, Matrix, Table

# A cell's rows are real repeats if its size times their odds of being so reaches this.
ENOUGH_EVIDENCE = 64
CROWDED = 10  # rows in the median cell: more than a join or resampling usually makes
LIGHTEST = 1e-6  # of the heaviest weight: one below it is no count
MOST_REPEATS = 20_000  # that frequencies are spread over


class Observations(NamedTuple):
    """The independent observations in a table. Equal rows of a class form a set."""

    rows: Indices  # a row of the table for each observation
    weights: Floats
    keys: Keys  # as if random; those with one key go into one fold
    sets: Indices | None  # of each row; None if rows are the observations
    recurring: float = 0.0  # the share of new rows expected to copy one of these

    def spread(self, values: Floats, weights: Floats) -> Floats:
        """Share out amounts by observation among the rows, which have these weights."""
        if self.sets is None:
            return values
        totals = np.bincount(self.sets[self.rows], values)
        shares = weights / np.bincount(self.sets, weights)[self.sets]
        return shares * totals[self.sets]

    def originals(self, n_rows: int) -> Indices:
        """For each row, itself, or the row that it was merged into as a copy."""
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
    """Rows of different `groups` are never copies of each other. Copies are merged
    into the first of them that is `preferred`, or else into the first.
    """
    X, weights = as_matrix(X), weights / weights.max()
    keys, rows = hash_rows(X, threads), indices(len(labels))
    keys = keys if groups is None else scramble(keys + groups)
    may_be_counts = LIGHTEST < weights.min() < 1 and _are_whole(_frequencies(weights))
    if not (may_be_counts or has_repeats(keys)):
        return Observations(rows, weights, keys, None)
    cells = np.unique(keys, return_inverse=True)[1]
    _, firsts, sets = np.unique(keys + scramble(labels), True, True)
    if preferred is not None:
        own, places = np.unique(sets[preferred], return_index=True)
        firsts[own] = preferred[places]
    is_listed_once = len(firsts) == len(rows)
    counts = _frequencies(weights) if is_listed_once else np.ones(len(rows))
    real = max(
        _share_by_chance(X, cells, counts),
        _share_by_labels(cells, sets, labels, counts),
    )
    sizes = np.bincount(cells, counts)[cells]
    is_repeat = sizes * real >= ENOUGH_EVIDENCE * (1 - real)
    if not is_listed_once:
        rows = np.flatnonzero(is_repeat | (firsts[sets] == rows))
        merged = np.where(is_repeat, weights, np.bincount(sets, weights)[sets])[rows]
    elif is_repeat.any() and counts.max() > 1:
        counts *= min(1, MOST_REPEATS / counts.sum())
        repeats = np.where(is_repeat, np.rint(counts).clip(1), 1).astype(np.intp)
        rows = np.random.default_rng(0).permutation(rows.repeat(repeats))
        merged = (weights / repeats)[rows]
    else:
        merged = weights
    keys = np.where(is_repeat[rows], scramble(indices(len(rows))), keys[rows])
    # No held-out row repeats a training row, but new rows may. A few copies are likely
    # to go on arriving, while a quarter or more come from resampling or a join. Each
    # copy shows two rows that would have met their like among the others.
    copied = 1 - len(rows) / len(labels)
    recurring = max(2 * copied * (1 - 4 * copied), 0) * (1 - real)
    return Observations(rows, merged / merged.max(), keys, sets, recurring)


def _frequencies(weights: Floats) -> Floats:
    """The weights as numbers of repeats, if the lightest row was seen once."""
    return (weights / max(weights.min(), LIGHTEST)).clip(1)


def _are_whole(values: NDArray) -> bool:
    return np.allclose(values, np.rint(values), rtol=1e-12, atol=0)


def _pairs(kinds: NDArray, counts: NDArray) -> float:
    """The number of ordered pairs of rows that are of one kind."""
    sizes = np.bincount(kinds, counts)
    return float(sizes @ (sizes - 1))


def _share_by_labels(
    cells: Indices, sets: Indices, labels: Labels, counts: Floats
) -> float:
    """Of the pairs of equal rows, the share that differ in class as strangers do."""
    n = counts.sum()
    disagreeing = 1 - _pairs(sets, counts) / max(_pairs(cells, counts), 1)
    by_chance = 1 - _pairs(labels, counts) / (n * (n - 1))
    return min(disagreeing / by_chance, 1) if by_chance > 0 else 0


def _share_by_chance(X: Matrix, cells: Indices, counts: Floats) -> float:
    """Of the pairs of equal rows, the share that independent columns would give."""
    if not _are_whole(counts):
        return 0
    # A sample of this size has some hundreds of such pairs if most rows repeat.
    chosen = at_most(int(20 * len(cells) ** 0.5), len(cells), np.random.default_rng(0))
    sample = sparse.csc_array(take_rows(X, chosen), dtype=np.float32)
    sample.eliminate_zeros()
    n_columns, own = sample.shape[1], counts[chosen]
    columns = indices(n_columns).repeat(np.diff(sample.indptr))
    levels, stored = np.unique(
        (columns << 32) + sample.data.view(np.uint32), return_inverse=True
    )
    has_fractions = np.bincount(columns, np.nan_to_num(sample.data) % 1, n_columns) > 0
    if (np.bincount(levels >> 32, minlength=n_columns)[has_fractions] > MANY).any():
        return 0  # no two measurements agree by chance
    if np.median(np.bincount(cells)) >= CROWDED:  # columns of codes may go together
        return 1
    sizes, n = np.bincount(stored, own[sample.indices]), own.sum()
    n_zeros = n - np.bincount(levels >> 32, sizes, n_columns)
    agreeing = np.bincount(levels >> 32, sizes * (sizes - 1), n_columns)
    agreeing = agreeing + n_zeros * (n_zeros - 1)  # an empty bincount gives integers
    expected = n * (n - 1) * np.prod(agreeing / (n * (n - 1)))
    return min(expected / max(_pairs(cells[chosen], own), 1), 1)
