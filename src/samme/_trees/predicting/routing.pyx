"""Send rows down fitted trees.

Values are compared as keys: integers in the same order, with NaN lowest. A split sends
left the keys from `lowest` to `highest`, so NaN needs no branch of its own.
"""

import numpy as np

cimport cython
from libc.math cimport ceil

from samme._trees.common cimport MISSING, key_at_most, key_of
from samme._trees.forest cimport flat_of

from samme._layout import as_dense, is_mostly_zero

cdef enum:
    ABREAST = 8  # rows that descend in turn, to overlap their waits for memory
    GROUP = 128  # rows, of which those that have not arrived go on together
    MARK_WORDS = 8  # for each sparse row: one cache line
    MOST_FILLED_IN = 4_000_000  # values of a sparse table, since dense ones are faster

ctypedef fused Matrix:
    Dense
    Complete
    Codes
    Tile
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


cdef class Rows:
    """The keys of a float array, or of a CSR matrix with sorted indices."""

    def __init__(self, X, n_features):
        cdef const uint32_t[:, ::1] keys
        cdef const uint32_t[::1] features
        cdef const int64_t[::1] starts
        cdef uint64_t[::1] marks
        cdef Py_ssize_t row, i
        self.n_rows = X.shape[0]
        if X.shape[1] != n_features:
            raise ValueError(f"X has {X.shape[1]} features, not {n_features}.")
        is_small = X.shape[0] * X.shape[1] <= MOST_FILLED_IN
        if isinstance(X, np.ndarray) or is_small and not is_mostly_zero(X):
            self.owned = keys = keys_of(as_dense(X))
            if np.min(keys, initial=1) == MISSING:
                self.dense = Dense(&keys[0, 0], n_features)
            else:
                self.complete = Complete(&keys[0, 0], n_features)
            return
        self.owned = keys, features, starts, marks = (
            keys_of(X.data.reshape(1, -1)),
            np.ascontiguousarray(X.indices, np.uint32),
            np.ascontiguousarray(X.indptr, np.int64),
            np.zeros(self.n_rows * MARK_WORDS + 1, np.uint64),
        )
        for row in range(self.n_rows):
            for i in range(starts[row], starts[row + 1]):
                marks[mark_word(row, features[i])] |= 1ULL << features[i] % 64
        self.sparse.starts, self.sparse.marks = &starts[0], &marks[0]
        if features.shape[0]:
            self.sparse.keys = &keys[0, 0]
            self.sparse.features = &features[0]

    @staticmethod
    def of_codes(const uint8_t[:, :, ::1] codes, const int64_t[::1] offsets):
        """Binned rows, whose keys are their codes."""
        cdef Rows rows = Rows.__new__(Rows)
        rows.n_rows, rows.owned = codes.shape[1], (codes, offsets)
        rows.codes = Codes(&codes[0, 0, 0], &offsets[0], codes.shape[2])
        if codes.shape[0] == 1 and np.min(codes) != MISSING:
            rows.tile = Tile(rows.codes.keys, rows.codes.stride)
        return rows

    cdef void find_leaves(
        self, Route route, Py_ssize_t start, Py_ssize_t stop, int32_t* leaves
    ) noexcept nogil:
        cdef Py_ssize_t n
        while start < stop:
            n = min(stop - start, <Py_ssize_t> GROUP)
            if self.complete.keys:
                descend(route, self.complete, start, n, leaves)
            elif self.dense.keys:
                descend(route, self.dense, start, n, leaves)
            elif self.tile.keys:
                descend(route, self.tile, start, n, leaves)
            elif self.codes.keys:
                descend(route, self.codes, start, n, leaves)
            else:
                walk(route.steps, self.sparse, start, n, leaves)
            start += n
            leaves += n


cdef inline Py_ssize_t mark_word(Py_ssize_t row, uint32_t feature) noexcept nogil:
    return row * MARK_WORDS + feature // 64 % MARK_WORDS


cdef inline uint32_t read(Matrix X, Py_ssize_t row, uint32_t feature) noexcept nogil:
    cdef int64_t start, n
    if Matrix is Dense or Matrix is Complete or Matrix is Tile:
        return (X.keys + row * X.stride)[feature]
    elif Matrix is Codes:
        return (X.keys + row * X.stride)[X.offsets[feature]]
    else:
        if not X.marks[mark_word(row, feature)] >> feature % 64 & 1:
            return key_of(0)
        start = X.starts[row]
        n = X.starts[row + 1] - start
        while n > 1:
            start += (n >> 1) * (X.features[start + (n >> 1)] <= feature)
            n -= n >> 1
        return X.keys[start] if X.features[start] == feature else key_of(0)


cdef inline uint32_t child(const Step* step, Matrix X, Py_ssize_t row) noexcept nogil:
    cdef uint32_t key = read(X, row, step.feature)
    if Matrix is Complete or Matrix is Tile:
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
    Route route, Matrix X, Py_ssize_t first, Py_ssize_t n, int32_t* leaves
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


cdef inline void walk(
    const Step* steps, Sparse X, Py_ssize_t first, Py_ssize_t n, int32_t* leaves
) noexcept nogil:
    """Row by row, with branches: most go the way of 0, so the guess is nearly free."""
    cdef Py_ssize_t row
    cdef const Step* step
    for row in range(first, first + n):
        step = steps
        while step.left != step - steps:
            step = steps + child(step, X, row)
        leaves[row - first] = step - steps


cdef Route route_of(Flat* tree, const uint32_t* codes, Step* steps) noexcept nogil:
    """Pack a tree for descending. `codes` are its thresholds, for binned rows."""
    cdef uint32_t key, lowest
    cdef Py_ssize_t i
    cdef double n_steps = 0  # that all the training rows took
    for i in range(tree.n_nodes):
        steps[i] = Step(0xFFFFFFFFU, 0, 0, i)
        if tree.left[i] >= 0:
            key = codes[i] if codes else key_at_most(tree.threshold[i])
            lowest = not tree.missing_left[i]
            steps[i] = Step(key, lowest, tree.feature[i], tree.left[i])
            n_steps += tree.count[i]
    n_steps = ceil(n_steps / max(tree.count[0], 1))
    return Route(steps, <int> min(max(n_steps, 0), 32))


cdef class Router:
    def __init__(self, tree, const uint32_t[::1] codes=None):
        cdef Flat flat = flat_of(tree)
        self.steps = bytearray(flat.n_nodes * sizeof(Step))
        cdef Step* steps = <Step*> <char*> self.steps
        cdef const uint32_t* first = NULL
        if codes is not None:
            first = &codes[0]
        self.route = route_of(&flat, first, steps)

    def leaves(self, Rows X):
        """The leaf that each row reaches."""
        cdef int32_t[::1] leaves = np.empty(X.n_rows + 1, np.int32)
        with nogil:
            X.find_leaves(self.route, 0, X.n_rows, &leaves[0])
        return leaves.base[: X.n_rows]
