"""Splits of sparse data, at a cost that follows the stored values.

They are kept twice. A large node reads the columns that it has drawn, and passes over
other nodes' rows. A small one reads its rows, and passes over the other columns.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from samme._trees.common cimport (
    LEFT, MISSING, Buffer, Node, Search, Split, comes_before, largest_gain, margin,
    reserve,
)
from samme._trees.growing.sorted_scan cimport Item
from samme._trees.growing.splitter cimport Splitter

cdef enum:
    # Measured, in values passed over: finding a column, and sorting a value into one.
    PER_COLUMN = 8
    PER_SORTED = 6

cdef struct Entry:
    int32_t index  # its row in a column, and its column in a row
    uint32_t code

cdef struct Link:
    int64_t previous  # of the same column, or -1
    Entry entry

cdef struct RowState:
    double weight  # 0 outside the node
    int32_t label  # among the node's classes
    float distance  # squared, of that class from the node's shares

cdef struct LongSum:
    # A sum with its rounding error, so that light rows survive a subtraction.
    double value
    double error

ROW_DTYPE = np.dtype([("weight", "f8"), ("label", "i4"), ("distance", "f4")])
SUM_DTYPE = np.dtype([("value", "f8"), ("error", "f8")])


cdef inline void add(LongSum* total, double x) noexcept nogil:
    cdef double value = total.value + x
    cdef double part = value - total.value
    total.error += (total.value - (value - part)) + (x - part)
    total.value = value


@cython.final
cdef class SparseSplitter(Splitter):
    cdef const int64_t[::1] column_starts, row_starts
    cdef const Entry[::1] by_column, by_row
    cdef const uint32_t[::1] zero_codes
    cdef RowState[::1] states
    cdef uint8_t[::1] row_goes_left
    cdef LongSum[::1] totals, zeros
    cdef double least, fewest  # the weight and rows that a leaf needs, at the least
    cdef Buffer sides
    # A small node's values, in a chain for each column that has some.
    cdef Buffer links, column
    cdef int64_t[::1] last_links
    cdef int32_t[::1] linked

    def __init__(self, bins, by_column, by_row, zero_codes, n_classes):
        super().__init__(bins)
        self.column_starts, self.by_column = by_column
        self.row_starts, self.by_row = by_row
        self.zero_codes = zero_codes
        self.states = np.zeros(len(by_row.starts) - 1, ROW_DTYPE)
        self.row_goes_left = np.empty(len(by_row.starts) - 1, np.uint8)
        self.totals, self.zeros = np.empty((2, n_classes), SUM_DTYPE)
        self.last_links = np.full(len(zero_codes), -1, np.int64)
        self.linked = np.empty(len(zero_codes), np.int32)

    def __dealloc__(self):
        free(self.sides.allocation)
        free(self.links.allocation)
        free(self.column.allocation)

    cdef double column_effort(self, Search* search) noexcept nogil:
        cdef double per_column = <double> self.by_row.shape[0] / self.linked.shape[0]
        return search.n_features * (PER_COLUMN + per_column)

    cdef double row_effort(self, Search* search) noexcept nogil:
        cdef double drawn = <double> search.n_features / self.linked.shape[0]
        cdef double share = search.node.count / self.states.shape[0]
        return share * self.by_row.shape[0] * (1 + PER_SORTED * drawn)

    cdef int64_t effort(self, Search* search) noexcept nogil:
        cdef double effort = min(self.column_effort(search), self.row_effort(search))
        return <int64_t> effort + search.n_features

    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil:
        cdef bint by_rows = self.row_effort(search) < self.column_effort(search)
        cdef int64_t i, n, start, n_features = search.n_features
        cdef int32_t feature
        cdef const Entry* entries
        self.enter(search)
        if by_rows:
            n_features = self.link(search, True)
        cdef int64_t first = n_features * part // n_parts
        for i in range(first, n_features * (part + 1) // n_parts):
            if by_rows:
                feature = self.linked[i]
                n, entries = self.unchain(feature), <Entry*> self.column.data
            else:
                feature = search.features[i]
                start = self.column_starts[feature]
                n = self.column_starts[feature + 1] - start
                entries = &self.by_column[0] + start
            if n >= self.fewest and self.may_win(search, entries, n):
                self.search_feature(search, feature, entries, n, not by_rows)
        for i in range(n_features * by_rows):
            self.last_links[self.linked[i]] = -1
        for i in range(search.node.start, search.node.end):
            self.states[self.rows[i].index].weight = 0
        return 0

    cdef void enter(self, Search* search) noexcept nogil:
        cdef double share, distance, squares = 0, weight = search.node.weight
        cdef double heaviest = 0
        cdef Py_ssize_t k, i
        for k in range(search.n_classes):
            squares += (search.weights[k] / weight) ** 2
        for k in range(search.n_classes):
            share = search.weights[k] / weight
            distance = (1 - 2 * share + squares) * 1.00001 + 1e-13  # never too small
            self.totals[k] = LongSum(0, 0)
            for i in range(search.bounds[k], search.bounds[k + 1]):
                add(&self.totals[k], self.rows[i].weight)
                self.states[self.rows[i].index] = RowState(
                    self.rows[i].weight, k, <float> distance
                )
                heaviest = max(heaviest, self.rows[i].weight)
        self.least = search.limits.min_leaf_weight * (1 - 1e-9)
        self.fewest = max(search.limits.min_leaf_count, self.least / heaviest)

    cdef Py_ssize_t link(self, Search* search, bint drawn_only) except -1 nogil:
        """Chain the node's values by column, and return the number of chains."""
        cdef int64_t i, j, end, n_links = 0, n_chains = 0
        cdef int32_t row, feature
        cdef Link* links
        reserve(&self.column, (search.node.end - search.node.start) * sizeof(Entry))
        for i in range(search.node.start, search.node.end):
            row = self.rows[i].index
            j, end = self.row_starts[row], self.row_starts[row + 1]
            links = <Link*> reserve(&self.links, (n_links + end - j + 1) * sizeof(Link))
            end = n_links
            for j in range(j, self.row_starts[row + 1]):  # with no branch to guess
                links[end].entry = self.by_row[j]
                end += search.is_drawn[self.by_row[j].index] | (not drawn_only)
            for j in range(n_links, end):
                feature, links[j].entry.index = links[j].entry.index, row
                links[j].previous = self.last_links[feature]
                self.last_links[feature] = j
                if links[j].previous < 0:
                    self.linked[n_chains] = feature
                    n_chains += 1
            n_links = end
        return n_chains

    cdef Py_ssize_t unchain(self, int32_t feature) noexcept nogil:
        """List a chain in `column`, and return its length."""
        cdef Link* links = <Link*> self.links.data
        cdef int64_t n = 0, link = self.last_links[feature]
        while link >= 0:
            (<Entry*> self.column.data)[n] = links[link].entry
            link, n = links[link].previous, n + 1
        return n

    cdef bint may_win(
        self, Search* search, const Entry* entries, Py_ssize_t n
    ) noexcept nogil:
        """One side of a split holds only stored values, and most columns have few.

        For Gini, such a side gains W / (W - w) times its weight w, times the squared
        distance of its shares from the node's. That is at most the mean of its rows'.
        """
        cdef double weight = 0, spread = 0, total = search.node.weight
        cdef Py_ssize_t i
        cdef RowState* row
        for i in range(n):
            row = &self.states[entries[i].index]
            weight += row.weight
            spread += row.weight * row.distance
        cdef double needed = search.node.impurity - self.to_beat - margin(search)
        if not search.limits.entropy and weight < 0.9 * total:
            if spread * total < needed * (total - weight):
                return False
        return weight >= self.least and largest_gain(search, weight) >= needed

    cdef int search_feature(
        self,
        Search* search,
        int32_t feature,
        const Entry* entries,
        Py_ssize_t n_entries,
        bint is_sorted,
    ) except -1 nogil:
        cdef Item* items = self.scan.room_for(n_entries + 1)
        cdef Py_ssize_t i, n = 0
        cdef uint32_t largest = 0
        cdef RowState* row
        cdef Split split
        for i in range(n_entries):
            row = &self.states[entries[i].index]
            items[n] = Item(row.weight, 1, entries[i].code, row.label)
            largest = max(largest, entries[i].code)
            n += row.weight > 0
        if n < search.limits.min_leaf_count:
            return 0
        for i in range(1, 1 if is_sorted or search.limits.random else n):
            if items[i].key < items[i - 1].key:
                self.scan.sort(n, largest)
                break
        if n < search.node.count:
            n = self.insert_zeros(search, self.zero_codes[feature], n)
        split.feature = feature
        if search.limits.random:
            self.cost_random_cut(search, <Item*> self.scan.items.data, n, &split)
        else:
            self.scan.best(search, n, self.to_beat, &split)
        self.offer(search, &split)
        return 0

    cdef Py_ssize_t insert_zeros(
        self, Search* search, uint32_t zero_code, Py_ssize_t n
    ) except -1 nogil:
        """Between the negative and the positive values, an item a class."""
        cdef Item* items = self.scan.room_for(n + search.n_classes)
        cdef LongSum* zeros = &self.zeros[0]
        cdef double count = search.node.count - n
        cdef Py_ssize_t i, k, place = 0, n_zeros = 0
        memcpy(zeros, &self.totals[0], search.n_classes * sizeof(LongSum))
        for i in range(n):
            add(zeros + items[i].label, -items[i].weight)
            place += items[i].key < zero_code
        for k in range(search.n_classes):
            zeros[k].value += zeros[k].error
            n_zeros += zeros[k].value > 1e-26 * search.weights[k]
        memmove(items + place + n_zeros, items + place, (n - place) * sizeof(Item))
        for k in range(search.n_classes):
            if zeros[k].value > 1e-26 * search.weights[k]:
                items[place] = Item(zeros[k].value, count, zero_code, k)
                place, count = place + 1, 0
        return n + n_zeros

    cdef int cost_random_cut(
        self, Search* search, Item* items, Py_ssize_t n, Split* split
    ) except -1 nogil:
        """Sum the items by side and class, which leaves the scan one cut to find."""
        cdef uint32_t least = 0xFFFFFFFFU, low = 0xFFFFFFFEU, high = 0, key
        cdef Py_ssize_t i, side, first, n_classes = search.n_classes
        cdef Item* sums = <Item*> reserve(&self.sides, 2 * n_classes * sizeof(Item))
        cdef Split only
        for i in range(n):
            least, high = min(least, items[i].key), max(high, items[i].key)
            low = min(low, <uint32_t> (items[i].key - 1U))
        self.draw_cut(search, split, low + 1, high, least == MISSING, False)
        cdef uint32_t lowest = split.missing != LEFT, span = split.below - lowest
        memset(sums, 0, 2 * n_classes * sizeof(Item))
        for i in range(n):
            side = (items[i].key - lowest > span) * n_classes + items[i].label
            sums[side].weight += items[i].weight
            sums[side].count += items[i].count
        n = 0
        for side in range(2):
            # Where only NaN is parted from the rest, it stays NaN, which sorts first.
            first = (side if split.drawn < INFINITY else 1 - side) * n_classes
            key = side + (split.drawn < INFINITY)
            for i in range(n_classes):
                if sums[first + i].weight > 0:
                    items[n] = sums[first + i]
                    items[n].key, items[n].label = key, i
                    n += 1
        only.feature = split.feature
        self.scan.best(search, n, self.to_beat, &only)
        split.cost = only.cost
        return 0

    cdef int32_t first_varying(self, Search* search, bint drawn_only) except -2 nogil:
        cdef Py_ssize_t i, j, n, n_chains = self.link(search, drawn_only)
        cdef Entry* entries = <Entry*> self.column.data
        cdef int32_t feature, first = -1
        cdef bint varies
        for i in range(n_chains):
            feature = self.linked[i]
            if comes_before(search.node, feature, first):
                n = self.unchain(feature)
                varies = n < search.node.count
                for j in range(1, n):
                    varies |= entries[j].code != entries[0].code
                first = feature if varies else first
            self.last_links[feature] = -1
        return first

    cdef uint32_t code_at(self, int32_t row, int32_t feature) noexcept nogil:
        cdef int64_t start = self.row_starts[row], stop = self.row_starts[row + 1]
        cdef int64_t middle
        while start < stop:
            middle = (start + stop) // 2
            if self.by_row[middle].index == feature:
                return self.by_row[middle].code
            if self.by_row[middle].index < feature:
                start = middle + 1
            else:
                stop = middle
        return self.zero_codes[feature]

    cdef void route(self, Node* node) noexcept nogil:
        cdef int32_t feature = node.split.feature
        cdef int64_t i, start = self.column_starts[feature]
        cdef int64_t stop = self.column_starts[feature + 1]
        # Counting from 1 wraps the code of NaN round to the right.
        cdef uint32_t lowest = node.split.missing != LEFT
        cdef uint32_t span = node.split.below - lowest
        cdef uint8_t* is_left = &self.row_goes_left[0]
        self.set_threshold(node)
        if 4 * PER_COLUMN * node.count < stop - start:
            for i in range(node.start, node.end):
                self.goes_left[i] = (
                    self.code_at(self.rows[i].index, feature) - lowest <= span
                )
            return
        for i in range(node.start, node.end):
            is_left[self.rows[i].index] = self.zero_codes[feature] - lowest <= span
        for i in range(start, stop):
            is_left[self.by_column[i].index] = self.by_column[i].code - lowest <= span
        for i in range(node.start, node.end):
            self.goes_left[i] = is_left[self.rows[i].index]
