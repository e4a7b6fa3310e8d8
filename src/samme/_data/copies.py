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

LIGHTEST_COUNT = 1e-6  # of the heaviest weight: one below it is no count
MOST_REPEATS = 20_000  # rows that counts are written out as
MOST_NATURAL = 0.25  # the share of copies past which none are expected among new rows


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
    """Find the independent observations among the rows.

    Rows of different `groups` are never copies of each other. Copies are merged into
    the first of them that is `preferred`, or else into the first. If no row is listed
    twice, the weights may be counts, and real repeats are then written out.
    """
    X, weights = as_matrix(X), relative(weights)
    keys, rows = hash_rows(X, threads), indices(len(labels))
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
    is_real = are_real(X, Repeats(cells, sets, labels, counts))

    if not is_listed_once:
        rows = np.flatnonzero(is_real | (firsts[sets] == rows))
        weights = np.where(is_real, weights, np.bincount(sets, weights)[sets])[rows]
    elif is_real.any() and counts.max() > 1:
        rows, weights = _written_out(counts, weights, is_real)
    keys = np.where(is_real[rows], scramble(indices(len(rows))), keys[rows])
    recurring = _recurring_share(copied=max(1 - len(rows) / len(labels), 0))
    return Observations(rows, relative(weights), keys, sets, recurring)


def _recurring_share(copied: float) -> float:
    """Return the share of new rows that will copy old ones, from that of the copies.

    Each copy shows two rows that would have met their like among the others. A few
    copies are likely to go on arriving, while many come from resampling or a join.
    """
    return 2 * copied * max(1 - copied / MOST_NATURAL, 0)


def _written_out(
    counts: Floats, weights: Floats, is_real: NDArray[np.bool_]
) -> tuple[Indices, Floats]:
    """Return the rows in random order, each real repeat on its own, with weights."""
    counts = counts * min(1, MOST_REPEATS / counts.sum())
    n_repeats = np.where(is_real, np.rint(counts).clip(1), 1).astype(np.intp)
    rows = np.random.default_rng(0).permutation(indices(len(counts)).repeat(n_repeats))
    return rows, (weights / n_repeats)[rows]
