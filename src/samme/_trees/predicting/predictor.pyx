"""Send rows down fitted trees.

Values are compared as keys: integers in the same order, with NaN lowest. A split sends
left the keys from `lowest` to `lowest + span`, so NaN needs no branch of its own.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from samme._trees.common cimport key_at_most, key_of

cdef enum:
    GROUP = 256  # rows that descend together, to overlap their waits for memory
    BATCH = 2048  # rows that pass through one tree while it is in the cache

cdef struct Step:
    # A leaf leads to itself, so a row may take more steps than it needs.
    uint32_t span
    uint32_t lowest
    int32_t feature
    int32_t left

cdef struct Dense:
    const uint32_t* keys
    Py_ssize_t stride

cdef struct Codes:
    const uint8_t* keys
    const int64_t* offsets
    Py_ssize_t stride

cdef struct Sparse:
    const uint32_t* keys
    const int32_t* features
    const int64_t* starts

ctypedef fused Matrix:
    Dense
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
    cdef Codes codes
    cdef Sparse sparse
    cdef object owned

    def __init__(self, X, n_features):
        cdef const uint32_t[:, ::1] keys
        cdef const int32_t[::1] features
        cdef const int64_t[::1] starts
        self.n_rows = X.shape[0]
        if X.shape[1] != n_features:
            raise ValueError(f"X has {X.shape[1]} features, not {n_features}.")
        if isinstance(X, np.ndarray):
            self.owned = keys = keys_of(X)
            self.dense = Dense(&keys[0, 0], n_features)
            return
        self.owned = keys, features, starts = (
            keys_of(X.data[None]),
            np.ascontiguousarray(X.indices, np.int32),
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


cdef inline uint32_t read(Matrix X, Py_ssize_t row, int32_t feature) noexcept nogil:
    cdef int64_t start, stop, middle
    if Matrix is Dense:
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
    return step.left + (read(X, row, step.feature) - step.lowest > step.span)


cdef inline void descend(
    const Step* steps, Matrix X, Py_ssize_t first, Py_ssize_t n, Py_ssize_t* leaves
) noexcept nogil:
    cdef Py_ssize_t moving[GROUP]
    cdef Py_ssize_t i, row, node, n_left
    for i in range(n):
        moving[i], leaves[i] = i, 0
    while n:
        for i in range(n):
            row = moving[i]
            node = child(steps + leaves[row], X, first + row)
            node = child(steps + node, X, first + row)
            leaves[row] = child(steps + node, X, first + row)
        n_left = 0
        for i in range(n):
            row = moving[n_left] = moving[i]
            n_left += steps[leaves[row]].left != leaves[row]
        n = n_left


cdef void find_leaves(
    const Step* steps, Rows X, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* leaves
) noexcept nogil:
    cdef Py_ssize_t n
    while start < stop:
        n = min(stop - start, <Py_ssize_t> GROUP)
        if X.dense.keys:
            descend(steps, X.dense, start, n, leaves)
        elif X.codes.keys:
            descend(steps, X.codes, start, n, leaves)
        else:
            descend(steps, X.sparse, start, n, leaves)
        start += n
        leaves += n


@cython.final
cdef class Router:
    """A tree packed for descending. `codes` are its thresholds, for binned rows."""

    cdef uint32_t[:, ::1] steps

    def __init__(self, tree, const uint32_t[::1] codes=None):
        cdef const int32_t[::1] left = tree.left, feature = tree.feature
        cdef const double[::1] threshold = tree.threshold
        cdef const uint8_t[::1] missing_left = tree.missing_left
        self.steps = np.empty((left.shape[0], 4), np.uint32)
        cdef Step* steps = <Step*> &self.steps[0, 0]
        cdef uint32_t below, lowest
        cdef Py_ssize_t node
        for node in range(left.shape[0]):
            steps[node] = Step(0xFFFFFFFFU, 0, 0, node)
            if left[node] >= 0:
                below = key_at_most(threshold[node]) if codes is None else codes[node]
                lowest = not missing_left[node]
                steps[node] = Step(below - lowest, lowest, feature[node], left[node])

    def write_leaves(
        self, Rows X, Py_ssize_t[::1] leaves, Py_ssize_t start, Py_ssize_t stop
    ):
        with nogil:
            find_leaves(<Step*> &self.steps[0, 0], X, start, stop, &leaves[start])

    def leaves(self, Rows X):
        """The leaf that each row reaches."""
        leaves = np.empty(X.n_rows, np.intp)
        self.write_leaves(X, leaves, 0, X.n_rows)
        return leaves


@cython.final
cdef class Predictor:
    """Trees with a table of votes each, packed for summing. It never changes."""

    cdef const uint32_t[:, ::1] steps
    cdef const int64_t[::1] tree_starts, vote_starts
    cdef const int32_t[::1] labels
    cdef const double[::1] votes

    def __init__(self, trees, tables):
        steps = [np.asarray(Router(tree).steps) for tree in trees]
        self.tree_starts = np.cumsum([0, *map(len, steps)], dtype=np.int64)
        self.steps = np.concatenate(steps)
        sizes = [[0]] + [np.diff(table.starts) for table in tables]
        self.vote_starts = np.concatenate(sizes).cumsum(dtype=np.int64)
        self.labels = np.concatenate([table.labels for table in tables])
        self.votes = np.concatenate([table.values for table in tables])

    def add_votes(
        self, Rows X, double[:, ::1] totals, Py_ssize_t first, Py_ssize_t last
    ):
        """Add the votes of the trees numbered from `first` up to `last`."""
        cdef const int32_t* labels = &self.labels[0]
        cdef const double* votes = &self.votes[0]
        cdef const int64_t* starts
        cdef const Step* steps
        cdef Py_ssize_t leaves[BATCH]
        cdef Py_ssize_t start = 0, end, tree, row, node, i
        cdef double* total
        with nogil:
            while start < X.n_rows:
                end = min(start + BATCH, X.n_rows)
                for tree in range(first, last):
                    steps = <Step*> &self.steps[self.tree_starts[tree], 0]
                    starts = &self.vote_starts[self.tree_starts[tree]]
                    find_leaves(steps, X, start, end, leaves)
                    for row in range(start, end):
                        node, total = leaves[row - start], &totals[row, 0]
                        for i in range(starts[node], starts[node + 1]):
                            total[labels[i]] += votes[i]
                start = end
