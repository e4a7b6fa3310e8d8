"""Rule out one-hot and other two-valued columns, at the cost of their rarer values.

Such a flag has one split. Its rarer side is summed from a list of the flags that each
row raises. The other side is what is left, which can lose light rows. So the result is
only a lower bound, as in `subtraction.pyx`, and the tree is the same without it.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY

from samme._trees.common cimport MISSING, impurity_of, margin, subtraction_noise, xlogx

cdef enum:
    PER_ROW = 8  # measured, in values read: the cost of going through a row's list

SIDES_DTYPE = np.dtype([("weight", "f8", 2), ("pairs", "f8", 2)])


def list_flags(
    bins, const uint8_t[:, :, ::1] codes, const int64_t[::1] offsets, is_coarse
):
    """Which columns are flags, and the starts and entries of each row's list.

    None, unless the lists are far shorter than the rows.
    """
    cdef Py_ssize_t n_rows = codes.shape[1], row, j, n = 0
    is_flag = np.diff(bins.starts) == 3
    is_flag &= is_coarse == 0
    if is_flag.sum() <= 3 * PER_ROW:
        return None
    cdef const Py_ssize_t[::1] features = np.flatnonzero(is_flag)
    cdef int64_t[:, ::1] counts = np.zeros((len(is_flag), 3), np.int64)
    cdef const uint8_t* row_codes
    with nogil:
        for row in range(n_rows):
            row_codes = &codes[0, row, 0]
            for j in range(features.shape[0]):
                counts[features[j], row_codes[offsets[features[j]]]] += 1
    is_flag &= counts.base[:, MISSING] == 0
    features, n_raised = np.flatnonzero(is_flag), counts.base[is_flag, 1:].min(1).sum()
    if len(features) <= 3 * (PER_ROW + n_raised / n_rows):
        return None
    cdef const Py_ssize_t[::1] usual = counts.base[is_flag].argmax(1)
    cdef int64_t[::1] starts = np.zeros(n_rows + 1, np.int64)
    cdef int32_t[::1] raised = np.empty(n_raised + 1, np.int32)
    with nogil:
        for row in range(n_rows):
            row_codes = &codes[0, row, 0]
            for j in range(features.shape[0]):
                raised[n] = features[j]
                n += row_codes[offsets[features[j]]] != usual[j]
            starts[row + 1] = n
    return is_flag.view(np.uint8), starts.base, raised.base


@cython.final
cdef class Flags:
    def __init__(self, is_flag, starts, raised):
        self.is_flag, self.starts, self.raised = is_flag, starts, raised
        self.held, self.bounds = np.zeros((2, len(is_flag)))
        self.sides = np.empty(len(is_flag), SIDES_DTYPE)
        self.features = np.empty(len(is_flag), np.int32)

    cdef Py_ssize_t sort_out(self, int32_t* features, Py_ssize_t n) noexcept nogil:
        """List these in `self.features` with the flags first, and count those."""
        cdef Py_ssize_t i, n_flags = 0
        for i in range(n):
            self.features[n_flags] = features[i]
            self.features[n - 1 - (i - n_flags)] = features[i]
            n_flags += self.is_flag[features[i]]
        return n_flags

    cdef void bound(self, Search* search, Row* rows, Py_ssize_t n) noexcept nogil:
        """Set `bounds` for the first n of `self.features`."""
        cdef double* held = &self.held[0]
        cdef const int32_t* raised = &self.raised[0]
        cdef double doubt = margin(search) + subtraction_noise(search.node, search.node)
        cdef double least = search.limits.min_leaf_weight * (1 - 1e-9), weight
        cdef bint entropy = search.limits.entropy
        cdef int64_t k, i, j
        cdef Sides* sides
        for i in range(n):
            self.sides[i] = Sides([0, 0], [0, 0])
        for k in range(search.n_classes):
            for i in range(n):
                held[self.features[i]] = 0
            for i in range(search.bounds[k], search.bounds[k + 1]):
                weight, j = rows[i].weight, rows[i].index
                for j in range(self.starts[j], self.starts[j + 1]):
                    held[raised[j]] += weight
            for i in range(n):
                sides, weight = &self.sides[i], held[self.features[i]]
                for j in range(2):
                    if entropy:
                        sides.pairs[j] += xlogx(weight)
                    else:
                        sides.pairs[j] += weight * sides.weight[j]
                    sides.weight[j] += weight
                    weight = max(search.weights[k] - weight, 0)
        for i in range(n):
            sides = &self.sides[i]
            self.bounds[i] = -doubt if sides.weight[0] >= least else INFINITY
            for j in range(2):
                weight = sides.weight[j]
                self.bounds[i] += impurity_of(search.limits, sides.pairs[j], weight)
