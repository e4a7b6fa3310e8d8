"""Rate a node's features roughly, so that only the best few need a full search.

A feature's rating is the Gini gain of the best of a few cuts across its range. That
needs no histogram, so a row's codes are read side by side, as they lie in memory. A
shortlist can miss the best split, so only the default tree uses one.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from samme._trees.common cimport (
    AHEAD, comes_before, prefetch, reserve, scramble, uniform, vectorised
)
from samme._trees.data.codes cimport TILE

cdef enum:
    # One at each end of a feature's range, and the others between. `sum_left` names
    # a sum for each.
    N_CUTS = 5
    MOST_OF_A_CLASS = 512  # rows that are rated; a larger class gives every few
    TILES_PER_SEARCH = 3  # measured: rating them costs as much as a search of LANES
    SHIFT_DRAW = -2  # of the node's generator, which nothing else takes

cdef struct Floats:
    float of[TILE]

cdef struct Doubles:
    double of[TILE]

cdef struct Sampled:
    int64_t offset  # of the row's codes
    float weight  # its share of the node's weight

cdef struct LeftSide:
    # Sums over the classes. Each has a weight w here, and a share p of the node.
    Doubles weight
    Doubles squares  # of w * w
    Doubles products  # of w * p


@cython.final
cdef class Shortlist:
    def __init__(self, codes, offsets, n_classes):
        """A whole tile must be readable from every offset, even in the last row."""
        self.codes, self.offsets = codes, offsets
        self.gains = np.empty(len(offsets) + TILE)
        self.bounds = np.empty(n_classes + 1, np.int32)

    def __dealloc__(self):
        free(self.sample.allocation)
        free(self.keys.allocation)

    cdef bint pays(self, Search* search) noexcept nogil:
        """Tell whether rating all features costs less than the searches it saves."""
        cdef Py_ssize_t n_tiles = (self.offsets.shape[0] + TILE - 1) // TILE
        return n_tiles <= TILES_PER_SEARCH * ((search.n_features - 1) // LANES)

    cdef int64_t choose(self, Search* search, Row* rows) except -1 nogil:
        """List in `best` the drawn features that rate highest. Return the effort."""
        cdef Py_ssize_t first = 0, n = self.take_sample(search, rows)
        cdef Floats* keys = <Floats*> reserve(&self.keys, n * sizeof(Floats))
        while first < self.offsets.shape[0]:
            rate_tile(
                search,
                &self.codes[0, 0, 0] + self.offsets[first],
                <Sampled*> self.sample.data,
                &self.bounds[0],
                keys,
                &self.gains[first],
            )
            first += TILE
        self.keep_best(search)
        return n * (first // TILE) * LANES // TILES_PER_SEARCH

    cdef Py_ssize_t take_sample(self, Search* search, Row* rows) except -1 nogil:
        """List rows by class, weighted to give each its share, and count them."""
        cdef Py_ssize_t k, i, step, n = 0, size = search.node.end - search.node.start
        cdef Sampled* sample = <Sampled*> reserve(&self.sample, size * sizeof(Sampled))
        cdef double total, factor
        for k in range(search.n_classes):
            self.bounds[k], total, i = n, 0, search.bounds[k]
            step = 1 + (search.bounds[k + 1] - i - 1) // MOST_OF_A_CLASS
            while i < search.bounds[k + 1]:
                sample[n].offset = rows[i].index * self.codes.shape[2]
                sample[n].weight = rows[i].weight
                total += rows[i].weight
                i, n = i + step, n + 1
            factor = search.weights[k] / (total * search.node.weight)
            for i in range(self.bounds[k], n):
                sample[i].weight *= factor
        self.bounds[search.n_classes] = n
        return n

    cdef void keep_best(self, Search* search) noexcept nogil:
        """Sort the best drawn features into `best`, with ties in seeded order."""
        cdef Py_ssize_t i, place
        cdef int32_t feature, rival
        cdef double* gains = &self.gains[0]
        for i in range(search.n_features):
            feature, place = search.features[i], min(i, <Py_ssize_t> LANES)
            while place:
                rival = self.best[place - 1]
                if gains[feature] < gains[rival] or (
                    gains[feature] == gains[rival]
                    and comes_before(search.node, rival, feature)
                ):
                    break
                if place < LANES:
                    self.best[place] = rival
                place -= 1
            if place < LANES:
                self.best[place] = feature


cdef vectorised rate_tile(
    Search* search,
    const uint8_t* codes,
    Sampled* sample,
    int32_t* bounds,
    Floats* keys,
    double* gains,
) noexcept nogil:
    """Write the gain of the best rough cut of each feature in the tile at `codes`."""
    cdef Py_ssize_t i, k, n = bounds[search.n_classes]
    cdef Floats cuts[N_CUTS]
    cdef Floats held[N_CUTS]
    cdef LeftSide sides[N_CUTS]
    cdef double share, squared_shares = 0
    cdef double shift = uniform(scramble(search.node.seed, SHIFT_DRAW))
    cdef int cut, lane
    read_keys(codes, sample, n, keys)
    space_cuts(keys, n, shift, cuts)
    for cut in range(N_CUTS):
        for lane in range(TILE):
            sides[cut].weight.of[lane] = 0
            sides[cut].squares.of[lane] = sides[cut].products.of[lane] = 0
    for k in range(search.n_classes):
        share = search.weights[k] / search.node.weight
        squared_shares += share * share
        i = bounds[k]
        sum_left(keys + i, sample + i, bounds[k + 1] - i, cuts, held)
        for cut in range(N_CUTS):
            add_class(&sides[cut], &held[cut], share)
    best_gains(search, sides, squared_shares, gains)


cdef inline void read_keys(
    const uint8_t* codes, Sampled* sample, Py_ssize_t n, Floats* keys
) noexcept nogil:
    cdef uint8_t row[TILE]  # a copy, which the compiler knows to be apart from `keys`
    cdef Py_ssize_t i
    cdef int lane
    for i in range(n):
        prefetch(codes + sample[min(i + AHEAD, n - 1)].offset)
        memcpy(row, codes + sample[i].offset, TILE)
        for lane in range(TILE):
            keys[i].of[lane] = row[lane]


cdef inline void space_cuts(
    Floats* keys, Py_ssize_t n, double shift, Floats* cuts
) noexcept nogil:
    """Part each feature's two outermost codes from the rest, and spread cuts between.

    Those begin `shift` of a step from the lowest code. The outer cuts find NaN, a
    sentinel, or a feature in which every value has its own class.
    """
    cdef Floats low = keys[0], high = keys[0]
    cdef Py_ssize_t i
    cdef int cut, lane
    cdef float fraction, width
    for i in range(1, n):
        for lane in range(TILE):
            low.of[lane] = min(low.of[lane], keys[i].of[lane])
            high.of[lane] = max(high.of[lane], keys[i].of[lane])
    for lane in range(TILE):
        cuts[0].of[lane] = low.of[lane]
        cuts[N_CUTS - 1].of[lane] = high.of[lane] - 1
    for cut in range(1, N_CUTS - 1):
        fraction = (cut - 1 + shift) / (N_CUTS - 2)
        for lane in range(TILE):
            width = high.of[lane] - low.of[lane]
            cuts[cut].of[lane] = low.of[lane] + fraction * width


cdef inline void sum_left(
    Floats* keys, Sampled* sample, Py_ssize_t n, Floats* cuts, Floats* held
) noexcept nogil:
    """Sum the weight to the left of each cut. Named sums can stay in registers."""
    cdef Floats a, b, c, d, e
    cdef Py_ssize_t i
    cdef float weight, key, nothing = 0
    cdef int lane
    for lane in range(TILE):
        a.of[lane] = b.of[lane] = c.of[lane] = d.of[lane] = e.of[lane] = 0
    for i in range(n):
        weight = sample[i].weight
        for lane in range(TILE):
            key = keys[i].of[lane]
            a.of[lane] += weight if key <= cuts[0].of[lane] else nothing
            b.of[lane] += weight if key <= cuts[1].of[lane] else nothing
            c.of[lane] += weight if key <= cuts[2].of[lane] else nothing
            d.of[lane] += weight if key <= cuts[3].of[lane] else nothing
            e.of[lane] += weight if key <= cuts[4].of[lane] else nothing
    held[0], held[1], held[2], held[3], held[4] = a, b, c, d, e


cdef inline void add_class(LeftSide* side, Floats* held, double share) noexcept nogil:
    cdef double weight
    cdef int lane
    for lane in range(TILE):
        weight = held.of[lane]
        side.weight.of[lane] += weight
        side.squares.of[lane] += weight * weight
        side.products.of[lane] += weight * share


cdef inline void best_gains(
    Search* search, LeftSide* sides, double squared_shares, double* gains
) noexcept nogil:
    """A side of weight W gains sum((w - W p)^2) / (W (1 - W)), if the node weighs 1."""
    # A lighter side could be no more than the rounding of the other's sum.
    cdef double least = max(search.limits.min_leaf_weight / search.node.weight, 1e-5)
    cdef double left, gain
    cdef Doubles best
    cdef int cut, lane
    for lane in range(TILE):
        best.of[lane] = -INFINITY
    for cut in range(N_CUTS):
        for lane in range(TILE):
            left = sides[cut].weight.of[lane]
            gain = left * squared_shares - 2 * sides[cut].products.of[lane]
            gain = (sides[cut].squares.of[lane] + left * gain) / (left * (1 - left))
            gain = gain if min(left, 1 - left) >= least else -INFINITY
            best.of[lane] = max(best.of[lane], gain)
    for lane in range(TILE):
        gains[lane] = best.of[lane]
