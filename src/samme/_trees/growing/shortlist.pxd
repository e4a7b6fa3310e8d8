from libc.stdint cimport int32_t, int64_t, uint8_t

from samme._trees.common cimport Buffer, Row, Search
from samme._trees.growing.histogram cimport LANES


cdef class Shortlist:
    cdef const uint8_t[:, :, ::1] codes
    cdef const int64_t[::1] offsets
    cdef double[::1] gains  # of each feature's best rough cut
    cdef int32_t[::1] bounds  # of the classes in `sample`
    cdef Buffer sample, keys
    cdef int32_t best[LANES]

    cdef bint pays(self, Search* search) noexcept nogil
    cdef int64_t choose(self, Search* search, Row* rows) except -1 nogil
    cdef Py_ssize_t take_sample(self, Search* search, Row* rows) except -1 nogil
    cdef void keep_best(self, Search* search) noexcept nogil
