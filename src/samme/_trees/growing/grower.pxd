from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from samme._trees.common cimport Limits, Node, Row
from samme._trees.forest cimport Flat, Forest
from samme._trees.growing.worker cimport Heap, Worker
from samme._trees.team cimport Team

cdef enum:
    MOST_IN_WAVE = 1024


cdef class Grower:
    cdef Team team
    cdef list owned
    cdef Worker leader
    cdef void** workers
    cdef Row[::1] rows, spare_rows
    cdef uint8_t[::1] goes_left
    cdef const int64_t[::1] blocks  # of rows: their starts, and the last one's end
    cdef int64_t[::1] n_drawn  # in each block
    cdef Py_ssize_t n_classes
    cdef double likely_gain  # the least that got a node split in the last large tree
    # Of the tree at hand.
    cdef const double* weights
    cdef uint64_t seed
    cdef double rate
    cdef Node* root
    cdef bint is_by_size  # or else nodes are being split in order of gain
    cdef double least_gain  # of the nodes that `grow_by_size` is expanding
    cdef Heap frontier
    cdef Node* wave[MOST_IN_WAVE]

    cdef int grow(
        self, const double* weights, Limits limits, uint64_t seed, double rate
    ) except -1 nogil
    cdef Py_ssize_t draw(self) except -1 nogil
    cdef bint is_small(self, Node* node) noexcept nogil
    cdef int grow_by_size(self, double least_gain) except -1 nogil
    cdef double grow_by_gain(self) except -1 nogil
    cdef int expand_some(self, Py_ssize_t room) except -1 nogil
    cdef int64_t flatten(
        self, Forest forest, Flat* tree, int32_t* leaves
    ) except -1 nogil


cdef Limits to_limits(settings) except *
