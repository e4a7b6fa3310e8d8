"""Make a tree of two classes monotone, whatever rows its leaves were filled from."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t

from samme._algorithm.table import ClassTable


def monotone_shares(tree, const int8_t[::1] directions):
    """The leaves' shares, clipped to the bounds that the splits above them set.

    A split of a monotone feature puts a bound midway between the shares of its sides.
    One that parts only NaN from the rest sets none, as NaN is outside the order.
    """
    cdef const int32_t[::1] left = tree.left, feature = tree.feature
    cdef const int32_t[::1] labels = tree.shares.labels
    cdef const int64_t[::1] starts = tree.shares.starts
    cdef const double[::1] threshold = tree.threshold, weight = tree.weight
    cdef const double[::1] values = tree.shares.values
    cdef Py_ssize_t n_nodes = left.shape[0], node, child, low, high, i, n = 0
    cdef double[:, ::1] space = np.zeros((3, n_nodes))
    cdef double[::1] share = space[0], lower = space[1], upper = space[2]
    cdef double total, middle
    cdef int direction
    for node in reversed(range(n_nodes)):  # the share of the second class
        child, total = left[node], 0
        for i in range(starts[node], starts[node + 1]):
            share[node] += values[i] * labels[i]
            total += values[i]
        for i in range(child, child + 2 * (child >= 0)):
            share[node] += weight[i] * share[i]
            total += weight[i]
        share[node] /= total

    table = ClassTable.empty(n_nodes, n_nodes + 1)
    cdef int64_t[::1] new_starts = table.starts
    cdef int32_t[::1] new_labels = table.labels
    cdef double[::1] new_values = table.values
    upper[0], new_starts[0] = 1, 0
    for node in range(n_nodes):
        child = left[node]
        for i in range(2):
            if child < 0:
                new_labels[n], new_values[n] = i, share[node] if i else 1 - share[node]
                n += new_values[n] > 0
            else:
                lower[child + i], upper[child + i] = lower[node], upper[node]
                share[child + i] = min(max(share[child + i], lower[node]), upper[node])
        new_starts[node + 1] = n
        direction = directions[feature[node]]
        if child >= 0 and direction and threshold[node] < INFINITY:
            middle = (share[child] + share[child + 1]) / 2
            low, high = child + (direction < 0), child + (direction > 0)
            upper[low] = lower[high] = middle
            share[low], share[high] = min(share[low], middle), max(share[high], middle)
    return table.trimmed()
