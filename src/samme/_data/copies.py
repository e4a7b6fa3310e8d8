"""Tell copies of a row, which add weight but no evidence, from chance repeats.

Equal rows are copies where so many columns could hardly agree by chance. In a table of
a few discrete columns they are separate observations. Weights are never evidence,
except in such a table that lists each row once, with its frequency.
"""

from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import indices, take_rows
from samme._data.hashing import hash_rows, scramble
from samme._threads import Threads

SAMPLED_ROWS = 500  # that the chance of equal rows is estimated from
MANY_REPEATS = 10  # of the median row: more than a join or resampling usually makes
MOST_REPEATS = 100_000  # that frequencies are spread over


class Observations(NamedTuple):
    """The independent observations in a table. Equal rows of a class form a group."""

    rows: NDArray[np.intp]  # a row of the table for each observation
    weights: NDArray
    keys: NDArray[np.uint64]  # as if random; those with one key go into one fold
    groups: NDArray[np.intp] | None  # of each row; None if rows are the observations

    def spread(self, values: NDArray, weights: NDArray) -> NDArray:
        """Share out amounts by observation among the rows, which have these weights."""
        if self.groups is None:
            return values
        totals = np.bincount(self.groups[self.rows], values)
        shares = weights / np.bincount(self.groups, weights)[self.groups]
        return shares * totals[self.groups]

    def gather(self, values: NDArray, chosen: NDArray[np.intp]) -> NDArray:
        """The part of amounts by row that falls to each of these observations."""
        if self.groups is None:
            return values[chosen]
        own = self.groups[self.rows]
        return (np.bincount(self.groups, values) / np.bincount(own))[own[chosen]]


def observations(
    X: Any, labels: NDArray, weights: NDArray, threads: Threads | None
) -> Observations:
    X = _as_matrix(X)
    keys, weights = hash_rows(X, threads), weights / weights.max()
    n = len(keys)
    if np.diff(np.sort(keys)).all():
        firsts = groups = indices(n)
    else:
        _, firsts, groups = np.unique(keys + scramble(labels), True, True)
        order = firsts.argsort()  # back to that of the table
        firsts, groups = firsts[order], order.argsort()[groups]
    counts = np.bincount(groups) if len(firsts) < n else _frequencies(weights, keys)
    is_crowded = len(firsts) < n and bool(np.median(counts) >= MANY_REPEATS)
    if counts.max() > 1 and _repeats_by_chance(X, firsts, keys[firsts], is_crowded):
        counts = _without_common_factor(counts, labels[firsts])
        scale = min(1, max(n, MOST_REPEATS) / counts.sum())
        counts = np.ceil(counts * scale).astype(np.intp)
    elif len(firsts) < n:
        counts = np.ones(len(firsts), np.intp)
    else:
        return Observations(firsts, weights, keys, None)
    rows, shares = firsts.repeat(counts), np.bincount(groups, weights) / counts
    turns = indices(len(rows)) - (counts.cumsum() - counts).repeat(counts)
    keys = keys[rows]
    if counts.max() > 1:
        keys = scramble(keys + scramble(turns) + labels[rows].astype(np.uint64))
    return Observations(rows, (shares / shares.max()).repeat(counts), keys, groups)


def _frequencies(weights: NDArray, keys: NDArray) -> NDArray[np.intp]:
    """The least whole numbers in proportion to the weights, or else ones."""
    if 1e-9 < weights.min() < 1:
        ratios = weights / weights.min()
        factors = np.arange(1, 1001)
        for factor in factors[_is_whole(np.outer(factors, ratios[:100]))][:3]:
            counts = np.rint(factor * ratios).astype(np.intp)
            if _is_whole(factor * ratios) and _may_be_counts(counts, keys):
                return counts
    return np.ones(len(weights), np.intp)


def _may_be_counts(counts: NDArray, keys: NDArray) -> bool:
    """Among noisy labels, true counts are often 1 if they are often 0."""
    n_classes = np.unique(keys, return_counts=True)[1]  # of each distinct row
    n_pure, n_ones = (int((sizes == 1).sum()) for sizes in (n_classes, counts))
    is_noisy = n_pure < 0.95 * len(n_classes)
    return not is_noisy or n_pure <= 10 * (1 + n_ones)


def _is_whole(values: NDArray) -> Any:
    return (abs(values - np.rint(values)) < 1e-12 * values).all(axis=-1)


def _without_common_factor(counts: NDArray, labels: NDArray) -> NDArray:
    """If many rows of a class each come a multiple of 3 times, it was copied."""
    factors = np.zeros(labels.max() + 1, counts.dtype)
    np.gcd.at(factors, labels, counts)
    return counts // np.where(np.bincount(labels) >= 8, factors, 1)[labels]


def _repeats_by_chance(
    X: Any, firsts: NDArray, keys: NDArray, is_crowded: bool
) -> bool:
    n = len(firsts)
    chosen = np.sort(firsts[keys.argsort(kind="stable")[:SAMPLED_ROWS]])
    sample = sparse.csc_array(take_rows(X, chosen), dtype=np.float32)
    sample.eliminate_zeros()
    if is_crowded and not (sample.data % 1).any():  # codes, which may go together
        return True
    n_stored = np.diff(sample.indptr)
    columns = indices(len(n_stored)).repeat(n_stored)
    cells, sizes = np.unique(
        (columns << 32) + sample.data.view(np.uint32), return_counts=True
    )
    n_zeros = (len(chosen) - n_stored).astype(float)
    pairs = n_zeros * (n_zeros - 1) + np.bincount(
        cells >> 32, sizes * (sizes - 1), len(n_zeros)
    )
    # The chance that two rows agree in a column, and then in all, if independent.
    agreement = 1 / n + (1 - 1 / n) * pairs / max(len(chosen) * (len(chosen) - 1), 1)
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(keys)))  # np.unique is far slower
    # Copies would agree on their class, but no two measurements agree by chance.
    if n_distinct < 0.95 * n and np.count_nonzero(agreement < 0.01) < 2:
        return True
    return bool(np.log(n) + np.log(agreement).sum() > np.log(0.5))


def _as_matrix(X: Any) -> Any:
    """Numbers that are equal where the values are, for whatever a base may take."""
    if sparse.issparse(X):
        return X
    if isinstance(X, list | tuple):
        is_flat = (
            isinstance(X[0], list | tuple | np.ndarray) and len({*map(len, X)}) == 1
        )
        X = np.array(X if is_flat else np.fromiter(X, object), object)
    cells = np.asarray(X).reshape(len(X), -1)
    try:
        return cells if cells.dtype.kind == "f" else cells.astype(float)
    except (TypeError, ValueError):
        digests = (
            blake2b(ascii(v).encode(), digest_size=3).digest() for v in cells.flat
        )
        return np.fromiter(map(int.from_bytes, digests), float).reshape(cells.shape)
