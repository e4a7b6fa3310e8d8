"""Send rows down fitted trees."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    GROUP = 32  # rows that descend together, to overlap their waits for memory
    BATCH = 512  # rows that pass through one tree while it is in the cache

cdef struct Step:
    # A leaf leads to itself, so the rows of a group need not arrive together.
    float threshold
    int32_t feature
    int32_t left
    uint8_t missing_right
    uint8_t goes_on  # whether a child is a split

cdef struct Dense:
    const float* values
    Py_ssize_t n_features

cdef struct Sparse:
    const float* values
    const int32_t* features
    const int64_t* starts

ctypedef fused Matrix:
    Dense
    Sparse

STEP_DTYPE = np.dtype(
    [
        ("threshold", "f4"),
        ("feature", "i4"),
        ("left", "i4"),
        ("missing_right", "u1"),
        ("goes_on", "u1"),
    ],
    align=True,
)


@cython.final
cdef class Rows:
    """A C-ordered float32 array, or a float32 CSR matrix with sorted indices."""

    cdef readonly Py_ssize_t n_rows, n_features
    cdef bint is_dense
    cdef Dense dense
    cdef Sparse sparse
    cdef object owned

    def __init__(self, X, n_features):
        cdef const float[:, ::1] matrix
        cdef const float[::1] values
        cdef const int32_t[::1] features
        cdef const int64_t[::1] starts
        self.n_rows, self.n_features = X.shape
        if self.n_features != n_features:
            raise ValueError(f"X has {self.n_features} features, not {n_features}.")
        self.is_dense = isinstance(X, np.ndarray)
        if self.is_dense:
            self.owned = matrix = X
            self.dense = Dense(&matrix[0, 0], self.n_features)
            return
        self.owned = values, features, starts = (
            np.ascontiguousarray(X.data),
            np.ascontiguousarray(X.indices, np.int32),
            np.ascontiguousarray(X.indptr, np.int64),
        )
        self.sparse.starts = &starts[0]
        if values.shape[0]:
            self.sparse.values = &values[0]
            self.sparse.features = &features[0]


cdef inline float read(Matrix X, Py_ssize_t row, int32_t feature) noexcept nogil:
    cdef int64_t start, stop, middle
    if Matrix is Dense:
        return X.values[row * X.n_features + feature]
    else:
        start, stop = X.starts[row], X.starts[row + 1]
        while start < stop:
            middle = (start + stop) // 2
            if X.features[middle] == feature:
                return X.values[middle]
            if X.features[middle] < feature:
                start = middle + 1
            else:
                stop = middle
        return 0


cdef inline void descend(
    const Step* steps, Matrix X, Py_ssize_t row, int n, Py_ssize_t* leaves
) noexcept nogil:
    cdef int32_t nodes[GROUP]
    cdef uint8_t goes_right, goes_on = True
    cdef const Step* step
    cdef float value
    cdef int i
    for i in range(n):
        nodes[i] = 0
    while goes_on:
        goes_on = False
        for i in range(n):
            step = steps + nodes[i]
            value = read(X, row + i, step.feature)
            goes_right = value > step.threshold
            nodes[i] = step.left + (step.missing_right if isnan(value) else goes_right)
            goes_on |= step.goes_on
    for i in range(n):
        leaves[i] = nodes[i]


cdef void find_leaves(
    const Step* steps, Rows X, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t* leaves
) noexcept nogil:
    cdef Py_ssize_t row = start
    while X.is_dense and row + GROUP <= stop:
        descend(steps, X.dense, row, GROUP, leaves + row - start)
        row += GROUP
    for row in range(row, stop):
        if X.is_dense:
            descend(steps, X.dense, row, 1, leaves + row - start)
        else:
            descend(steps, X.sparse, row, 1, leaves + row - start)


cdef void write_steps(tree, Step[::1] steps):
    cdef const int32_t[::1] left = tree.left, feature = tree.feature
    cdef const float[::1] threshold = tree.float32_thresholds()
    cdef const uint8_t[::1] missing_left = tree.missing_left
    cdef Py_ssize_t node
    for node in range(left.shape[0]):
        if left[node] < 0:
            steps[node] = Step(INFINITY, 0, node, False, False)
        else:
            steps[node] = Step(
                threshold[node],
                feature[node],
                left[node],
                not missing_left[node],
                left[left[node]] >= 0 or left[left[node] + 1] >= 0,
            )


def leaves_of(tree, Rows X):
    """The leaf that each row reaches."""
    cdef Step[::1] steps = np.empty(len(tree.left), STEP_DTYPE)
    write_steps(tree, steps)
    result = np.empty(X.n_rows, np.intp)
    cdef Py_ssize_t[::1] leaves = result
    with nogil:
        find_leaves(&steps[0], X, 0, X.n_rows, &leaves[0])
    return result


@cython.final
cdef class Predictor:
    """Trees with a table of votes each, packed for summing. It never changes."""

    cdef Step[::1] steps
    cdef const int64_t[::1] tree_starts, vote_starts
    cdef const int32_t[::1] labels
    cdef const double[::1] votes

    def __init__(self, trees, tables):
        n_nodes = [len(tree.left) for tree in trees]
        self.tree_starts = np.cumsum([0] + n_nodes, dtype=np.int64)
        self.steps = np.empty(self.tree_starts[len(trees)], STEP_DTYPE)
        cdef Py_ssize_t i
        for i, tree in enumerate(trees):
            write_steps(tree, self.steps[self.tree_starts[i]:])
        sizes = [[0]] + [np.diff(table.starts) for table in tables]
        self.vote_starts = np.concatenate(sizes).cumsum(dtype=np.int64)
        self.labels = np.concatenate([table.labels for table in tables])
        self.votes = np.concatenate([table.values for table in tables])

    def add_votes(
        self, Rows X, double[:, ::1] totals, Py_ssize_t start, Py_ssize_t stop
    ):
        """Add the votes of all trees to totals[start:stop]."""
        cdef const int64_t* starts = &self.vote_starts[0]
        cdef const int32_t* labels = &self.labels[0]
        cdef const double* votes = &self.votes[0]
        cdef Py_ssize_t leaves[BATCH]
        cdef Py_ssize_t end, tree, first_node, row, node, i
        with nogil:
            while start < stop:
                end = min(start + BATCH, stop)
                for tree in range(self.tree_starts.shape[0] - 1):
                    first_node = self.tree_starts[tree]
                    find_leaves(&self.steps[first_node], X, start, end, leaves)
                    for row in range(start, end):
                        node = first_node + leaves[row - start]
                        for i in range(starts[node], starts[node + 1]):
                            totals[row, labels[i]] += votes[i]
                start = end
