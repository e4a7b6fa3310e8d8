from libc.stdint cimport int32_t

from samme._trees.common cimport Buffer, Node, Row, Search
from samme._trees.growing.histogram cimport Codes, Histogram, Lanes

cdef enum:
    MOST_KEPT = 64

cdef struct Kept:
    # A node's histograms of some consecutive features, by [block][label][code].
    Node* node  # NULL if free
    Py_ssize_t n_features
    double noise  # the most by which rounding can have changed the cost of a cut
    Buffer cells


cdef class Subtraction:
    cdef Codes codes
    cdef Histogram histogram
    cdef const int32_t[::1] labels
    cdef double[::1] bounds
    cdef Py_ssize_t n_classes, n_codes, n_kept
    cdef Kept kept[MOST_KEPT]
    # Of the search at hand.
    cdef Row* rows
    cdef int32_t* features
    cdef Py_ssize_t n_features

    cdef void forget(self) noexcept nogil
    cdef bint bound(
        self, Search* search, Row* rows, int32_t* features, Py_ssize_t n
    ) except -1 nogil
    cdef Kept* find(self, Node* node) noexcept nogil
    cdef Kept* fill(self, Node* node, Kept* spared) except NULL nogil
    cdef void add(self, Kept* kept, Node* node, double sign) noexcept nogil
    cdef int pass_on(self, Kept* kept, Node* heir) except -1 nogil
    cdef Lanes* cells(self, Kept* kept, Py_ssize_t first, int32_t label) noexcept nogil
