from libc.stdint cimport int32_t, int64_t, uint32_t

from samme._trees.forest cimport Flat

cdef struct Group:
    # Rows of one leaf and one class.
    double weight
    int32_t leaf
    int32_t label
    int32_t count  # of those with a weight

cdef struct BinEdges:
    const int64_t* starts
    const float* lows
    const float* highs

cdef BinEdges edges_of(bins) except *
cdef void snap(Flat* tree, BinEdges bins, uint32_t* codes) noexcept nogil
cdef Py_ssize_t tally_rows(
    Py_ssize_t n_rows,
    const int32_t* leaves,
    const int32_t* labels,
    const double* weights,
    Py_ssize_t n_nodes,
    int32_t* latest,
    int32_t* numbers,
    Group* groups,
) noexcept nogil
cdef void gather_weights(
    Flat* tree, const Group* groups, Py_ssize_t n_groups, int32_t* latest
) noexcept nogil
cdef void share_exactly(Flat* tree) noexcept nogil
cdef void derive_statistics(
    Flat* tree, const Group* groups, Py_ssize_t n_groups, double* space
) noexcept nogil
