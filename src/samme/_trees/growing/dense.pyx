"""Splits of dense data, held as one byte per value.

A byte is the number of the value's bin. Where a bin holds several values and splits
must be exact, the histogram shows which few bins could hide a better cut, and only
their rows are sorted. So exact splits need no sorted copy of the data.
"""

import numpy as np

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from samme._trees.common cimport (
    AHEAD, LEFT, MISSING, Node, Row, Search, Split, comes_before, key_of, margin,
    prefetch,
)
from samme._trees.growing.flags cimport Flags
from samme._trees.growing.histogram cimport (
    LANES, Codes, Columns, Four, Histogram, codes_at, columns_of
)
from samme._trees.growing.random_cuts cimport CUTS, Keys, RandomCuts
from samme._trees.growing.shortlist cimport Shortlist
from samme._trees.growing.sorted_scan cimport Item
from samme._trees.growing.splitter cimport Splitter
from samme._trees.growing.subtraction cimport Subtraction

cdef enum:
    N_CODES = 256
    FAR_AHEAD = 2 * AHEAD  # in loops that do little with each row


cdef union Bytes:
    uint8_t of[LANES]
    uint32_t all  # to add every lane at once


cdef inline Py_ssize_t rank_codes(
    Row* rows, Py_ssize_t n_rows, Columns* given, Bytes* ranks
) noexcept nogil:
    """Number the codes that occur in each lane, with NaN's still 0.

    Return the count of the lane that has most.
    """
    cdef Columns columns = given[0]
    cdef Bytes table[N_CODES]  # whether each code occurs, and then its rank
    cdef Py_ssize_t i, most = 0
    cdef uint32_t total = 0
    cdef Four codes
    cdef int lane
    memset(table, 0, columns.n_codes * sizeof(Bytes))
    for i in range(n_rows):
        codes = codes_at(&columns, rows[i].index * columns.stride)
        table[codes.a].of[0] = table[codes.b].of[1] = 1
        table[codes.c].of[2] = table[codes.d].of[3] = 1
    table[MISSING].all = 0
    for i in range(1, columns.n_codes):
        total += table[i].all
        table[i].all = total
    for i in range(n_rows):
        codes = codes_at(&columns, rows[i].index * columns.stride)
        ranks[i].of[0], ranks[i].of[1] = table[codes.a].of[0], table[codes.b].of[1]
        ranks[i].of[2], ranks[i].of[3] = table[codes.c].of[2], table[codes.d].of[3]
    for lane in range(LANES):
        most = max(most, table[columns.n_codes - 1].of[lane])
    return most + 1


