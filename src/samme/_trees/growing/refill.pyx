"""Give a tree that was grown on a sample the leaves and statistics of all rows."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from samme._trees.common cimport gini

from samme._algorithm.table import ClassTable

cdef struct Tally:
    # Of one class in one node.
    double weight
    int32_t count
    int32_t group

TALLY_DTYPE = np.dtype([("weight", "f8"), ("count", "i4"), ("group", "i4")])


def snap_to_bins(tree, bins):
    """Move each threshold out of any bin that it cuts, and return the last left codes."""
    cdef const int32_t[::1] left = tree.left, feature = tree.feature
    cdef const int64_t[::1] starts = bins.starts
    cdef const float[::1] lows = bins.lows, highs = bins.highs
    cdef double[::1] threshold = tree.threshold
    cdef uint32_t[::1] codes = np.zeros(left.shape[0], np.uint32)
    cdef int64_t node, last, end, half, n
    for node in range(left.shape[0]):
        if left[node] < 0:
            continue
        last, end = starts[feature[node]] + 1, starts[feature[node] + 1]
        n = end - last
        while n > 1:
            half = n >> 1
            last += half * (highs[last + half] <= threshold[node])
            n -= half
        if last + 1 < end and lows[last + 1] <= threshold[node]:
            threshold[node] = (<double> highs[last] + lows[last + 1]) / 2
        codes[node] = last - starts[feature[node]]
    return np.asarray(codes)


def refill(
    tree,
    const Py_ssize_t[::1] leaves,
    const int32_t[::1] order,
    const int32_t[::1] class_ends,
    const double[::1] weights,
):
    """`leaves` are those of the rows in `order`, which is by class.

    Return the tree, each row's group of one leaf and one class, and each group's leaf
    and class. The tree's own arrays are overwritten, with Gini impurities.
    """
    cdef const int32_t[::1] left = tree.left
    cdef double[::1] weight = tree.weight, impurity = tree.impurity
    cdef float[::1] count = tree.count
    cdef Py_ssize_t n_nodes = left.shape[0], n_rows = order.shape[0]
    cdef Py_ssize_t most = min(n_rows, class_ends.shape[0] * n_nodes)
    cdef Py_ssize_t[::1] groups = np.empty(n_rows, np.intp)
    cdef Py_ssize_t[::1] group_leaves = np.empty(most, np.intp)
    cdef int32_t[::1] group_labels = np.empty(most, np.int32)
    cdef double[::1] group_weights = np.empty(most)
    cdef Tally[::1] tallies = np.zeros(n_nodes, TALLY_DTYPE)
    cdef Tally* tally
    cdef Tally* pair
    cdef Py_ssize_t k, i, node, start = 0, n = 0
    weight[:], impurity[:], count[:] = 0, 0, 0
    with nogil:
        for k in range(class_ends.shape[0]):
            for i in range(start, class_ends[k]):
                tally = &tallies[leaves[i]]
                tally.weight += weights[order[i]]
                tally.count += weights[order[i]] > 0
                tally.group = 1
            for node in reversed(range(n_nodes)):
                tally = &tallies[node]
                if left[node] >= 0:
                    pair = &tallies[left[node]]
                    tally.weight = pair[0].weight + pair[1].weight
                    tally.count = pair[0].count + pair[1].count
                elif tally.group:
                    tally.group, group_leaves[n], group_labels[n] = n, node, k
                    group_weights[n] = tally.weight
                    n += 1
                impurity[node] += weight[node] * tally.weight
                weight[node] += tally.weight
                count[node] += tally.count
            for i in range(start, class_ends[k]):
                groups[order[i]] = tallies[leaves[i]].group
            memset(&tallies[0], 0, n_nodes * sizeof(Tally))
            start = class_ends[k]
        for node in range(n_nodes):
            impurity[node] = gini(impurity[node], weight[node]) / weight[node]
    by_group = np.asarray(group_leaves[:n]), np.asarray(group_labels[:n])
    shares = np.asarray(group_weights[:n]) / tree.weight[by_group[0]]
    table = ClassTable.from_entries(*by_group, shares, n_nodes)
    return tree._replace(shares=table), np.asarray(groups), *by_group
