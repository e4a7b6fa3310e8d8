"""Rule features out by histograms that are a parent's less a sibling's.

Subtraction spares reading the larger child's rows, but it can lose light ones. So its
histograms give only lower bounds, and the features that they leave in the running are
searched from the rows as usual. The tree is the same with or without it.
"""

import numpy as np

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from samme._trees.common cimport (
    AHEAD, margin, prefetch, reserve, subtraction_noise, vectorised
)
from samme._trees.growing.constraints cimport limits_paths
from samme._trees.growing.histogram cimport (
    LANES, Columns, add_to_lanes, codes_at, columns_of
)

cdef enum:
    # Of LANES features, in one pass over the rows. Neighbouring rows often share a bin,
    # and other features' sums fill the wait for it.
    GROUPS = 4


@cython.final
cdef class Subtraction:
    def __init__(self, labels, n_codes, n_bytes):
        """`labels` are in order, and `n_codes` has the number for each feature."""
        self.labels = labels
        self.n_classes, self.n_codes = labels[len(labels) - 1] + 1, n_codes.max()
        self.bounds = np.empty(len(n_codes))
        size = sizeof(Lanes) * ((len(n_codes) + LANES - 1) // LANES)
        size *= self.n_classes * self.n_codes
        self.n_kept = min(n_bytes // size, MOST_KEPT)

    def __dealloc__(self):
        for i in range(MOST_KEPT):
            free(self.kept[i].cells.allocation)

    cdef void forget(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_kept):
            self.kept[i].node = NULL

    cdef bint bound(
        self, Search* search, Row* rows, int32_t* features, Py_ssize_t n
    ) except -1 nogil:
        """Set `bounds` for these features, if that is likely to save time."""
        cdef Node* node = search.node
        cdef bint is_last = node.depth + 1 >= search.limits.max_depth
        if (
            self.n_kept < 2
            or search.limits.random
            or n <= 2 * LANES
            or search.n_features < self.bounds.shape[0]  # they are drawn
            or limits_paths(search.limits)
            or n_rows(node) < self.n_classes * self.n_codes
        ):
            return False
        self.rows, self.features, self.n_features = rows, features, n
        cdef Kept* kept = self.find(node.parent) if node.parent else NULL
        if kept and kept.noise < 1e-4 * node.impurity:
            self.pass_on(kept, node)
        elif kept:
            kept.node = NULL
        kept = self.find(node)
        if not kept:
            if is_last:
                return False
            kept = self.fill(node, NULL)

        cdef Py_ssize_t first = 0, lane, n_codes
        cdef double doubt = kept.noise + margin(search)
        cdef Lanes lowest
        while first < n:
            n_codes = columns_of(&self.codes, features + first, n - first).n_codes
            self.histogram.load(
                search, self.cells(kept, first, 0), self.n_codes, n_codes
            )
            lowest = self.histogram.lowest(search)
            for lane in range(min(<Py_ssize_t> LANES, n - first)):
                self.bounds[first + lane] = lowest.of[lane] - doubt
            first += LANES
        if is_last:
            kept.node = NULL
        return True

    cdef Kept* find(self, Node* node) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_kept):
            if self.kept[i].node == node and self.kept[i].n_features == self.n_features:
                return &self.kept[i]
        return NULL

    cdef Kept* fill(self, Node* node, Kept* spared) except NULL nogil:
        """Sum a node's rows in a free place, or else in that of the smallest node."""
        cdef Kept* kept = &self.kept[spared == &self.kept[0]]
        cdef Py_ssize_t i
        for i in range(self.n_kept):
            if n_rows(self.kept[i].node) < n_rows(kept.node):
                kept = kept if &self.kept[i] == spared else &self.kept[i]
        cdef size_t size = sizeof(Lanes) * self.n_classes * self.n_codes
        size *= (self.n_features + LANES - 1) // LANES
        memset(reserve(&kept.cells, size), 0, size)
        kept.node, kept.n_features = node, self.n_features
        kept.noise = subtraction_noise(node, spared.node if spared else node)
        self.add(kept, node, 1)
        return kept

    cdef void add(self, Kept* kept, Node* node, double sign) noexcept nogil:
        """Add the node's rows to the histograms, or take them out if `sign` is -1."""
        cdef Py_ssize_t first = 0, group, n_groups, feature, i, offset
        cdef Py_ssize_t group_stride = self.n_classes * self.n_codes
        cdef Columns columns[GROUPS]
        cdef Row* rows = self.rows
        cdef Lanes* cells
        cdef double weight
        while first < self.n_features:
            n_groups = min((self.n_features - first - 1) // LANES + 1, GROUPS)
            for group in range(n_groups):
                feature = first + group * LANES
                columns[group] = columns_of(
                    &self.codes, self.features + feature, self.n_features - feature
                )
            for i in range(node.start, node.end):
                offset = rows[min(i + AHEAD, node.end - 1)].index * self.codes.stride
                prefetch(columns[0].codes[0] + offset)
                offset = rows[i].index * self.codes.stride
                weight = sign * rows[i].weight
                cells = self.cells(kept, first, self.labels[rows[i].index])
                for group in range(n_groups):
                    add_to_lanes(cells, codes_at(&columns[group], offset), weight)
                    cells += group_stride
            first += GROUPS * LANES

    cdef int pass_on(self, Kept* kept, Node* heir) except -1 nogil:
        """Turn a parent's histograms into those of its larger child."""
        cdef Node* sibling = heir.parent.children + (heir == heir.parent.children)
        cdef Py_ssize_t n = self.n_classes * self.n_codes
        if n_rows(sibling) < n:  # too small to keep
            self.add(kept, sibling, -1)
        else:
            subtract(
                <double*> kept.cells.data,
                <double*> self.fill(sibling, kept).cells.data,
                n * ((self.n_features + LANES - 1) // LANES) * LANES,
            )
        kept.node = heir
        return 0

    cdef Lanes* cells(self, Kept* kept, Py_ssize_t first, int32_t label) noexcept nogil:
        cdef Py_ssize_t row = first // LANES * self.n_classes + label
        return <Lanes*> kept.cells.data + row * self.n_codes


cdef inline Py_ssize_t n_rows(Node* node) noexcept nogil:
    return node.end - node.start if node else 0


cdef vectorised subtract(double* whole, double* part, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        whole[i] -= part[i]
