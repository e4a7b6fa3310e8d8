"""Splits of dense data, held as one byte per value.

A byte is the number of the value's bin. Where a bin holds several values and splits
must be exact, the histogram shows which few bins could hide a better cut, and only
their rows are sorted. So exact splits need no sorted copy of the data.
"""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from samme._trees.common cimport LEFT, MISSING, Node, Row, Search, Split, comes_before
from samme._trees.histogram cimport LANES, Columns, Histogram
from samme._trees.sorted_scan cimport Item
from samme._trees.splitter cimport Splitter


def write_codes(
    const cython.floating[:, :] X,
    const int32_t[::1] order,
    bins,
    uint8_t[:, :, ::1] codes,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Fill codes[tile, start:stop, column in tile] from the rows order[start:stop]."""
    cdef const int64_t[::1] starts = bins.starts
    cdef const float[::1] highs = bins.highs
    cdef Py_ssize_t width = codes.shape[2], tile, i, j, feature, code, n, half
    cdef const float* high
    cdef float value
    with nogil:
        for tile in range(codes.shape[0]):
            for i in range(start, stop):
                for j in range(min(width, X.shape[1] - tile * width)):
                    feature = tile * width + j
                    value = <float> X[order[i], feature]
                    high = &highs[starts[feature]]
                    n = starts[feature + 1] - starts[feature] - 1
                    code = 0
                    while n > 1:  # bisect without a branch
                        half = n >> 1
                        code += half * (high[code + half] < value)
                        n -= half
                    codes[tile, i, j] = MISSING if isnan(value) else code + 1


cdef inline uint32_t key_of(float value) noexcept nogil:
    """An integer that sorts as the value does."""
    cdef uint32_t bits
    if isnan(value):
        return MISSING
    value += 0  # turns -0.0 into 0.0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ (0x80000000U | (0U - (bits >> 31)))


@cython.final
cdef class DenseSplitter(Splitter):
    cdef const uint8_t[:, :, ::1] codes
    cdef const int64_t[::1] code_offsets
    cdef const int32_t[::1] order
    # Whether a feature's bins hide cuts that count; its keys then come from X.
    cdef const uint8_t[::1] is_coarse
    cdef const float[:, :] X32
    cdef const double[:, :] X64
    cdef bint is_double
    cdef Histogram histogram

    def __init__(self, X, order, bins, codes, code_offsets, is_coarse):
        super().__init__(bins)
        self.codes = codes
        self.code_offsets = code_offsets
        self.order = order
        self.is_coarse = is_coarse
        self.is_double = X.itemsize == 8
        if self.is_double:
            self.X64 = X
        else:
            self.X32 = X
        self.histogram = Histogram()

    cdef inline const uint8_t* column(self, int32_t feature) noexcept nogil:
        return &self.codes[0, 0, 0] + self.code_offsets[feature]

    cdef inline float value(self, Row* row, int32_t feature) noexcept nogil:
        if self.is_double:
            return <float> self.X64[self.order[row.index], feature]
        return self.X32[self.order[row.index], feature]

    cdef inline uint32_t key(self, Row* row, int32_t feature) noexcept nogil:
        if self.is_coarse[feature]:
            return key_of(self.value(row, feature))
        return self.column(feature)[row.index * self.codes.shape[2]]

    cdef inline Py_ssize_t n_codes(self, int32_t feature) noexcept nogil:
        return self.bin_starts[feature + 1] - self.bin_starts[feature]

    cdef int64_t effort(self, Search* search) noexcept nogil:
        return <int64_t> (search.node.end - search.node.start) * search.n_features

    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil:
        cdef int32_t waiting[LANES]
        cdef int n_waiting = 0
        cdef int32_t feature
        cdef Py_ssize_t i, n_rows = search.node.end - search.node.start
        cdef int64_t n_features = search.n_features
        for i in range(n_features * part // n_parts, n_features * (part + 1) // n_parts):
            feature = search.features[i]
            # Measured: a bin costs about (classes + 4) units, a sorted row about 12.
            if self.n_codes(feature) * (search.n_classes + 4) > 12 * n_rows:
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

    cdef int search_rows(self, Search* search, int32_t feature) except -1 nogil:
        cdef Py_ssize_t k, i, n = search.node.end - search.node.start
        cdef Item* item = self.scan.room_for(n)
        cdef Row* row
        for k in range(search.n_classes):
            for i in range(search.bounds[k], search.bounds[k + 1]):
                row = self.rows + i
                item[0] = Item(row.weight, row.count, self.key(row, feature), k)
                item += 1
        return self.search_items(search, feature, n)

    cdef int search_items(
        self, Search* search, int32_t feature, Py_ssize_t n
    ) except -1 nogil:
        cdef Split split
        split.feature = feature
        self.scan.sort(n, 0xFFFFFFFFU if self.is_coarse[feature] else 0xFF)
        self.scan.best(search, n, self.to_beat, &split)
        self.offer(search, &split)
        return 0

    cdef int search_bins(self, Search* search, int32_t* features, int n) except -1 nogil:
        cdef Columns columns
        cdef Split splits[LANES]
        cdef bint any_coarse = False
        cdef int32_t feature
        cdef int lane
        columns.n = n
        columns.stride = self.codes.shape[2]
        columns.n_codes = 0
        for lane in range(n):
            columns.codes[lane] = self.column(features[lane])
            columns.n_codes = max(columns.n_codes, self.n_codes(features[lane]))
            any_coarse |= self.is_coarse[features[lane]]
        self.histogram.fill(search, self.rows, &columns)
        self.histogram.best(search, self.to_beat, any_coarse, splits)

        # The margin covers ties, and rounding in the floors.
        cdef double margin = 2 * search.tolerance + 1e-13 * search.node.weight
        cdef double ceiling = self.to_beat
        for lane in range(n):
            ceiling = min(ceiling, splits[lane].cost)
        for lane in range(n):
            feature = splits[lane].feature = features[lane]
            if self.is_coarse[feature]:
                self.refine(search, feature, lane, ceiling + margin)
            else:
                self.offer(search, &splits[lane])
        return 0

    cdef int refine(
        self, Search* search, int32_t feature, int lane, double ceiling
    ) except -1 nogil:
        """Search row by row in bins whose floor is under the ceiling.

        Each stretch of other bins takes part as one item per class.
        """
        cdef const float* lows = &self.bin_lows[self.bin_starts[feature]]
        cdef const float* highs = &self.bin_highs[self.bin_starts[feature]]
        cdef Py_ssize_t n_codes = self.n_codes(feature), code, first, k, i, n = 0
        cdef uint8_t promising[257]
        cdef uint8_t opened[256]
        cdef bint any_promising = False
        for code in range(1, n_codes):
            promising[code] = (
                self.histogram.floors[code].of[lane] <= ceiling
                and self.histogram.holds(search, code, lane)
            )
            opened[code] = promising[code] and lows[code] < highs[code]
            any_promising |= promising[code]
        if not any_promising:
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
        cdef Py_ssize_t stride = self.codes.shape[2]
        cdef Row* row
        for k in range(search.n_classes):
            for i in range(search.bounds[k], search.bounds[k + 1]):
                row = self.rows + i
                if opened[codes[row.index * stride]]:
                    self.scan.room_for(n + 1)[n] = Item(
                        row.weight, row.count, self.key(row, feature), k
                    )
                    n += 1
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
            count += self.histogram.counts[code].of[lane]
        for k in range(search.n_classes):
            weight = 0
            for code in range(first, last + 1):
                weight += self.histogram.cell(k, code, lane)
            if weight > 0:
                items[n] = Item(weight, count, key_of(high), k)
                count = 0
                n += 1
        return n

    cdef int32_t first_varying(self, Search* search, bint drawn_only) noexcept nogil:
        cdef int32_t feature, first = -1
        cdef Py_ssize_t i, j
        cdef uint32_t key
        for j in range(search.n_features if drawn_only else self.is_coarse.shape[0]):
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
        if self.is_coarse[split.feature]:
            self.route_by_value(node)
            return
        cdef const uint8_t* codes = self.column(split.feature)
        cdef Py_ssize_t i, stride = self.codes.shape[2]
        cdef uint8_t* goes_left = self.goes_left
        cdef Row* rows = self.rows
        # Counting from 1 wraps the code of NaN round to the right.
        cdef uint32_t lowest = split.missing != LEFT
        for i in range(node.start, node.end):
            goes_left[i] = codes[rows[i].index * stride] - lowest <= split.below - lowest
        self.set_threshold(node)

    cdef void route_by_value(self, Node* node) noexcept nogil:
        cdef float below = -INFINITY, above = INFINITY, value
        cdef Py_ssize_t i
        for i in range(node.start, node.end):
            value = self.value(self.rows + i, node.split.feature)
            if isnan(value):
                self.goes_left[i] = node.split.missing == LEFT
            elif key_of(value) <= node.split.below:
                self.goes_left[i] = True
                below = max(below, value)
            else:
                self.goes_left[i] = False
                above = min(above, value)
        node.threshold = (<double> below + above) / 2
