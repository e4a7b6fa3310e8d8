"""Fill a tree's leaves from all rows, whichever of them it was grown on."""

import numpy as np

from libc.string cimport memset

from samme._trees.common cimport gini
from samme._trees.forest cimport flat_of

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree

GROUP_DTYPE = np.dtype(
    [("weight", "f8"), ("leaf", "i4"), ("label", "i4"), ("count", "i4")], align=True
)


cdef BinEdges edges_of(bins) except *:
    cdef const int64_t[::1] starts = bins.starts
    cdef const float[::1] lows = bins.lows, highs = bins.highs
    return BinEdges(&starts[0], &lows[0], &highs[0])


cdef void snap(Flat* tree, BinEdges bins, uint32_t* codes) noexcept nogil:
    """Move thresholds out of the bins that they cut, and give the last left codes."""
    cdef int64_t node, first, last, end, half, n
    for node in range(tree.n_nodes):
        if tree.left[node] < 0:
            continue
        first = bins.starts[tree.feature[node]]
        last, end = first + 1, bins.starts[tree.feature[node] + 1]
        n = end - last
        while n > 1:
            half = n >> 1
            last += half * (bins.highs[last + half] <= tree.threshold[node])
            n -= half
        if last + 1 < end and bins.lows[last + 1] <= tree.threshold[node]:
            tree.threshold[node] = (<double> bins.highs[last] + bins.lows[last + 1]) / 2
        codes[node] = last - first


cdef Py_ssize_t tally_rows(
    Py_ssize_t n_rows,
    const int32_t* leaves,
    const int32_t* labels,
    const double* weights,
    Py_ssize_t n_nodes,
    int32_t* latest,
    int32_t* numbers,
    Group* groups,
) noexcept nogil:
    """Group rows that are in order of class, and return the number of groups.

    `numbers` gets each row's group. `latest` is space for each leaf's.
    """
    cdef int32_t first = 0, n = 0, label = -1, number
    cdef Py_ssize_t i
    memset(latest, 255, n_nodes * sizeof(int32_t))
    for i in range(n_rows):
        if labels[i] != label:
            first, label = n, labels[i]
        number = latest[leaves[i]]
        if number < first:
            groups[n] = Group(0, leaves[i], label, 0)
            number = latest[leaves[i]] = n
            n += 1
        numbers[i] = number
        groups[number].weight += weights[i]
        groups[number].count += weights[i] > 0
    return n


cdef void gather_weights(
    Flat* tree, const Group* groups, Py_ssize_t n_groups, int32_t* latest
) noexcept nogil:
    """Put the classes' weights where the shares go, from groups in order of class."""
    cdef int64_t* starts = tree.starts
    cdef Py_ssize_t i, place
    cdef Group group
    memset(starts, 0, (tree.n_nodes + 1) * sizeof(int64_t))
    memset(latest, 255, tree.n_nodes * sizeof(int32_t))
    for i in range(n_groups):
        if groups[i].weight > 0:
            starts[groups[i].leaf] += latest[groups[i].leaf] != groups[i].label
            latest[groups[i].leaf] = groups[i].label
    for i in range(tree.n_nodes):
        starts[i + 1] += starts[i]
    memset(tree.shares, 0, starts[tree.n_nodes] * sizeof(double))
    memset(latest, 255, tree.n_nodes * sizeof(int32_t))
    for i in reversed(range(n_groups)):  # each leaf is filled from its end
        group = groups[i]
        if group.weight > 0:
            starts[group.leaf] -= latest[group.leaf] != group.label
            place = starts[group.leaf]
            latest[group.leaf] = tree.labels[place] = group.label
            tree.shares[place] += group.weight


cdef void share_exactly(Flat* tree) noexcept nogil:
    """Turn the gathered weights into shares."""
    cdef Py_ssize_t node, i
    cdef double top, total
    for node in range(tree.n_nodes):
        top = total = 0
        for i in range(tree.starts[node], tree.starts[node + 1]):
            top = max(top, tree.shares[i])
            total += tree.shares[i]
        for i in range(tree.starts[node], tree.starts[node + 1]):
            # Classes that differ by rounding alone tie, so the first wins.
            if tree.shares[i] > top * (1 - 1e-12):
                tree.shares[i] = top
            tree.shares[i] /= total


