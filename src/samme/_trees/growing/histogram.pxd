from libc.stdint cimport uint8_t

from samme._trees.common cimport Buffer, Row, Search, Side, Split

cdef enum:
    LANES = 8  # features handled side by side
    SLOTS = 259  # NaN, 255 bins, NaN again, and an empty slot beyond each end

cdef struct Lanes:
    double of[LANES]

cdef struct Columns:
    int n
    const uint8_t* codes[LANES]
    Py_ssize_t stride  # from one row's code to the next
    Py_ssize_t n_codes  # of the column that has most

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

    cdef int fill(self, Search* search, Row* rows, Columns* columns) except -1 nogil
    cdef void best(
        self, Search* search, double to_beat, bint with_floors, Split* splits
    ) noexcept nogil
    cdef double cell(self, Py_ssize_t k, Py_ssize_t code, int lane) noexcept nogil
    cdef bint holds(self, Search* search, Py_ssize_t code, int lane) noexcept nogil
    cdef void choose(
        self, Search* search, Side side, double to_beat, Lanes* lowest, Split* splits
    ) noexcept nogil
