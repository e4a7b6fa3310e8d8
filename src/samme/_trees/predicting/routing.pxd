from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from samme._trees.forest cimport Flat

cdef struct Step:
    # A leaf leads to itself, so a row may take more steps than it needs.
    uint32_t highest
    uint32_t lowest
    uint32_t feature
    uint32_t left

cdef struct Route:
    const Step* steps
    int usual_depth

cdef struct Dense:
    const uint32_t* keys
    Py_ssize_t stride

cdef struct Complete:
    # Dense with no NaN, which spares each step a subtraction.
    const uint32_t* keys
    Py_ssize_t stride

cdef struct Codes:
    const uint8_t* keys
    const int64_t* offsets
    Py_ssize_t stride

cdef struct Tile:
    # Codes that lie side by side, with no NaN.
    const uint8_t* keys
    Py_ssize_t stride

cdef struct Sparse:
    const uint32_t* keys
    const uint32_t* features
    const int64_t* starts
    const uint64_t* marks  # of each row: a bit for each stored feature's remainder


cdef class Rows:
    cdef readonly Py_ssize_t n_rows
    cdef Dense dense
    cdef Complete complete
    cdef Codes codes
    cdef Tile tile
    cdef Sparse sparse
    cdef object owned

    cdef void find_leaves(
        self, Route route, Py_ssize_t start, Py_ssize_t stop, int32_t* leaves
    ) noexcept nogil


cdef Route route_of(Flat* tree, const uint32_t* codes, Step* steps) noexcept nogil


cdef class Router:
    cdef bytearray steps
    cdef Route route
