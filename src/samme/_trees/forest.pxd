from libc.stdint cimport int32_t, int64_t, uint8_t

from samme._trees.common cimport Buffer

cdef enum:
    N_NODE_ARRAYS = 7
    N_ARRAYS = 10

cdef struct Flat:
    # The arrays of a `Tree`, and of its table of shares.
    int32_t* left
    int32_t* feature
    double* threshold
    uint8_t* missing_left
    float* count
    double* weight
    double* impurity
    int64_t* starts
    int32_t* labels
    double* shares
    Py_ssize_t n_nodes


cdef Flat flat_of(tree, table=*) except *


cdef class Forest:
    cdef Buffer arrays[N_ARRAYS]
    cdef Py_ssize_t sizes[N_ARRAYS]
    cdef Buffer ends  # the sizes after each tree
    cdef Py_ssize_t n_trees

    cdef int room_for(
        self, Py_ssize_t n_nodes, Py_ssize_t n_entries, Flat* tree
    ) except -1 nogil
    cdef int keep(self, Flat* tree) except -1 nogil
    cdef list take_trees(self)
