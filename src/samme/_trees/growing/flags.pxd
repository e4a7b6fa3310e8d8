from libc.stdint cimport int32_t, int64_t, uint8_t

from samme._trees.common cimport Row, Search

cdef struct Sides:
    # Of a flag's raised and other rows.
    double weight[2]
    double pairs[2]


cdef class Flags:
    cdef const uint8_t[::1] is_flag
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] raised
    cdef double[::1] held, bounds
    cdef Sides[::1] sides
    cdef int32_t[::1] features

    cdef Py_ssize_t sort_out(self, int32_t* features, Py_ssize_t n) noexcept nogil
    cdef void bound(self, Search* search, Row* rows, Py_ssize_t n) noexcept nogil
