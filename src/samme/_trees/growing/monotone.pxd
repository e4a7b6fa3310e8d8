from libc.stdint cimport int8_t

from samme._trees.forest cimport Flat

cdef void clip_shares(
    Flat* tree, const int8_t* directions, double* space
) noexcept nogil
