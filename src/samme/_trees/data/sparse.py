"""A sparse table as lists of binned entries, by column and by row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._trees.data.binning import Bins
from samme._trees.data.edges import bin_ends

ENTRY_DTYPE = np.dtype([("index", "i4"), ("code", "u4")])


class Entries(NamedTuple):
    """The bin codes that a sparse table stores, listed by column or by row.

    Those of column or row i are entries[starts[i]:starts[i + 1]].
    """

    starts: NDArray[np.int64]
    entries: NDArray  # with one to spare, so that there is a first

    @classmethod
    def of(cls, codes: sparse.csr_array | sparse.csc_array) -> "Entries":
        """List the entries of a sparse matrix of codes: CSR by row, CSC by column."""
        entries = np.zeros(codes.nnz + 1, ENTRY_DTYPE)
        entries["index"][:-1] = codes.indices
        entries["code"][:-1] = codes.data
        return cls(codes.indptr.astype(np.int64), entries)


class BinnedSparse(NamedTuple):
    """A sparse table as the bin codes of its values outside the bin that holds 0."""

    bins: Bins
    by_column: Entries  # in order of code within a column
    by_row: Entries
    zero_codes: NDArray[np.uint32]  # of 0 in each column; the largest uint32 if none


def bin_sparse(X: sparse.csr_array, max_bins: int | None) -> BinnedSparse:
    """Find the bins of a sparse table's columns, and return them with its codes.

    With `max_bins=None`, each distinct value has a bin. X loses its stored zeros.
    """
    n_rows, n_features = X.shape
    X.eliminate_zeros()
    stored = X.tocoo()
    columns = np.arange(n_features, dtype=np.int32)
    zero_counts = n_rows - np.bincount(stored.col, minlength=n_features)
    has_zeros = zero_counts > 0

    # Each column gains a NaN, and a 0 for all its zeros; row -1 marks the additions.
    features = np.concatenate([stored.col, columns, columns[has_zeros]])
    values: NDArray = np.zeros(len(features), np.float32)
    values[: stored.nnz] = stored.data
    values[stored.nnz : stored.nnz + n_features] = np.nan
    rows: NDArray = np.full(len(features), -1, np.int32)
    rows[: stored.nnz] = stored.row
    keys = _sort_keys(features, values)
    order = keys.argsort()
    features = features[order]
    keys = keys[order]
    values = values[order]
    rows = rows[order]
    is_zero = values == 0

    # Each distinct value of a column ends a bin, unless that makes too many.
    ends_bin = np.append(keys[1:] != keys[:-1], True)
    if max_bins is not None:
        row_counts = np.where(is_zero, zero_counts[features], 1)
        _merge_bins(ends_bin, features, values, row_counts, max_bins)
    lasts = np.flatnonzero(ends_bin)
    starts = np.searchsorted(features[lasts], np.arange(n_features + 1))
    firsts = np.append(0, lasts[:-1] + 1)
    bins = Bins(starts.astype(np.int64), values[firsts], values[lasts])
    codes = np.cumsum(ends_bin) - ends_bin - starts[features]
    zero_codes = np.full(n_features, np.iinfo(np.uint32).max, np.uint32)
    zero_codes[features[is_zero]] = codes[is_zero]

    kept = (rows >= 0) & (codes != zero_codes[features])
    column_starts = features[kept].searchsorted(np.arange(n_features + 1))
    coded = sparse.csc_array((codes[kept], rows[kept], column_starts), X.shape)
    return BinnedSparse(
        bins=bins,
        by_column=Entries.of(coded),
        by_row=Entries.of(coded.tocsr()),
        zero_codes=zero_codes,
    )


def _sort_keys(features: NDArray, values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return integers that sort entries by feature, then by value with NaN first."""
    # The bits of a float that is not negative sort as the float does.
    magnitudes = np.abs(values).view(np.int32)
    ranks = np.where(values < 0, -magnitudes, magnitudes)
    ranks[np.isnan(values)] = np.iinfo(np.int32).min
    return (features.astype(np.int64) << 32) + ranks


def _merge_bins(
    ends_bin: NDArray[np.bool_],
    features: NDArray,
    values: NDArray[np.float32],
    row_counts: NDArray,
    max_bins: int,
) -> None:
    """Merge neighbouring bins, in place, until no feature has more than `max_bins`.

    The arrays describe entries that are sorted by feature and value. `ends_bin` marks
    the last entry of each bin, and is what changes. `row_counts` has the number of rows
    that each entry stands for.
    """
    n_values = np.bincount(features[ends_bin]) - 1  # without NaN
    bounds = np.searchsorted(features, np.arange(len(n_values) + 1))
    for feature in np.flatnonzero(n_values > max_bins):
        start, stop = bounds[feature : feature + 2]
        start += np.isnan(values[start:stop]).sum()
        marks = ends_bin[start:stop]
        lasts = np.flatnonzero(marks)
        marks[:] = False
        rows_up_to = row_counts[start:stop].cumsum(dtype=np.int64)[lasts]
        ends = bin_ends(values[start:stop][lasts], rows_up_to, max_bins)
        marks[lasts[ends]] = True
