"""Splits of sparse data, at a cost that follows the stored values.

The stored values are sorted once by feature and bin. Each node owns a stretch of that
list, and a split shares the stretch between the children in the same order.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from samme._trees.common cimport (
    LEFT, MISSING, Node, Search, Split, comes_before, largest_gain, margin
)
from samme._trees.growing.sorted_scan cimport Item
from samme._trees.growing.splitter cimport Splitter

cdef struct Entry:
    int32_t feature
    uint32_t code
    int32_t row

cdef struct RowState:
    double weight  # 0 if the tree does not see the row
    int32_t label

cdef struct LongSum:
    # A sum with its rounding error, so that light rows survive a subtraction.
    double value
    double error

ROW_DTYPE = np.dtype([("weight", "f8"), ("label", "i4")], align=True)
SUM_DTYPE = np.dtype([("value", "f8"), ("error", "f8")])


cdef inline void add(LongSum* total, double x) noexcept nogil:
    cdef double value = total.value + x
    cdef double part = value - total.value
    total.error += (total.value - (value - part)) + (x - part)
    total.value = value


@cython.final
cdef class SparseSplitter(Splitter):
    cdef const Entry[::1] all_entries
    cdef const uint32_t[::1] zero_codes
    # Shared by all threads, which work on different rows.
    cdef Entry[::1] entries, spare_entries
    cdef RowState[::1] row_states
    cdef uint8_t[::1] row_goes_left
    # This thread's own.
    cdef int32_t[::1] class_numbers
    cdef LongSum[::1] totals, zeros

    def __init__(self, bins, all_entries, zero_codes, shared, n_classes):
        super().__init__(bins)
        self.all_entries = all_entries
        self.zero_codes = zero_codes
        self.entries, self.spare_entries, self.row_states, self.row_goes_left = shared
        self.class_numbers = np.empty(n_classes, np.int32)
        self.totals = np.empty(n_classes, SUM_DTYPE)
        self.zeros = np.empty(n_classes, SUM_DTYPE)

    @staticmethod
    def shared_space(entries, labels):
        row_states = np.zeros(len(labels), ROW_DTYPE)
        row_states["label"] = labels
        return (
            np.empty(len(entries) + 1, entries.dtype),
            np.empty(len(entries) + 1, entries.dtype),
            row_states,
            np.empty(len(labels), np.uint8),
        )

    cdef void start_tree(self, Node* root) noexcept nogil:
        cdef Py_ssize_t i, n = 0
        for i in range(self.row_states.shape[0]):
            self.row_states[i].weight = 0
        for i in range(root.start, root.end):
            self.row_states[self.rows[i].index].weight = self.rows[i].weight
        for i in range(self.all_entries.shape[0]):
            self.entries[n] = self.all_entries[i]
            n += self.row_states[self.all_entries[i].row].weight > 0
        root.first_entry = 0
        root.last_entry = n

    cdef int64_t effort(self, Search* search) noexcept nogil:
        return search.node.last_entry - search.node.first_entry

    cdef int64_t find(self, Node* node, int64_t start, int32_t feature) noexcept nogil:
        """The node's first entry from `start` on whose feature is at least this one."""
        cdef int64_t stop = start, step = 8, middle
        while stop < node.last_entry and self.entries[stop].feature < feature:
            start = stop + 1
            stop = min(stop + step, node.last_entry)
            step *= 2
        while start < stop:
            middle = (start + stop) // 2
            if self.entries[middle].feature < feature:
                start = middle + 1
            else:
                stop = middle
        return start

    cdef int64_t part_start(self, Search* search, int part, int n_parts) noexcept nogil:
        cdef Node* node = search.node
        cdef int64_t entry = node.first_entry + self.effort(search) * part // n_parts
        if entry == node.last_entry:
            return entry
        return self.find(node, node.first_entry, self.entries[entry].feature)

    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil:
        cdef int64_t start = self.part_start(search, part, n_parts), stop
        cdef int64_t end = self.part_start(search, part + 1, n_parts)
        cdef Py_ssize_t k, i
        for k in range(search.n_classes):
            self.class_numbers[search.labels[k]] = k
            self.totals[k] = LongSum(0, 0)
            for i in range(search.bounds[k], search.bounds[k + 1]):
                add(&self.totals[k], self.rows[i].weight)
        while start < end:
            stop = self.find(search.node, start, self.entries[start].feature + 1)
            if search.is_drawn[self.entries[start].feature]:
                if self.may_win(search, start, stop):
                    self.search_feature(search, start, stop)
            start = stop
        return 0

    cdef bint may_win(self, Search* search, int64_t start, int64_t stop) noexcept nogil:
        """One side of a split holds only stored values, and most columns have few."""
        cdef double weight = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            weight += self.row_states[self.entries[i].row].weight
        cdef double floor = search.node.impurity - largest_gain(search, weight)
        return floor <= self.to_beat + margin(search)

    cdef int search_feature(
        self, Search* search, int64_t start, int64_t stop
    ) except -1 nogil:
        cdef Split split
        split.feature = self.entries[start].feature
        cdef uint32_t zero_code = self.zero_codes[split.feature]
        cdef Item* items = self.scan.room_for(stop - start + search.n_classes)
        cdef LongSum* zeros = &self.zeros[0]
        cdef double weight, zero_count = search.node.count - (stop - start)
        cdef Py_ssize_t i, k, n = 0, n_negative = 0
        cdef RowState* row
        memcpy(zeros, &self.totals[0], search.n_classes * sizeof(LongSum))
        for i in range(start, stop):
            row = &self.row_states[self.entries[i].row]
            k = self.class_numbers[row.label]
            add(zeros + k, -row.weight)
            n_negative += self.entries[i].code < zero_code

        # The zeros go between the negative and the positive values, an item a class.
        n = self.list_entries(start, start + n_negative, items)
        if stop - start < search.node.end - search.node.start:
            for k in range(search.n_classes):
                weight = zeros[k].value + zeros[k].error
                if weight > 1e-26 * search.weights[k]:
                    items[n] = Item(weight, zero_count, zero_code, k)
                    zero_count = 0
                    n += 1
        n += self.list_entries(start + n_negative, stop, items + n)
        if search.limits.random:
            self.cost_random_cut(search, items, n, &split)
        else:
            self.scan.best(search, n, self.to_beat, &split)
        self.offer(search, &split)
        return 0

    cdef int cost_random_cut(
        self, Search* search, Item* items, Py_ssize_t n, Split* split
    ) except -1 nogil:
        """Key each item by its side, which leaves the scan one cut to find."""
        cdef Py_ssize_t i, n_missing = 0
        cdef Split only
        while n_missing < n - 1 and items[n_missing].key == MISSING:
            n_missing += 1
        self.draw_cut(
            search, split, items[n_missing].key, items[n - 1].key, n_missing, False
        )
        for i in range(n):
            if items[i].key == MISSING:
                if split.drawn < INFINITY:  # or else NaN stays NaN, and a side apart
                    items[i].key = 1 + (split.missing != LEFT)
            else:
                items[i].key = 1 + (items[i].key > split.below)
        self.scan.sort(n, 2)
        only.feature = split.feature
        self.scan.best(search, n, self.to_beat, &only)
        split.cost = only.cost
        return 0

    cdef inline Py_ssize_t list_entries(
        self, int64_t start, int64_t stop, Item* items
    ) noexcept nogil:
        cdef RowState* row
        cdef Py_ssize_t i, k
        for i in range(start, stop):
            row = &self.row_states[self.entries[i].row]
            k = self.class_numbers[row.label]
            items[i - start] = Item(row.weight, 1, self.entries[i].code, k)
        return stop - start

    cdef int32_t first_varying(self, Search* search, bint drawn_only) noexcept nogil:
        cdef Node* node = search.node
        cdef int64_t start = node.first_entry, stop
        cdef int32_t feature, first = -1
        while start < node.last_entry:
            feature = self.entries[start].feature
            stop = self.find(node, start, feature + 1)
            if (
                (search.is_drawn[feature] or not drawn_only)
                and comes_before(node, feature, first)
                and (
                    stop - start < node.end - node.start
                    or self.entries[start].code != self.entries[stop - 1].code
                )
            ):
                first = feature
            start = stop
        return first

    cdef void route(self, Node* node) noexcept nogil:
        cdef Split split = node.split
        cdef int64_t start = self.find(node, node.first_entry, split.feature)
        cdef uint8_t* row_goes_left = &self.row_goes_left[0]
        cdef Py_ssize_t i
        cdef Entry entry
        for i in range(node.start, node.end):
            row_goes_left[self.rows[i].index] = (
                self.zero_codes[split.feature] <= split.below
            )
        for i in range(start, self.find(node, start, split.feature + 1)):
            entry = self.entries[i]
            row_goes_left[entry.row] = (
                split.missing == LEFT
                if entry.code == MISSING
                else entry.code <= split.below
            )
        for i in range(node.start, node.end):
            self.goes_left[i] = row_goes_left[self.rows[i].index]
        self.set_threshold(node)

        cdef Entry* entries = &self.entries[0]
        cdef Entry* spare = &self.spare_entries[0] + node.first_entry
        cdef int64_t middle = node.first_entry, n_right = 0, is_left
        for i in range(node.first_entry, node.last_entry):
            entry = entries[i]
            is_left = row_goes_left[entry.row]
            entries[middle] = entry
            spare[n_right] = entry
            middle += is_left
            n_right += 1 - is_left
        memcpy(entries + middle, spare, n_right * sizeof(Entry))
        node.children[0].first_entry = node.first_entry
        node.children[0].last_entry = node.children[1].first_entry = middle
        node.children[1].last_entry = node.last_entry