cdef void derive_statistics(
    Flat* tree, const Group* groups, Py_ssize_t n_groups, double* space
) noexcept nogil:
    """Round the gathered weights to float32, and derive all else from them and from the
    leaves' counts, so that a saved model needs no more. `space` is for two numbers a
    node. Impurities are Gini's.
    """
    cdef Py_ssize_t n_nodes = tree.n_nodes, n_splits = 0, i = 0, j, node
    cdef double* held = space  # of the class at hand
    cdef double* weight = tree.weight
    cdef double* pairs = tree.impurity
    cdef int32_t* splits = <int32_t*> (space + n_nodes)  # the deepest first
    cdef int32_t* n_read = splits + n_nodes
    cdef int32_t label
    for node in reversed(range(n_nodes)):
        splits[n_splits] = node
        n_splits += tree.left[node] >= 0
        held[node] = weight[node] = pairs[node] = n_read[node] = 0
    while i < n_groups:
        label = groups[i].label
        while i < n_groups and groups[i].label == label:
            node = groups[i].leaf
            if groups[i].weight > 0 and held[node] == 0:
                j = tree.starts[node] + n_read[node]
                held[node] = tree.shares[j] = <float> tree.shares[j]
                n_read[node] += 1
            i += 1
        for j in range(n_splits):
            node = tree.left[splits[j]]
            held[splits[j]] = held[node] + held[node + 1]
        for node in range(n_nodes):
            pairs[node] += weight[node] * held[node]
            weight[node] += held[node]
            held[node] = 0
    for j in range(n_splits):
        node = tree.left[splits[j]]
        tree.count[splits[j]] = tree.count[node] + tree.count[node + 1]
    for node in range(n_nodes):
        tree.impurity[node] = gini(pairs[node], weight[node]) / weight[node]
        for j in range(tree.starts[node], tree.starts[node + 1]):
            tree.shares[j] /= weight[node]


def snap_to_bins(tree, bins):
    cdef Flat flat = flat_of(tree)
    cdef uint32_t[::1] codes = np.zeros(flat.n_nodes, np.uint32)
    snap(&flat, edges_of(bins), &codes[0])
    return codes.base


def tally(
    Py_ssize_t n_nodes,
    const int32_t[::1] leaves,
    const int32_t[::1] labels,
    const double[::1] weights,
):
    """Each row's group, and each group's leaf, class, weight and count."""
    cdef Py_ssize_t n = leaves.shape[0]
    cdef Group[::1] groups = np.empty(n, GROUP_DTYPE)
    cdef int32_t[::1] numbers = np.empty(n, np.int32)
    cdef int32_t[::1] latest = np.empty(n_nodes, np.int32)
    with nogil:
        n = tally_rows(
            n,
            &leaves[0],
            &labels[0],
            &weights[0],
            n_nodes,
            &latest[0],
            &numbers[0],
            &groups[0],
        )
    kinds = {"leaf": np.intp, "label": np.int32, "weight": float, "count": float}
    return numbers.base, *[groups.base[name][:n].astype(kinds[name]) for name in kinds]


def refill(tree, leaves, labels, weights, counts):
    """The tree with these counts, and these weights, in order of class, in leaves."""
    cdef Py_ssize_t n_nodes = len(tree.left), n = len(leaves)
    cdef Group[::1] groups = np.empty(n, GROUP_DTYPE)
    cdef double[::1] space = np.empty(2 * n_nodes)
    for name, values in ("leaf", leaves), ("label", labels), ("weight", weights):
        groups.base[name] = values
    statistics = counts.astype(np.float32), np.empty(n_nodes), np.empty(n_nodes)
    tree = Tree(*tree[:4], *statistics, ClassTable.empty(n_nodes, n))
    cdef Flat flat = flat_of(tree)
    gather_weights(&flat, &groups[0], n, <int32_t*> &space[0])
    derive_statistics(&flat, &groups[0], n, &space[0])
    return tree._replace(shares=tree.shares.trimmed())
