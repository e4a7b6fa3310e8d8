"""Choose where bins end, among values that are sorted."""

import numpy as np

from libc.math cimport NAN, ceil, isnan
from libc.stdint cimport int64_t


cdef Py_ssize_t choose_ends(
    const int64_t* rows_up_to, Py_ssize_t n, Py_ssize_t max_bins, Py_ssize_t* ends
) noexcept nogil:
    """List the last of each bin's values, from the running count of n distinct ones."""
    cdef Py_ssize_t i, n_ends = 0, n_common = 0, quantile = 1
    if n <= max_bins:
        for i in range(n):
            ends[i] = i
        return n
    cdef double total = rows_up_to[n - 1], usual = total / max_bins
    cdef double size, largest = 0, others = 0, fair = 0, passed = 0
    for i in range(n):
        size = rows_up_to[i] - (rows_up_to[i - 1] if i else 0)
        largest = max(largest, size)
        n_common += size > usual
        others += size * (size <= usual)
    # A very common value, such as 0, would otherwise use up the quantiles it spans.
    if largest > 2 * usual:
        fair = ceil(others / (max_bins - n_common))
        total = others + fair * n_common
    for i in range(n - 1):
        size = rows_up_to[i] - (rows_up_to[i - 1] if i else 0)
        passed += fair if fair and size > usual else size
        if passed * max_bins >= quantile * total:
            ends[n_ends] = i
            n_ends += 1
            while passed * max_bins >= quantile * total:
                quantile += 1
    ends[n_ends] = n - 1
    return n_ends + 1


def bin_ends(const int64_t[::1] rows_up_to, Py_ssize_t max_bins):
    cdef Py_ssize_t[::1] ends = np.empty(max_bins, np.intp)
    return ends.base[: choose_ends(&rows_up_to[0], len(rows_up_to), max_bins, &ends[0])]


def sorted_bins(const float[:, ::1] columns, Py_ssize_t max_bins):
    """Each column's number of bins, with NaN's first, and their lows and highs."""
    cdef Py_ssize_t n_columns = columns.shape[0], n_rows = columns.shape[1]
    cdef Py_ssize_t j, i, n, n_values, first, place = 0
    cdef int64_t[::1] sizes = np.empty(n_columns, np.int64)
    cdef int64_t[::1] rows_up_to = np.empty(n_rows, np.int64)
    cdef Py_ssize_t[::1] ends = np.empty(max_bins, np.intp)
    cdef float[:, ::1] edges = np.empty((2, n_columns * (max_bins + 1)), np.float32)
    cdef const float* values
    with nogil:
        for j in range(n_columns):
            values, n, n_values, first = &columns[j, 0], n_rows, 0, 0
            while n and isnan(values[n - 1]):
                n -= 1
            for i in range(n):
                rows_up_to[n_values] = i + 1
                n_values += i + 1 == n or values[i] != values[i + 1]
            sizes[j] = 1 + choose_ends(&rows_up_to[0], n_values, max_bins, &ends[0])
            edges[0, place] = edges[1, place] = NAN
            for i in range(1, sizes[j]):
                edges[0, place + i] = values[first]
                first = rows_up_to[ends[i - 1]]
                edges[1, place + i] = values[first - 1]
            place += sizes[j]
    return sizes.base, *edges.base[:, :place].copy()