@cython.final
cdef class DenseSplitter(Splitter):
    cdef Codes codes
    cdef object owned
    cdef const int32_t[::1] order
    cdef int32_t[::1] hopeful
    cdef const float[:, :] X32
    cdef const double[:, :] X64
    cdef bint is_double
    cdef Histogram histogram
    cdef RandomCuts cuts
    cdef Subtraction subtraction
    cdef Flags flags
    # A node with far fewer rows than bins, with the empty bins taken out.
    cdef Row few_rows[N_CODES]
    cdef Bytes ranks[N_CODES]

    def __init__(
        self,
        X,
        order,
        labels,
        n_spare_bytes,
        flags,
        bins,
        const uint8_t[:, :, ::1] codes,
        const int64_t[::1] offsets,
        const uint8_t[::1] is_coarse,
    ):
        super().__init__(bins)
        self.owned = codes, offsets, is_coarse
        self.codes = Codes(
            &codes[0, 0, 0],
            &offsets[0],
            codes.shape[2],
            &self.bin_starts[0],
            &is_coarse[0],
        )
        self.order = order
        self.hopeful = np.empty(X.shape[1], np.int32)
        self.is_double = X.itemsize == 8
        if self.is_double:
            self.X64 = X
        else:
            self.X32 = X
        self.histogram = Histogram()
        self.cuts = RandomCuts()
        self.flags = flags and Flags(*flags)
        if not (flags or np.any(is_coarse)):
            self.shortlist = Shortlist(codes, offsets, n_classes=labels.max() + 1)
        # Bounds on cuts inside bins cost more than subtraction saves.
        n_bytes = 0 if np.any(is_coarse) else n_spare_bytes
        self.subtraction = Subtraction(labels, np.diff(bins.starts), n_bytes)
        self.subtraction.codes, self.subtraction.histogram = self.codes, self.histogram

    cdef inline const uint8_t* column(self, int32_t feature) noexcept nogil:
        return self.codes.first + self.codes.offsets[feature]

    cdef inline const void* place(self, Row* row, int32_t feature) noexcept nogil:
        if self.is_double:
            return &self.X64[self.order[row.index], feature]
        return &self.X32[self.order[row.index], feature]

    cdef inline float value(self, Row* row, int32_t feature) noexcept nogil:
        cdef const void* place = self.place(row, feature)
        if self.is_double:
            return <float> (<const double*> place)[0]
        return (<const float*> place)[0]

    cdef inline uint32_t key(self, Row* row, int32_t feature) noexcept nogil:
        if self.codes.is_coarse[feature]:
            return key_of(self.value(row, feature))
        return self.column(feature)[row.index * self.codes.stride]

    cdef inline Py_ssize_t n_codes(self, int32_t feature) noexcept nogil:
        return self.bin_starts[feature + 1] - self.bin_starts[feature]

    cdef int64_t effort(self, Search* search) noexcept nogil:
        return <int64_t> (search.node.end - search.node.start) * search.n_features

    cdef void forget_nodes(self) noexcept nogil:
        self.subtraction.forget()

    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil:
        cdef int64_t n_drawn = search.n_features, first = n_drawn * part // n_parts
        cdef Py_ssize_t n = n_drawn * (part + 1) // n_parts - first
        cdef int32_t* features = search.features + first
        if self.flags is not None:
            n_drawn, n = n, self.flags.sort_out(features, n)
            features = &self.flags.features[0]
            self.search_each(search, features + n, n_drawn - n)
            self.flags.bound(search, self.rows, n)
            return self.search_hopeful(search, features, &self.flags.bounds[0], n)
        if self.subtraction.bound(search, self.rows, features, n):
            return self.search_hopeful(search, features, &self.subtraction.bounds[0], n)
        return self.search_each(search, features, n)

    cdef int search_hopeful(
        self, Search* search, int32_t* features, double* bounds, Py_ssize_t n
    ) except -1 nogil:
        """Search the feature of the lowest bound, and then those that may beat it."""
        cdef Py_ssize_t i, best = 0, n_hopeful = 0
        for i in range(n):
            if bounds[i] < bounds[best]:
                best = i
        if n and bounds[best] <= self.to_beat:
            self.search_each(search, features + best, 1)
        for i in range(n):
            self.hopeful[n_hopeful] = features[i]
            n_hopeful += i != best and bounds[i] <= min(self.to_beat, DBL_MAX)
        return self.search_each(search, &self.hopeful[0], n_hopeful)

    cdef int search_each(
        self, Search* search, int32_t* features, Py_ssize_t n
    ) except -1 nogil:
        cdef int32_t waiting[LANES]
        cdef int n_waiting = 0
        cdef int32_t feature
        cdef Py_ssize_t i, n_bins, n_rows = search.node.end - search.node.start
        while search.limits.random and n > 0:
            self.search_random(search, features, min(n, CUTS))
            features, n = features + CUTS, n - CUTS
        for i in range(n):
            feature = features[i]
            n_bins = self.n_codes(feature)
            if not self.codes.is_coarse[feature]:
                n_bins = min(n_bins, n_rows)
            # Measured: a bin costs about (classes + 4) units, a sorted row about 24.
            if n_bins * (search.n_classes + 4) > 24 * n_rows:
                self.search_rows(search, feature)
                continue
            waiting[n_waiting] = feature
            n_waiting += 1
            if n_waiting == LANES:
                self.search_bins(search, waiting, n_waiting)
                n_waiting = 0
        if n_waiting:
            self.search_bins(search, waiting, n_waiting)
        return 0

    cdef int search_random(
        self, Search* search, int32_t* features, int n
    ) except -1 nogil:
        cdef Py_ssize_t i, n_rows = search.node.end - search.node.start
        cdef Py_ssize_t stride = self.codes.stride, offset
        cdef Row* rows = self.rows + search.node.start
        cdef Keys* keys = self.cuts.room_for(n_rows)
        cdef const uint8_t* codes[CUTS]
        cdef Split splits[CUTS]
        cdef int lane
        for lane in range(CUTS):  # spare lanes repeat a column, and are ignored
            codes[lane] = self.column(features[min(lane, n - 1)])
        for i in range(n_rows):
            prefetch(codes[0] + rows[min(i + AHEAD, n_rows - 1)].index * stride)
            offset = rows[i].index * stride
            for lane in range(0, CUTS, 4):
                if lane and n <= lane:
                    break
                keys[i].of[lane] = codes[lane][offset]
                keys[i].of[lane + 1] = codes[lane + 1][offset]
                keys[i].of[lane + 2] = codes[lane + 2][offset]
                keys[i].of[lane + 3] = codes[lane + 3][offset]
        for lane in range(n):
            if self.codes.is_coarse[features[lane]]:
                for i in range(n_rows):
                    keys[i].of[lane] = key_of(self.value(rows + i, features[lane]))
        self.cuts.find_ranges(n_rows)
        for lane in range(n):
            splits[lane].feature = features[lane]
            self.draw_cut(
                search,
                &splits[lane],
                self.cuts.lows.of[lane],
                self.cuts.highs.of[lane],
                self.cuts.least.of[lane] == MISSING,
                self.codes.is_coarse[features[lane]],
            )
        self.cuts.cost(search, rows, splits, n)
        for lane in range(n):
            self.offer(search, &splits[lane])
        return 0

    cdef int search_rows(self, Search* search, int32_t feature) except -1 nogil:
        cdef Py_ssize_t k, i, n = search.node.end - search.node.start
        cdef Item* item = self.scan.room_for(n)
        cdef Row* row
        for k in range(search.n_classes):
            for i in range(search.bounds[k], search.bounds[k + 1]):
                row = self.rows + i
                item[0] = Item(row.weight, 1, self.key(row, feature), k)
                item += 1
        return self.search_items(search, feature, n)

    cdef int search_items(
        self, Search* search, int32_t feature, Py_ssize_t n
    ) except -1 nogil:
        cdef Split split
        split.feature = feature
        self.scan.sort(n, 0xFFFFFFFFU if self.codes.is_coarse[feature] else 0xFF)
        self.scan.best(search, n, self.to_beat, &split)
        self.offer(search, &split)
        return 0

    cdef int search_bins(
        self, Search* search, int32_t* features, int n
    ) except -1 nogil:
        cdef Columns columns = columns_of(&self.codes, features, n)
        cdef Split splits[LANES]
        cdef bint any_coarse = columns.any_coarse
        cdef int32_t feature
        cdef int lane
        cdef Py_ssize_t n_rows = search.node.end - search.node.start
        if not any_coarse and 2 * n_rows < columns.n_codes:
            return self.search_ranks(search, features, &columns)
        self.histogram.fill(search, self.rows + search.node.start, &columns)
        self.to_beat = self.histogram.best(search, self.to_beat, any_coarse, splits)

        cdef double ceiling = self.to_beat
        for lane in range(n):
            ceiling = min(ceiling, splits[lane].cost)
        for lane in range(n):
            feature = splits[lane].feature = features[lane]
            if self.codes.is_coarse[feature]:
                self.refine(search, &splits[lane], lane, ceiling + margin(search))
            else:
                self.offer(search, &splits[lane])
        return 0

    cdef int search_ranks(
        self, Search* search, int32_t* features, Columns* columns
    ) except -1 nogil:
        """Search a histogram of only the bins that the node's rows are in."""
        cdef Row* rows = self.rows + search.node.start
        cdef Py_ssize_t i, n_rows = search.node.end - search.node.start
        cdef Split splits[LANES]
        cdef Split* split
        cdef int lane
        columns.n_codes = rank_codes(rows, n_rows, columns, self.ranks)
        columns.stride = LANES
        for lane in range(LANES):
            columns.codes[lane] = &self.ranks[0].of[lane]
        for i in range(n_rows):
            self.few_rows[i] = Row(rows[i].weight, i)
        self.histogram.fill(search, self.few_rows, columns)
        self.to_beat = self.histogram.best(search, self.to_beat, False, splits)
        for lane in range(columns.n):
            split = &splits[lane]
            if split.cost <= self.to_beat and split.cost < INFINITY:
                split.feature = features[lane]
                split.below = self.code_of(search, lane, split.feature, split.below)
                split.above = self.code_of(search, lane, split.feature, split.above)
                self.offer(search, split)
        return 0

    cdef uint32_t code_of(
        self, Search* search, int lane, int32_t feature, uint32_t rank
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(search.node.end - search.node.start):
            if self.ranks[i].of[lane] == rank:
                return self.key(self.rows + search.node.start + i, feature)
        return MISSING

    cdef int refine(
        self, Search* search, Split* between_bins, int lane, double ceiling
    ) except -1 nogil:
        """Search row by row in bins whose floor is under the ceiling.

        Each stretch of other bins takes part as one item per class.
        """
        cdef int32_t feature = between_bins.feature
        cdef const float* lows = &self.bin_lows[self.bin_starts[feature]]
        cdef const float* highs = &self.bin_highs[self.bin_starts[feature]]
        cdef Py_ssize_t n_codes = self.n_codes(feature), code, first, k, i, n = 0
        cdef uint8_t promising[N_CODES + 1]
        cdef uint8_t opened[N_CODES]
        cdef bint any_opened = False
        for code in range(1, n_codes):
            promising[code] = (
                self.histogram.slots.floors[code].of[lane] <= ceiling
                and self.histogram.holds(search, code, lane)
            )
            opened[code] = promising[code] and lows[code] < highs[code]
            any_opened |= opened[code]
        if not any_opened:
            if between_bins.cost <= self.to_beat and between_bins.cost < INFINITY:
                between_bins.below = key_of(highs[between_bins.below])
                self.offer(search, between_bins)
            return 0
        opened[MISSING] = False
        promising[MISSING] = promising[n_codes] = True  # so that stretches end there

        first = 0
        for code in range(n_codes):
            if promising[code] or promising[code + 1]:
                if not opened[code]:
                    n = self.add_stretch(search, lane, first, code, highs[code], n)
                first = code + 1

        cdef const uint8_t* codes = self.column(feature)
        cdef Py_ssize_t stride = self.codes.stride
        cdef Py_ssize_t n_stretches = n, n_rows = search.node.end - search.node.start
        cdef Item* items = self.scan.room_for(n + n_rows + 1)
        cdef Row* rows = self.rows
        cdef Py_ssize_t last = search.node.end - 1
        for k in range(search.n_classes):
            for i in range(search.bounds[k], search.bounds[k + 1]):
                prefetch(codes + rows[min(i + FAR_AHEAD, last)].index * stride)
                items[n].key, items[n].label = i, k
                n += opened[codes[rows[i].index * stride]]
        for i in range(n_stretches, n):  # apart, so that the reads of X overlap
            prefetch(self.place(self.rows + items[min(i + AHEAD, n - 1)].key, feature))
            rows = self.rows + items[i].key
            items[i] = Item(rows.weight, 1, self.key(rows, feature), items[i].label)
        return self.search_items(search, feature, n)

    cdef Py_ssize_t add_stretch(
        self,
        Search* search,
        int lane,
        Py_ssize_t first,
        Py_ssize_t last,
        float high,
        Py_ssize_t n,
    ) except -1 nogil:
        """Append the bins first..last to a list of n items, and return its length."""
        cdef Item* items = self.scan.room_for(n + search.n_classes)
        cdef double weight, count = 0
        cdef Py_ssize_t k, code
        for code in range(first, last + 1):
            count += self.histogram.slots.counts[code].of[lane]
        for k in range(search.n_classes):
            weight = 0
            for code in range(first, last + 1):
                weight += self.histogram.cell(k, code, lane)
            if weight > 0:
                items[n] = Item(weight, count, key_of(high), k)
                count = 0
                n += 1
        return n

    cdef int32_t first_varying(self, Search* search, bint drawn_only) except -2 nogil:
        cdef int32_t feature, first = -1
        cdef Py_ssize_t i, j
        cdef uint32_t key
        for j in range(search.n_features if drawn_only else self.hopeful.shape[0]):
            feature = search.features[j] if drawn_only else j
            if comes_before(search.node, feature, first):
                key = self.key(self.rows + search.node.start, feature)
                for i in range(search.node.start + 1, search.node.end):
                    if self.key(self.rows + i, feature) != key:
                        first = feature
                        break
        return first

    cdef void route(self, Node* node) noexcept nogil:
        cdef Split split = node.split
        if self.codes.is_coarse[split.feature]:
            self.route_by_value(node)
            return
        cdef const uint8_t* codes = self.column(split.feature)
        cdef Py_ssize_t i, stride = self.codes.stride
        cdef uint8_t* goes_left = self.goes_left
        cdef Row* rows = self.rows
        # Counting from 1 wraps the code of NaN round to the right.
        cdef uint32_t lowest = split.missing != LEFT, span = split.below - lowest
        for i in range(node.start, node.end):
            goes_left[i] = codes[rows[i].index * stride] - lowest <= span
        self.set_threshold(node)

    cdef void route_by_value(self, Node* node) noexcept nogil:
        """X is read only for rows whose bin reaches into the gap found so far."""
        cdef Split split = node.split
        cdef const uint8_t* codes = self.column(split.feature)
        cdef const float* lows = &self.bin_lows[self.bin_starts[split.feature]]
        cdef const float* highs = &self.bin_highs[self.bin_starts[split.feature]]
        cdef float below = -INFINITY, above = INFINITY, value
        cdef Py_ssize_t i, code, stride = self.codes.stride
        cdef bint is_left
        for i in range(node.start, node.end):
            prefetch(codes + self.rows[min(i + FAR_AHEAD, node.end - 1)].index * stride)
            code = codes[self.rows[i].index * stride]
            is_left = highs[code] <= below
            if code == MISSING:
                is_left = split.missing == LEFT
            elif is_left == (lows[code] >= above):  # neither; no branch on the side
                value = self.value(self.rows + i, split.feature)
                is_left = key_of(value) <= split.below
                if is_left:
                    below = max(below, value)
                else:
                    above = min(above, value)
            self.goes_left[i] = is_left
        node.threshold = (<double> below + above) / 2
