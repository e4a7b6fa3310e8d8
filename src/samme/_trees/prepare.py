"""Turn a training set into a grower. This is the work done once per fit."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads
from samme._trees.binning import MAX_BINS, Bins, bin_ends, column_bins
from samme._trees.codes import write_codes
from samme._trees.dense import DenseSplitter
from samme._trees.grower import Grower
from samme._trees.sparse import ENTRY_DTYPE, SparseSplitter

# Rows, columns and a tree's nodes (under two per row) are numbered in 32 bits.
MAX_ROWS = MAX_COLUMNS = 1_000_000_000

# Columns whose codes lie together: a small node then touches few cache lines, and a
# large one reads little that it does not need.
TILE = 16
CACHE_LINE = 64  # a row of no more codes than this stays whole


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_rows:,} rows and {n_columns:,} columns, but trees take at most "
            f"{MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Use a part of the data."
        )


def prepare(
    X: NDArray | sparse.csr_array,
    labels: NDArray[np.int32],
    n_classes: int,
    counts: NDArray | None,
    max_bins: int | None,
    threads: Threads,
) -> Grower:
    """Each row stands for `counts` rows. Without `max_bins`, splits are exact."""
    # A stable sort of 16-bit integers is a radix sort.
    narrow = labels.astype(np.min_scalar_type(n_classes))
    order = np.argsort(narrow, kind="stable").astype(np.int32)
    labels = labels[order]
    row_counts = np.ones(len(order), np.float32)
    if counts is not None:
        row_counts[:] = counts[order]
    splitters: list[DenseSplitter] | list[SparseSplitter]
    if isinstance(X, np.ndarray):
        splitters = _dense_splitters(X, order, counts, max_bins, threads)
    else:
        bins, entries, zero_codes = _sparse_entries(X[order], row_counts, max_bins)
        shared = SparseSplitter.shared_space(len(entries), labels)
        splitters = [
            SparseSplitter(bins, entries, zero_codes, shared, n_classes)
            for _ in range(threads.count)
        ]
    return Grower(splitters, order, labels, row_counts, n_classes, threads)


def _dense_splitters(
    X: NDArray,
    order: NDArray[np.int32],
    counts: NDArray | None,
    max_bins: int | None,
    threads: Threads,
) -> list[DenseSplitter]:
    n_rows, n_features = X.shape
    lows, highs = zip(
        *threads.map(
            lambda j: column_bins(X[:, j], counts, max_bins or MAX_BINS),
            range(n_features),
        ),
        strict=True,
    )
    starts = np.cumsum([0, *map(len, lows)], dtype=np.int64)
    bins = Bins(starts, np.concatenate(lows), np.concatenate(highs))
    is_coarse = np.logical_or.reduceat(bins.lows < bins.highs, starts[:-1])
    is_coarse &= max_bins is None

    width = n_features if n_features <= CACHE_LINE else TILE
    codes = np.empty((-(-n_features // width), n_rows, width), np.uint8)
    threads.map_ranges(
        lambda start, stop: write_codes(X, order, bins, codes, start, stop),
        n_rows,
        step=1 + 200_000 // n_features,
    )
    tile, place = np.divmod(np.arange(n_features, dtype=np.int64), width)
    offsets = tile * n_rows * width + place
    return [
        DenseSplitter(X, order, bins, codes, offsets, is_coarse.view(np.uint8))
        for _ in range(threads.count)
    ]


def _sparse_entries(
    X: sparse.csr_array, counts: NDArray[np.float32], max_bins: int | None
) -> tuple[Bins, NDArray, NDArray[np.uint32]]:
    """The bins, the entries outside the bin of 0 in order, and the codes of 0."""
    n_rows, n_features = X.shape
    X.eliminate_zeros()
    stored = X.tocoo()
    columns = np.arange(n_features, dtype=np.int32)
    zero_counts = counts.sum(dtype=float) - np.bincount(
        stored.col, counts[stored.row], n_features
    )
    has_zeros = np.bincount(stored.col, minlength=n_features) < n_rows

    # Each column gains a NaN, and a 0 for all its zeros; row -1 marks the additions.
    features = np.concatenate([stored.col, columns, columns[has_zeros]])
    values: NDArray = np.zeros(len(features), np.float32)
    values[: stored.nnz] = stored.data
    values[stored.nnz : stored.nnz + n_features] = np.nan
    rows: NDArray = np.full(len(features), -1, np.int32)
    rows[: stored.nnz] = stored.row
    keys = _sort_keys(features, values)
    order = keys.argsort()
    features, keys = features[order], keys[order]
    values, rows = values[order], rows[order]
    is_zero = values == 0

    ends_bin = np.append(keys[1:] != keys[:-1], True)
    if max_bins is not None:
        sizes = np.where(is_zero, zero_counts[features], counts[rows])
        _merge_bins(ends_bin, features, values, sizes, max_bins)
    lasts = np.flatnonzero(ends_bin)
    starts = np.searchsorted(features[lasts], np.arange(n_features + 1))
    bins = Bins(
        starts.astype(np.int64), values[np.append(0, lasts[:-1] + 1)], values[lasts]
    )
    codes = np.cumsum(ends_bin) - ends_bin - starts[features]
    zero_codes = np.full(n_features, np.iinfo(np.uint32).max, np.uint32)
    zero_codes[features[is_zero]] = codes[is_zero]

    kept = (rows >= 0) & (codes != zero_codes[features])
    entries = np.empty(kept.sum(), ENTRY_DTYPE)
    entries["feature"], entries["code"] = features[kept], codes[kept]
    entries["row"] = rows[kept]
    return bins, entries, zero_codes


def _sort_keys(features: NDArray, values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Integers that sort by feature and then by value, with NaN first."""
    magnitudes = np.abs(values).view(np.int32)
    ranks = np.where(values < 0, -magnitudes, magnitudes)
    ranks[np.isnan(values)] = np.iinfo(np.int32).min
    return (features.astype(np.int64) << 32) + ranks


def _merge_bins(
    ends_bin: NDArray[np.bool_],
    features: NDArray,
    values: NDArray[np.float32],
    sizes: NDArray,
    max_bins: int,
) -> None:
    """Clear marks in `ends_bin` until no feature has more than `max_bins` bins."""
    n_values = np.bincount(features[ends_bin]) - 1
    bounds = np.searchsorted(features, np.arange(len(n_values) + 1))
    for feature in np.flatnonzero(n_values > max_bins):
        start, stop = bounds[feature : feature + 2]
        start += np.isnan(values[start:stop]).sum()
        marks = ends_bin[start:stop]
        lasts = np.flatnonzero(marks)
        marks[:] = False
        marks[lasts[bin_ends(sizes[start:stop].cumsum()[lasts], max_bins)]] = True
