"""Send rows down fitted trees.

Values are compared as keys: integers in the same order, with NaN lowest. A split sends
left the keys from `lowest` to `highest`, so NaN needs no branch of its own.
"""

import numpy as np

cimport cython
from libc.math cimport ceil
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from samme._trees.common cimport MISSING, key_at_most, key_of, prefetch

cdef enum:
    ABREAST = 8  # rows that descend in turn, to overlap their waits for memory
    GROUP = 128  # rows, of which those that have not arrived go on together
    BATCH = 2048  # rows that pass through one tree while it is in the cache

cdef struct Step:
    # A leaf leads to itself, so a row may take more steps than it needs.
    uint32_t highest
    uint32_t lowest
    uint32_t feature
    uint32_t left

cdef struct Route:
    const Step* steps
    int usual_depth

cdef struct Dense:
    const uint32_t* keys
    Py_ssize_t stride

cdef struct Complete:
    # Dense with no NaN, which spares each step a subtraction.
    const uint32_t* keys
    Py_ssize_t stride

cdef struct Codes:
    const uint8_t* keys
    const int64_t* offsets
    Py_ssize_t stride

cdef struct Sparse:
    const uint32_t* keys
    const uint32_t* features
    const int64_t* starts

ctypedef fused Matrix:
    Dense
    Complete
    Codes
    Sparse


def keys_of(const cython.floating[:, :] X):
    result = np.empty((X.shape[0], X.shape[1]), np.uint32)
    cdef uint32_t[:, ::1] keys = result
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(X.shape[0]):
            for j in range(X.shape[1]):
                keys[i, j] = key_of(<float> X[i, j])
    return result


@cython.final
cdef class Rows:
    """The keys of a float array, or of a CSR matrix with sorted indices."""

    cdef readonly Py_ssize_t n_rows
    cdef Dense dense
    cdef Complete complete
    cdef Codes codes
    cdef Sparse sparse
    cdef object owned

    def __init__(self, X, n_features):
        cdef const uint32_t[:, ::1] keys
        cdef const uint32_t[::1] features
        cdef const int64_t[::1] starts
        self.n_rows = X.shape[0]
        if X.shape[1] != n_features:
            raise ValueError(f"X has {X.shape[1]} features, not {n_features}.")
        if isinstance(X, np.ndarray):
            self.owned = keys = keys_of(X)
            if np.min(keys, initial=1) == MISSING:
                self.dense = Dense(&keys[0, 0], n_features)
            else:
                self.complete = Complete(&keys[0, 0], n_features)
            return
        self.owned = keys, features, starts = (
            keys_of(X.data[None]),
            np.ascontiguousarray(X.indices, np.uint32),
            np.ascontiguousarray(X.indptr, np.int64),
        )
        self.sparse.starts = &starts[0]
        if features.shape[0]:
            self.sparse.keys = &keys[0, 0]
            self.sparse.features = &features[0]

    @staticmethod
    def of_codes(const uint8_t[:, :, ::1] codes, const int64_t[::1] offsets):
        """Binned rows, whose keys are their codes."""
        cdef Rows rows = Rows.__new__(Rows)
        rows.n_rows, rows.owned = codes.shape[1], (codes, offsets)
        rows.codes = Codes(&codes[0, 0, 0], &offsets[0], codes.shape[2])
        return rows


cdef inline uint32_t read(Matrix X, Py_ssize_t row, uint32_t feature) noexcept nogil:
    cdef int64_t start, stop, middle
    if Matrix is Dense or Matrix is Complete:
        return (X.keys + row * X.stride)[feature]
    elif Matrix is Codes:
        return (X.keys + row * X.stride)[X.offsets[feature]]
    else:
        start, stop = X.starts[row], X.starts[row + 1]
        while start < stop:
            middle = (start + stop) // 2
            if X.features[middle] == feature:
                return X.keys[middle]
            if X.features[middle] < feature:
                start = middle + 1
            else:
                stop = middle
        return key_of(0)


cdef inline uint32_t child(const Step* step, Matrix X, Py_ssize_t row) noexcept nogil:
    cdef uint32_t key = read(X, row, step.feature)
    if Matrix is Complete:
        return step.left + (key > step.highest)
    else:
        return step.left + (key - step.lowest > step.highest - step.lowest)


cdef inline void advance(
    const Step* steps, Matrix X, Py_ssize_t* rows, uint32_t* nodes, int n_steps
) noexcept nogil:
    cdef uint32_t a, b, c, d, e, f, g, h
    cdef int _
    a, b, c, d = nodes[0], nodes[1], nodes[2], nodes[3]
    e, f, g, h = nodes[4], nodes[5], nodes[6], nodes[7]
    for _ in range(n_steps):
        a, b = child(steps + a, X, rows[0]), child(steps + b, X, rows[1])
        c, d = child(steps + c, X, rows[2]), child(steps + d, X, rows[3])
        e, f = child(steps + e, X, rows[4]), child(steps + f, X, rows[5])
        g, h = child(steps + g, X, rows[6]), child(steps + h, X, rows[7])
    nodes[0], nodes[1], nodes[2], nodes[3] = a, b, c, d
    nodes[4], nodes[5], nodes[6], nodes[7] = e, f, g, h


