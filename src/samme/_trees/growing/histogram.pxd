from libc.stdint cimport int32_t, int64_t, uint8_t

from samme._trees.common cimport Buffer, Row, Search, Side, Split

cdef enum:
    LANES = 4  # features handled side by side
    SLOTS = 259  # NaN, 255 bins, NaN again, and an empty slot beyond each end

cdef struct Lanes:
    double of[LANES]

cdef struct Four:
    # A row's code in each lane.
    Py_ssize_t a, b, c, d

cdef struct Codes:
    const uint8_t* first
    const int64_t* offsets  # of each feature's column
    Py_ssize_t stride  # from one row's code to the next
    const int64_t* bin_starts
    # Whether a feature's bins hide cuts that count; its keys then come from X.
    const uint8_t* is_coarse

cdef struct Columns:
    int n
    int32_t* features
    const uint8_t* codes[LANES]
    Py_ssize_t stride
    Py_ssize_t n_codes  # of the column that has most
    bint any_coarse

cdef struct Sweep:
    # Totals of all slots from one end up to each slot.
    Lanes weight[SLOTS]
    Lanes impurity[SLOTS]

cdef struct Slots:
    Lanes counts[SLOTS]
    Lanes costs[SLOTS]
    Lanes floors[SLOTS]
    Sweep left
    Sweep right


cdef class Histogram:
    cdef Buffer cell_buffer, sum_buffer, slot_buffer
    cdef Lanes* cells  # [class][code]
    cdef Lanes* sums  # [class]
    cdef Slots* slots
    cdef Py_ssize_t n_codes, class_stride
    cdef Lanes directions  # of the features at hand
    cdef bint any_direction

    cdef int shape(self, Search* search, Py_ssize_t n_codes) except -1 nogil
    cdef int load(
        self, Search* search, Lanes* by_label, Py_ssize_t stride, Py_ssize_t n_codes
    ) except -1 nogil
    cdef Lanes lowest(self, Search* search) noexcept nogil
    cdef int fill(self, Search* search, Row* rows, Columns* columns) except -1 nogil
    cdef double best(
        self, Search* search, double to_beat, bint with_floors, Split* splits
    ) noexcept nogil
    cdef double cell(self, Py_ssize_t k, Py_ssize_t code, int lane) noexcept nogil
    cdef bint holds(self, Search* search, Py_ssize_t code, int lane) noexcept nogil
    cdef void choose(
        self, Search* search, Side side, double to_beat, Lanes* lowest, Split* splits
    ) noexcept nogil


cdef inline Columns columns_of(
    Codes* codes, int32_t* features, Py_ssize_t n
) noexcept nogil:
    """The first of these n features, as many as there are lanes."""
    cdef Columns columns
    cdef const int64_t* bins
    cdef int32_t feature
    cdef int lane
    columns.n, columns.stride = min(n, LANES), codes.stride
    columns.features, columns.n_codes, columns.any_coarse = features, 0, False
    for lane in range(LANES):  # spare lanes repeat a column, and are ignored
        feature = features[min(lane, n - 1)]
        bins = codes.bin_starts + feature
        columns.codes[lane] = codes.first + codes.offsets[feature]
        columns.n_codes = max(columns.n_codes, bins[1] - bins[0])
        columns.any_coarse |= codes.is_coarse[feature]
    return columns


cdef inline Four codes_at(Columns* columns, Py_ssize_t offset) noexcept nogil:
    cdef const uint8_t** codes = columns.codes
    return Four(codes[0][offset], codes[1][offset], codes[2][offset], codes[3][offset])


cdef inline void add_to_lanes(Lanes* cells, Four codes, double amount) noexcept nogil:
    """All loads come before any store, so that none waits for one."""
    cdef double* a = &cells[codes.a].of[0]
    cdef double* b = &cells[codes.b].of[1]
    cdef double* c = &cells[codes.c].of[2]
    cdef double* d = &cells[codes.d].of[3]
    a[0], b[0], c[0], d[0] = a[0] + amount, b[0] + amount, c[0] + amount, d[0] + amount
