"""What finding and applying a split have in common for dense and sparse data."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from samme._trees.common cimport (
    MISSING, RIGHT, UNSEEN, key_at_most, scramble, uniform, value_of
)

SPLIT_DTYPE = np.dtype(
    [
        ("cost", "f8"),
        ("drawn", "f8"),
        ("feature", "i4"),
        ("below", "u4"),
        ("above", "u4"),
        ("missing", "i4"),
    ]
)


cdef class Splitter:
    """One thread's view of the prepared data, with scratch space of its own."""

    def __init__(self, bins):
        self.bin_starts, self.bin_lows, self.bin_highs = bins
        self.scan = SortedScan()
        self.candidates = np.empty(len(bins.starts) - 1, SPLIT_DTYPE)

    cdef void begin(self) noexcept nogil:
        self.n_candidates = 0
        self.to_beat = INFINITY

    cdef void offer(self, Search* search, Split* split) noexcept nogil:
        """Keep a feature's best split while it may still win or tie."""
        if split.cost <= self.to_beat and split.cost < INFINITY:
            self.candidates[self.n_candidates] = split[0]
            self.n_candidates += 1
            self.to_beat = min(self.to_beat, split.cost + search.tolerance)

    cdef void draw_cut(
        self,
        Search* search,
        Split* split,
        uint32_t low,
        uint32_t high,
        bint has_missing,
        bint is_coarse,
    ) noexcept nogil:
        """Draw a threshold between a feature's lowest and highest keys in the node.

        Exact trees draw evenly over the values, and binned ones over the bins.
        """
        cdef uint64_t seed = search.node.seed ^ 0x5555555555555555ULL
        cdef uint64_t bits = scramble(seed, split.feature)
        cdef const float* highs = &self.bin_highs[self.bin_starts[split.feature]]
        cdef const float* lows = &self.bin_lows[self.bin_starts[split.feature]]
        cdef double lowest, highest
        cdef uint32_t half, n = high - low
        split.missing = bits & 1 if has_missing else UNSEEN
        split.below, split.above = low, high
        if low >= high:  # at most NaN can be parted from the rest
            split.below, split.drawn, split.missing = max(high, 1), INFINITY, RIGHT
        elif not search.limits.exact:
            split.below += <uint32_t> (uniform(bits) * n)
            split.drawn = (<double> highs[split.below] + lows[split.below + 1]) / 2
        else:
            lowest = value_of(low) if is_coarse else highs[low]
            highest = value_of(high) if is_coarse else highs[high]
            split.drawn = lowest + uniform(bits) * (highest - lowest)
            if split.drawn >= highest:
                split.drawn = lowest
            if is_coarse:
                split.below = key_at_most(split.drawn)
                return
            while n > 1:
                half = n >> 1
                split.below += half * (highs[split.below + half] <= split.drawn)
                n -= half

    cdef void set_threshold(self, Node* node) noexcept nogil:
        """Put it midway between the two bins that the split parts."""
        cdef int64_t bins = self.bin_starts[node.split.feature]
        node.threshold = INFINITY
        if node.split.above != MISSING:
            node.threshold = (
                <double> self.bin_highs[bins + node.split.below]
                + self.bin_lows[bins + node.split.above]
            ) / 2

    cdef int partition(self, Node* node) except -1 nogil:
        """Share the node's rows between its children, keeping their order."""
        cdef Row* left = self.rows + node.start
        cdef Row* right = self.spare_rows + node.start
        cdef Row* rows = self.rows
        cdef uint8_t* goes_left = self.goes_left
        cdef Row row
        cdef Py_ssize_t i, is_left
        self.route(node)
        for i in range(node.start, node.end):
            # Writing to both sides spares a branch that cannot be predicted.
            row = rows[i]
            is_left = goes_left[i]
            left[0] = row
            right[0] = row
            left += is_left
            right += 1 - is_left
        i = left - rows
        memcpy(left, self.spare_rows + node.start, (node.end - i) * sizeof(Row))
        node.children[0].start = node.start
        node.children[0].end = node.children[1].start = <int32_t> i
        node.children[1].end = node.end
        return 0

    cdef void forget_nodes(self) noexcept nogil:
        """Drop what this thread kept of the last tree."""

    cdef int64_t effort(self, Search* search) noexcept nogil:
        """How many values the search will read."""
        return 0

    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil:
        """Offer the best split of each feature in this part of those drawn."""
        return 0

    cdef int32_t first_varying(self, Search* search, bint drawn_only) except -2 nogil:
        """The first feature in the seeded order that is not constant here, or -1."""
        return -1

    cdef void route(self, Node* node) noexcept nogil:
        """Set the node's threshold, and `goes_left` for its rows."""
