"""Choose where bins end, among values that are sorted."""

import numpy as np

from libc.math cimport NAN, ceil, isnan
from libc.stdint cimport int64_t


cdef enum:
    BINS_PER_FORCED_END = 8  # so that most bins are left to the quantiles
    N_OUTERMOST = 3  # values at each end that may be sentinels, such as 997 to 999
    FEWEST_REPEATS = 5  # rows of one value, which measurements seldom give by chance


cdef inline int64_t rows_of(const int64_t* rows_up_to, Py_ssize_t i) noexcept nogil:
    return rows_up_to[i] - (rows_up_to[i - 1] if i else 0)


cdef inline bint is_sentinel(
    const int64_t* rows_up_to, Py_ssize_t n, Py_ssize_t i
) noexcept nogil:
    """Tell whether value i of n looks like a code, such as -999 for "not asked"."""
    cdef bint is_outermost = i < N_OUTERMOST or i >= n - N_OUTERMOST
    return is_outermost and rows_of(rows_up_to, i) >= FEWEST_REPEATS


cdef Py_ssize_t forced_ends(
    const float* values,
    const int64_t* rows_up_to,
    Py_ssize_t n,
    Py_ssize_t most,
    Py_ssize_t* ends,
) noexcept nogil:
    """List at most `most` values that end a bin however small, and return how many.

    Zero, a sentinel or the other sign often means something else than the amounts
    beside it, so it shares no bin with them.
    """
    cdef Py_ssize_t i, n_ends = 0
    for i in range(n - 1):
        if n_ends < most and (
            values[i] <= 0 <= values[i + 1]
            or is_sentinel(rows_up_to, n, i)
            or is_sentinel(rows_up_to, n, i + 1)
        ):
            ends[n_ends] = i
            n_ends += 1
    return n_ends


cdef Py_ssize_t quantile_ends(
    const int64_t* rows_up_to, Py_ssize_t n, Py_ssize_t max_bins, Py_ssize_t* ends
) noexcept nogil:
    """List the values that end bins of about equal size, and return their number."""
    cdef Py_ssize_t i, n_ends = 0, n_common = 0, quantile = 1
    cdef double total = rows_up_to[n - 1], usual = total / max_bins
    cdef double size, largest = 0, others = 0, fair = 0, passed = 0
    for i in range(n):
        size = rows_of(rows_up_to, i)
        largest = max(largest, size)
        n_common += size > usual
        others += size * (size <= usual)
    # A very common value, such as 0, would otherwise use up the quantiles it spans.
    if largest > 2 * usual:
        fair = ceil(others / (max_bins - n_common))
        total = others + fair * n_common
    for i in range(n - 1):
        size = rows_of(rows_up_to, i)
        passed += fair if fair and size > usual else size
        if passed * max_bins >= quantile * total:
            ends[n_ends] = i
            n_ends += 1
            while passed * max_bins >= quantile * total:
                quantile += 1
    ends[n_ends] = n - 1
    return n_ends + 1


cdef Py_ssize_t choose_ends(
    const float* values,
    const int64_t* rows_up_to,
    Py_ssize_t n,
    Py_ssize_t max_bins,
    Py_ssize_t* ends,
) noexcept nogil:
    """List the last of each bin's values, and return the number of bins.

    There are n distinct `values`, and `rows_up_to` is their running count of rows.
    `ends` has room for twice `max_bins`.
    """
    cdef Py_ssize_t i, n_ends = 0
    if n <= max_bins:
        for i in range(n):
            ends[i] = i
        return n
    cdef Py_ssize_t* forced = ends + max_bins
    cdef Py_ssize_t n_forced = forced_ends(
        values, rows_up_to, n, max_bins // BINS_PER_FORCED_END, forced
    )
    # The two sorted lists are merged in place, so the quantiles leave room in front.
    cdef Py_ssize_t* quantiles = ends + n_forced
    cdef Py_ssize_t end, next_forced = 0
    for i in range(quantile_ends(rows_up_to, n, max_bins - n_forced, quantiles)):
        end = quantiles[i]
        while next_forced < n_forced and forced[next_forced] <= end:
            if forced[next_forced] < end:
                ends[n_ends] = forced[next_forced]
                n_ends += 1
            next_forced += 1
        ends[n_ends] = end
        n_ends += 1
    return n_ends


def bin_ends(
    const float[::1] values, const int64_t[::1] rows_up_to, Py_ssize_t max_bins
):
    """Return the position of each bin's last value among a column's distinct ones."""
    cdef Py_ssize_t[::1] ends = np.empty(2 * max_bins, np.intp)
    n_bins = choose_ends(&values[0], &rows_up_to[0], len(values), max_bins, &ends[0])
    return ends.base[:n_bins]


def sorted_bins(const float[:, ::1] columns, Py_ssize_t max_bins):
    """Each column's number of bins, with NaN's first, and their lows and highs."""
    cdef Py_ssize_t n_columns = columns.shape[0], n_rows = columns.shape[1]
    cdef Py_ssize_t j, i, n, n_values, first, place = 0
    cdef int64_t[::1] sizes = np.empty(n_columns, np.int64)
    cdef int64_t[::1] rows_up_to = np.empty(n_rows, np.int64)
    cdef float[::1] distinct = np.empty(n_rows, np.float32)
    cdef Py_ssize_t[::1] ends = np.empty(2 * max_bins, np.intp)
    cdef float[:, ::1] edges = np.empty((2, n_columns * (max_bins + 1)), np.float32)
    cdef const float* values
    with nogil:
        for j in range(n_columns):
            values, n, n_values, first = &columns[j, 0], n_rows, 0, 0
            while n and isnan(values[n - 1]):
                n -= 1
            for i in range(n):
                distinct[n_values] = values[i]
                rows_up_to[n_values] = i + 1
                n_values += i + 1 == n or values[i] != values[i + 1]
            sizes[j] = 1 + choose_ends(
                &distinct[0], &rows_up_to[0], n_values, max_bins, &ends[0]
            )
            edges[0, place] = edges[1, place] = NAN
            for i in range(1, sizes[j]):
                edges[0, place + i] = values[first]
                first = rows_up_to[ends[i - 1]]
                edges[1, place + i] = values[first - 1]
            place += sizes[j]
    return sizes.base, *edges.base[:, :place].copy()
