"""A table as one byte for each value."""

import numpy as np
from numpy.typing import NDArray

from samme._layout import as_dense
from samme._threads import Threads
from samme._trees.data.binning import MAX_BINS, Bins
from samme._trees.data.codes import write_codes
from samme._trees.data.edges import sorted_bins
from samme._types import Matrix

# Columns whose codes lie together: a small node then touches few cache lines, and a
# large one reads little that it does not need.
TILE = 16
NARROW_TILE = 8  # for exact splits, which also make passes over single columns
CACHE_LINE = 64  # a row of no more codes than this stays whole
PER_TASK = 200_000  # values, for a thread to take at a time


def bin_dense(
    X: Matrix,
    order: NDArray[np.int32],
    max_bins: int | None,
    threads: Threads,
) -> tuple[Bins, NDArray[np.uint8], NDArray[np.int64], NDArray[np.uint8]]:
    """The bins, the codes, each column's offset in them, and whether it is coarse."""
    bins = dense_bins(X, max_bins or MAX_BINS, threads)
    is_coarse = np.logical_or.reduceat(bins.lows < bins.highs, bins.starts[:-1])
    is_coarse &= max_bins is None
    width = min(NARROW_TILE, X.shape[1]) if is_coarse.any() else None
    return bins, *dense_codes(X, order, bins, threads, width), is_coarse.view(np.uint8)


def dense_bins(X: Matrix, max_bins: int, threads: Threads) -> Bins:
    step = 1 + PER_TASK // max(X.shape[0], max_bins)
    X = X if isinstance(X, np.ndarray) else X.tocsc()

    def of_columns(first: int) -> tuple[NDArray, ...]:
        columns = np.array(
            as_dense(X[:, first : first + step]).T, np.float32, order="C"
        )
        columns.sort()
        return sorted_bins(columns, max_bins)

    parts = threads.map(of_columns, range(0, X.shape[1], step))
    sizes, lows, highs = map(np.concatenate, zip(*parts, strict=True))
    return Bins(np.append(0, sizes.cumsum()), lows, highs)


def dense_codes(
    X: Matrix,
    order: NDArray[np.int32],
    bins: Bins,
    threads: Threads,
    width: int | None = None,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    n_rows, n_features = X.shape
    width = width or (n_features if n_features <= CACHE_LINE else TILE)
    codes = np.empty((-(-n_features // width), n_rows, width), np.uint8)

    def write(start: int, stop: int) -> None:
        rows, own = X, order[start:stop]
        if not isinstance(rows, np.ndarray):  # never all at once
            rows, own = rows[own].toarray(), np.arange(len(own), dtype=np.int32)
        write_codes(rows, own, bins, codes, start)

    threads.map_ranges(write, n_rows, step=1 + PER_TASK // n_features)
    tile, place = np.divmod(np.arange(n_features, dtype=np.int64), width)
    return codes, tile * n_rows * width + place
