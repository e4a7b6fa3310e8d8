"""Give a tree that was grown on a sample the leaves and statistics of all rows."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t

from samme._trees.common cimport gini

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree


def snap_to_bins(tree, bins):
    """Move thresholds out of the bins that they cut; return the last left codes."""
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


def tally(
    Py_ssize_t n_nodes,
    const Py_ssize_t[::1] leaves,
    const int32_t[::1] labels,
    const int32_t[::1] order,
    const double[::1] weights,
):
    """Group by leaf and class some rows in order of class, with weights[order].

    Return each row's group, and each group's leaf, class, weight and count.
    """
    cdef Py_ssize_t n_rows = leaves.shape[0], i, leaf, group, first = 0, n = 0
    result = [np.empty(n_rows, t) for t in (np.int32, np.intp, np.int32, float, float)]
    cdef int32_t[::1] groups = result[0], group_labels = result[2]
    cdef Py_ssize_t[::1] group_leaves = result[1]
    cdef double[::1] totals = result[3], counts = result[4]
    cdef int32_t[::1] latest = np.full(n_nodes, -1, np.int32)  # each leaf's group
    with nogil:
        for i in range(n_rows):
            if i and labels[i] != labels[i - 1]:
                first = n
            leaf = leaves[i]
            # Opening a group that may not be needed spares a branch.
            group_leaves[n], group_labels[n] = leaf, labels[i]
            totals[n] = counts[n] = 0
            group = max(latest[leaf], n * (latest[leaf] < first))
            groups[i] = latest[leaf] = group
            n += group == n
            totals[group] += weights[order[i]]
            counts[group] += weights[order[i]] > 0
    return [result[0]] + [array[:n].copy() for array in result[1:]]


def refill(
    tree,
    const Py_ssize_t[::1] leaves,
    const int32_t[::1] labels,
    const double[::1] totals,
    counts,
):
    """The tree with these weights in its leaves, in order of class, and these counts.

    Weights are rounded to float32 and all else follows from them, so a saved model
    needs no more. Impurities are Gini's.
    """
    cdef const int32_t[::1] left = tree.left
    cdef Py_ssize_t n_nodes = left.shape[0], i = 0, j, node, first, n = 0
    statistics = counts.astype(np.float32), np.zeros(n_nodes), np.zeros(n_nodes)
    cdef float[::1] count = statistics[0]
    cdef double[::1] weight = statistics[1], impurity = statistics[2]
    cdef Py_ssize_t[::1] splits = np.empty(n_nodes, np.intp)  # the deepest first
    cdef Py_ssize_t n_splits = 0
    for node in reversed(range(n_nodes)):
        splits[n_splits] = node
        n_splits += left[node] >= 0
    cdef double[::1] held = np.zeros(n_nodes)  # of the class at hand
    entries = [np.empty(leaves.shape[0], kind) for kind in (np.intp, np.int32, float)]
    cdef Py_ssize_t[::1] entry_leaves = entries[0]
    cdef int32_t[::1] entry_labels = entries[1]
    cdef double[::1] shares = entries[2]
    cdef int32_t label
    while i < leaves.shape[0]:
        first, label = n, labels[i]
        while i < leaves.shape[0] and labels[i] == label:
            entry_leaves[n], entry_labels[n] = leaves[i], label
            n += (held[leaves[i]] == 0) & (totals[i] > 0)
            held[leaves[i]] += totals[i]
            i += 1
        for j in range(first, n):
            held[entry_leaves[j]] = shares[j] = <float> held[entry_leaves[j]]
        for j in range(n_splits):
            held[splits[j]] = held[left[splits[j]]] + held[left[splits[j]] + 1]
        for node in range(n_nodes):
            impurity[node] += weight[node] * held[node]
            weight[node] += held[node]
            held[node] = 0
    for j in range(n_splits):
        count[splits[j]] = count[left[splits[j]]] + count[left[splits[j]] + 1]
    for node in range(n_nodes):
        impurity[node] = gini(impurity[node], weight[node]) / weight[node]
    for j in range(n):
        shares[j] /= weight[entry_leaves[j]]
    table = ClassTable.from_entries(*[array[:n] for array in entries], n_nodes)
    return Tree(*tree[:4], *statistics, table)
