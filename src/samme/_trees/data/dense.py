"""A table as one byte for each value."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._layout import as_dense
from samme._threads import Threads
from samme._trees.data.binning import MAX_BINS, Bins
from samme._trees.data.codes import TILE, write_codes
from samme._trees.data.edges import sorted_bins
from samme._types import Matrix

NARROW_TILE = 8  # for exact splits, which also make passes over single columns
CACHE_LINE = 64  # a row of no more codes than this stays whole
# Values for a thread to take at a time: enough to repay handing them over, and few
# enough to copy.
VALUES_PER_TASK = 200_000


class BinnedDense(NamedTuple):
    """A dense table with each value replaced by the one-byte code of its bin."""

    bins: Bins
    codes: NDArray[np.uint8]  # by tile of columns, row, and column within the tile
    offsets: NDArray[np.int64]  # of each column's first code, in the flattened codes
    # 1 for a column whose splits must be exact, though a bin holds several values.
    is_coarse: NDArray[np.uint8]


def bin_dense(
    X: Matrix,
    order: NDArray[np.int32],
    max_bins: int | None,
    threads: Threads,
) -> BinnedDense:
    """Find the bins of X's columns, and return them with the codes of `X[order]`.

    `max_bins=None` asks for exact splits. The bins then only narrow down the search.
    """
    bins = dense_bins(X, max_bins or MAX_BINS, threads)
    if max_bins is None:
        is_coarse = np.logical_or.reduceat(bins.lows < bins.highs, bins.starts[:-1])
    else:
        is_coarse = np.zeros(X.shape[1], bool)
    width = min(NARROW_TILE, X.shape[1]) if is_coarse.any() else None
    codes, offsets = dense_codes(X, order, bins, threads, width)
    return BinnedDense(bins, codes, offsets, is_coarse.view(np.uint8))


def dense_bins(X: Matrix, max_bins: int, threads: Threads) -> Bins:
    """Return at most `max_bins` bins for each column of X, besides that for NaN."""
    columns_per_task = 1 + VALUES_PER_TASK // max(X.shape[0], max_bins)
    X = X if isinstance(X, np.ndarray) else X.tocsc()

    def bin_columns(first: int) -> tuple[NDArray, ...]:
        """Bin one task's columns, from column `first` on.

        Return each column's number of bins, and all bins' lowest and highest values.
        """
        block = as_dense(X[:, first : first + columns_per_task])
        columns = np.array(block.T, np.float32, order="C")
        columns.sort()
        return sorted_bins(columns, max_bins)

    parts = threads.map(bin_columns, range(0, X.shape[1], columns_per_task))
    n_bins, lows, highs = map(np.concatenate, zip(*parts, strict=True))
    return Bins(np.append(0, n_bins.cumsum()), lows, highs)


def dense_codes(
    X: Matrix,
    order: NDArray[np.int32],
    bins: Bins,
    threads: Threads,
    width: int | None = None,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Replace each value of `X[order]` by the code of its bin.

    The columns are stored in tiles of `width`. Return the codes, by tile, row and
    column within the tile, and the offset of each column's first code among them all.
    """
    n_rows, n_features = X.shape
    if width is None:
        width = n_features if n_features <= CACHE_LINE else TILE
    n_tiles = (n_features + width - 1) // width
    # A tile can be read from any code on, and spare columns are the same in each row.
    padded = np.zeros(n_tiles * n_rows * width + TILE, np.uint8)
    codes = padded[:-TILE].reshape(n_tiles, n_rows, width)

    def write(start: int, stop: int) -> None:
        """Write the bin codes of the rows `order[start:stop]` into `codes`."""
        rows = order[start:stop]
        if isinstance(X, np.ndarray):
            write_codes(X, rows, bins, codes, start)
        else:  # a sparse table is never made dense all at once
            block = X[rows].toarray()
            write_codes(block, np.arange(len(rows), dtype=np.int32), bins, codes, start)

    threads.map_ranges(write, n_rows, step=1 + VALUES_PER_TASK // n_features)
    tile, within_tile = np.divmod(np.arange(n_features, dtype=np.int64), width)
    return codes, tile * n_rows * width + within_tile
