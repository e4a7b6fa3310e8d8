"""What a tree would say of a training row had it not seen it."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from samme._algorithm.table import ClassTable

# A tenth, and a little, so that rounding does not decide for rows of equal weight.
cdef double DECISIVE_SHARE = 0.1 + 1e-9


def shares_without(
    tree,
    const Py_ssize_t[::1] leaves,
    const int32_t[::1] own_labels,
    const double[::1] own_weights,
):
    """For each row, the class shares of its leaf less that row's own weight.

    A row that holds much of a light leaf's weight is why that leaf was split off. It
    gets the shares of the main leaf on the other side of the last split.
    """
    cdef const int64_t[::1] starts = tree.shares.starts
    cdef const int32_t[::1] labels = tree.shares.labels, left = tree.left
    cdef const double[::1] shares = tree.shares.values, weight = tree.weight
    cdef const float[::1] count = tree.count
    cdef Py_ssize_t[::1] sources = np.array(leaves)
    cdef Py_ssize_t i, j, node, n = 0
    cdef double limit
    for i in range(leaves.shape[0]):
        node = leaves[i]
        limit = DECISIVE_SHARE + weight[node] / weight[0] / 2
        if node and own_weights[i] > limit * weight[node]:
            node += 1 if node % 2 else -1
            while left[node] >= 0:
                node = left[node] + (count[left[node] + 1] > count[left[node]])
            sources[i] = node
        n += starts[node + 1] - starts[node]

    table = ClassTable.empty(leaves.shape[0], n)
    cdef int64_t[::1] new_starts = table.starts
    cdef int32_t[::1] new_labels = table.labels
    cdef double[::1] new_shares = table.values
    cdef double own, share, total, top
    n = new_starts[0] = 0
    for i in range(leaves.shape[0]):
        node = sources[i]
        own = 0
        if node == leaves[i] and starts[node + 1] - starts[node] > 1:
            own = own_weights[i] / weight[node]
        total = top = 0
        for j in range(starts[node], starts[node + 1]):
            share = shares[j] - own * (labels[j] == own_labels[i])
            # What the subtraction leaves may be rounding alone.
            new_shares[n] = share if share > 1e-10 * shares[j] else 0
            new_labels[n] = labels[j]
            total += new_shares[n]
            top = max(top, new_shares[n])
            n += 1
        for j in range(new_starts[i], n):
            share = new_shares[j]
            new_shares[j] = (top if share > top * (1 - 1e-10) else share) / total
        new_starts[i + 1] = n
    return table
