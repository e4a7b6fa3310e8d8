"""The size of some rows' scores, which each round of a fit asks for."""

import numpy as np


def moments(const double[:, ::1] totals, const double[::1] weights):
    """Return the weighted sums of the centred rows' squared lengths, and of them."""
    cdef Py_ssize_t row, k, n_classes = totals.shape[1]
    cdef double[::1] sums = np.zeros(n_classes)
    cdef double squares = 0, middle, square, score, unit = 1.0 / n_classes
    with nogil:
        for row in range(totals.shape[0]):
            middle = square = 0
            for k in range(n_classes):
                middle += totals[row, k]
            for k in range(n_classes):
                score = totals[row, k] - middle * unit
                square += score * score
                sums[k] += weights[row] * score
            squares += weights[row] * square
    return squares, sums.base
