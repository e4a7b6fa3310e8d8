"""Replace each value of a dense table by the number of its bin."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from samme._trees.common cimport MISSING

cdef enum:
    GROUP = 16  # values that are bisected together, to overlap their waits


def write_codes(
    const cython.floating[:, :] X,
    const int32_t[::1] order,
    bins,
    uint8_t[:, :, ::1] codes,
    Py_ssize_t start,
):
    """Fill codes[tile, start:, column in tile] from the rows in `order`."""
    cdef const int64_t[::1] starts = bins.starts
    cdef const float[::1] highs = bins.highs
    cdef Py_ssize_t width = codes.shape[2], tile, block, first, i, j, feature, n
    cdef Py_ssize_t stop = order.shape[0]
    cdef float values[GROUP]
    cdef int32_t places[GROUP]
    with nogil:
        for tile in range(codes.shape[0]):
            for block in range((stop + GROUP - 1) // GROUP):
                first = block * GROUP
                for j in range(min(width, X.shape[1] - tile * width)):
                    feature = tile * width + j
                    for i in range(GROUP):
                        values[i] = <float> X[order[min(first + i, stop - 1)], feature]
                    n = starts[feature + 1] - starts[feature] - 1
                    bisect(&highs[starts[feature]], n, values, places)
                    for i in range(min(<Py_ssize_t> GROUP, stop - first)):
                        codes[tile, start + first + i, j] = (
                            MISSING if isnan(values[i]) else places[i] + 1
                        )


cdef inline void bisect(
    const float* highs, int32_t n, float* values, int32_t* places
) noexcept nogil:
    """For each value, count those of highs[1:n] that are below it."""
    cdef int32_t i, half
    memset(places, 0, GROUP * sizeof(int32_t))
    while n > 1:
        half = n >> 1
        for i in range(GROUP):
            places[i] += half * (highs[places[i] + half] < values[i])
        n -= half
