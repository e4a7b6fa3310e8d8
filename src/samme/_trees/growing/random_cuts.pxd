from libc.stdint cimport uint32_t

from samme._trees.common cimport Buffer, Row, Search, Split

cdef enum:
    CUTS = 8  # features handled side by side

cdef struct Keys:
    uint32_t of[CUTS]


cdef class RandomCuts:
    cdef Buffer keys
    cdef Keys least, lows, highs  # `least` counts NaN, and `lows` does not

    cdef Keys* room_for(self, Py_ssize_t n_rows) except NULL nogil
    cdef void find_ranges(self, Py_ssize_t n_rows) noexcept nogil
    cdef void cost(
        self, Search* search, Row* rows, Split* splits, int n
    ) noexcept nogil