cdef inline void descend(
    Route route, Matrix X, Py_ssize_t first, Py_ssize_t n, Py_ssize_t* leaves
) noexcept nogil:
    cdef Py_ssize_t rows[GROUP + ABREAST]
    cdef uint32_t nodes[GROUP + ABREAST]
    cdef Py_ssize_t i, row, n_left
    cdef uint32_t node
    cdef int n_steps = route.usual_depth
    for i in range(n):
        rows[i], nodes[i] = first + i, 0
    while n:
        for i in range(n, n + ABREAST):
            rows[i], nodes[i] = first, 0
        for i in range((n + ABREAST - 1) // ABREAST):
            advance(route.steps, X, rows + i * ABREAST, nodes + i * ABREAST, n_steps)
        n_left = 0
        for i in range(n):
            row, node = rows[i], nodes[i]
            rows[n_left], nodes[n_left], leaves[row - first] = row, node, node
            n_left += route.steps[node].left != node
        n, n_steps = n_left, 3


cdef void find_leaves(
    Route route, Rows X, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* leaves
) noexcept nogil:
    cdef Py_ssize_t n
    while start < stop:
        n = min(stop - start, <Py_ssize_t> GROUP)
        if X.complete.keys:
            descend(route, X.complete, start, n, leaves)
        elif X.dense.keys:
            descend(route, X.dense, start, n, leaves)
        elif X.codes.keys:
            descend(route, X.codes, start, n, leaves)
        else:
            descend(route, X.sparse, start, n, leaves)
        start += n
        leaves += n


@cython.final
cdef class Router:
    """A tree packed for descending. `codes` are its thresholds, for binned rows."""

    cdef uint32_t[:, ::1] steps
    cdef Route route

    def __init__(self, tree, const uint32_t[::1] codes=None):
        cdef const int32_t[::1] left = tree.left, feature = tree.feature
        cdef const double[::1] threshold = tree.threshold
        cdef const uint8_t[::1] missing_left = tree.missing_left
        cdef const float[::1] count = tree.count
        self.steps = np.empty((left.shape[0], 4), np.uint32)
        cdef Step* steps = <Step*> &self.steps[0, 0]
        cdef uint32_t key
        cdef Py_ssize_t i
        cdef double n_steps = 0  # that all the training rows took
        for i in range(left.shape[0]):
            steps[i] = Step(0xFFFFFFFFU, 0, 0, i)
            if left[i] >= 0:
                key = key_at_most(threshold[i]) if codes is None else codes[i]
                steps[i] = Step(key, not missing_left[i], feature[i], left[i])
                n_steps += count[i]
        n_steps = ceil(n_steps / max(count[0], 1))
        self.route = Route(steps, <int> min(max(n_steps, 0), 32))

    def write_leaves(
        self, Rows X, Py_ssize_t[::1] leaves, Py_ssize_t start, Py_ssize_t stop
    ):
        with nogil:
            find_leaves(self.route, X, start, stop, &leaves[start])

    def leaves(self, Rows X):
        """The leaf that each row reaches."""
        leaves = np.empty(X.n_rows, np.intp)
        self.write_leaves(X, leaves, 0, X.n_rows)
        return leaves


cdef struct Voter:
    Route route
    const int64_t* starts
    const int32_t* labels
    const double* votes
    Py_ssize_t width  # the entries of every node, or 0 if `starts` must tell


@cython.final
cdef class Predictor:
    """Trees with a table of votes each, packed for summing. It never changes."""

    cdef list owned
    cdef Voter* voters

    def __init__(self, trees, tables, n_classes):
        cdef const int64_t[::1] starts
        cdef const int32_t[::1] labels
        cdef const double[::1] votes
        cdef Py_ssize_t i, width
        self.owned = [bytearray(len(trees) * sizeof(Voter))]
        self.voters = <Voter*> <char*> self.owned[0]
        for i, (tree, table) in enumerate(zip(trees, tables)):
            router = Router(tree)
            starts, labels, votes, width = table.starts, table.labels, table.values, 0
            if starts[1] == 1 and labels.shape[0] == len(tree.left):  # as in SAMME
                width = 1
            elif n_classes * len(tree.left) <= 8 * len(table.values):
                # Lists of uneven length cost more in wrong guesses than zeros do.
                votes, width = table.to_dense(n_classes).ravel(), n_classes
            self.owned += router, starts, labels, votes
            self.voters[i] = Voter(
                (<Router> router).route, &starts[0], &labels[0], &votes[0], width
            )

    def add_votes(
        self, Rows X, double[:, ::1] totals, Py_ssize_t first, Py_ssize_t last
    ):
        """Add the votes of the trees numbered from `first` up to `last`."""
        cdef Py_ssize_t leaves[BATCH]
        cdef Py_ssize_t start = 0, n, tree
        cdef Voter voter
        with nogil:
            while start < X.n_rows:
                n = min(<Py_ssize_t> BATCH, X.n_rows - start)
                for tree in range(first, last):
                    voter = self.voters[tree]
                    find_leaves(voter.route, X, start, start + n, leaves)
                    vote(voter, leaves, n, &totals[start, 0], totals.shape[1])
                start += n


cdef inline void vote(
    Voter voter, Py_ssize_t* leaves, Py_ssize_t n, double* total, Py_ssize_t n_classes
) noexcept nogil:
    cdef Py_ssize_t row, leaf, i
    for row in range(n):
        leaf = leaves[row]
        if voter.width == 1:
            total[voter.labels[leaf]] += voter.votes[leaf]
        elif voter.width:
            prefetch(voter.votes + leaves[min(row + 16, n - 1)] * n_classes)
            for i in range(n_classes):
                total[i] += voter.votes[leaf * n_classes + i]
        else:
            for i in range(voter.starts[leaf], voter.starts[leaf + 1]):
                total[voter.labels[i]] += voter.votes[i]
        total += n_classes
