"""Make a tree of two classes monotone, whatever rows its leaves were filled from."""

import numpy as np

from libc.math cimport INFINITY

from samme._trees.forest cimport flat_of

from samme._algorithm.table import ClassTable


cdef void clip_shares(
    Flat* tree, const int8_t* directions, double* space
) noexcept nogil:
    """Clip the leaves' shares to the bounds that the splits above them set.

    A split of a monotone feature puts a bound midway between the shares of its sides.
    One that parts only NaN from the rest sets none, as NaN is outside the order.
    `space` is for three numbers a node, and the tree has room for two more shares than
    it has nodes.
    """
    cdef Py_ssize_t n_nodes = tree.n_nodes, node, child, low, high, i, n = 0
    cdef double* share = space  # of the second class
    cdef double* lower = share + n_nodes
    cdef double* upper = lower + n_nodes
    cdef double total, middle
    cdef int direction
    for node in reversed(range(n_nodes)):
        child, total, share[node] = tree.left[node], 0, 0
        for i in range(tree.starts[node], tree.starts[node + 1]):
            share[node] += tree.shares[i] * tree.labels[i]
            total += tree.shares[i]
        for i in range(child, child + 2 * (child >= 0)):
            share[node] += tree.weight[i] * share[i]
            total += tree.weight[i]
        share[node] /= total

    lower[0], upper[0] = 0, 1
    for node in range(n_nodes):
        child = tree.left[node]
        for i in range(2):
            if child < 0:
                tree.labels[n] = i
                tree.shares[n] = share[node] if i else 1 - share[node]
                n += tree.shares[n] > 0
            else:
                lower[child + i], upper[child + i] = lower[node], upper[node]
                share[child + i] = min(max(share[child + i], lower[node]), upper[node])
        tree.starts[node + 1] = n
        direction = directions[tree.feature[node]]
        if child >= 0 and direction and tree.threshold[node] < INFINITY:
            middle = (share[child] + share[child + 1]) / 2
            low, high = child + (direction < 0), child + (direction > 0)
            upper[low] = lower[high] = middle
            share[low], share[high] = min(share[low], middle), max(share[high], middle)


def monotone_shares(tree, const int8_t[::1] directions):
    old, room = tree.shares, len(tree.left) + 2
    table = ClassTable(
        old.starts.copy(), np.resize(old.labels, room), np.resize(old.values, room)
    )
    cdef Flat flat = flat_of(tree, table)
    cdef double[::1] space = np.empty(3 * flat.n_nodes)
    clip_shares(&flat, &directions[0], &space[0])
    return table.trimmed()
