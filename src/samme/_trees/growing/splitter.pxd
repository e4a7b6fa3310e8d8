from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from samme._trees.common cimport Node, Row, Search, Split
from samme._trees.growing.shortlist cimport Shortlist
from samme._trees.growing.sorted_scan cimport SortedScan


cdef class Splitter:
    cdef const int64_t[::1] bin_starts
    cdef const float[::1] bin_lows, bin_highs
    cdef Row* rows
    cdef Row* spare_rows
    cdef uint8_t* goes_left  # by position in `rows`
    cdef SortedScan scan
    cdef Shortlist shortlist  # None if this layout of the data has none
    cdef Split[::1] candidates
    cdef Py_ssize_t n_candidates
    cdef double to_beat

    cdef void begin(self) noexcept nogil
    cdef void offer(self, Search* search, Split* split) noexcept nogil
    cdef void draw_cut(
        self,
        Search* search,
        Split* split,
        uint32_t low,
        uint32_t high,
        bint has_missing,
        bint is_coarse,
    ) noexcept nogil
    cdef void set_threshold(self, Node* node) noexcept nogil
    cdef int partition(self, Node* node) except -1 nogil

    # What each layout of the data provides.
    cdef void forget_nodes(self) noexcept nogil
    cdef int64_t effort(self, Search* search) noexcept nogil
    cdef int search(self, Search* search, int part, int n_parts) except -1 nogil
    cdef int32_t first_varying(self, Search* search, bint drawn_only) except -2 nogil
    cdef void route(self, Node* node) noexcept nogil
