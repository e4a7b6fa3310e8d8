"""The cost of one given cut in each of a few features, which needs no histogram."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memset

from samme._trees.common cimport LEFT, fills_leaf, gini, reserve, vectorised, xlogx
from samme._trees.growing.constraints cimport direction_of, keeps_order
from samme._trees.growing.histogram cimport Lanes

cdef struct Totals:
    Lanes weight
    Lanes count
    Lanes pairs  # for entropy, the sum of w log w
    Lanes held  # the weight of the class at hand
    Lanes last  # and that of the one before


@cython.final
cdef class RandomCuts:
    def __dealloc__(self):
        free(self.keys.allocation)

    cdef Keys* room_for(self, Py_ssize_t n_rows) except NULL nogil:
        """Return the keys of a node's rows, for the caller to fill."""
        return <Keys*> reserve(&self.keys, n_rows * sizeof(Keys))

    cdef void find_ranges(self, Py_ssize_t n_rows) noexcept nogil:
        find_ranges(self, <Keys*> self.keys.data, n_rows)

    cdef void cost(
        self, Search* search, Row* rows, Split* splits, int n
    ) noexcept nogil:
        cdef Keys lowest, span
        cdef Totals left, right
        cdef int lane
        for lane in range(LANES):
            # Counting from 1 wraps the key of NaN round to the right.
            lowest.of[lane] = splits[min(lane, n - 1)].missing != LEFT
            span.of[lane] = splits[min(lane, n - 1)].below - lowest.of[lane]
        add_sides(search, rows, <Keys*> self.keys.data, lowest, span, &left, &right)
        for lane in range(n):
            splits[lane].cost = side_cost(search, &left, lane)
            splits[lane].cost += side_cost(search, &right, lane)
            if search.limits.directions and splits[lane].drawn < INFINITY:
                if not keeps_order(
                    direction_of(search.limits, splits[lane].feature),
                    search.node.lower,
                    search.node.upper,
                    left.last.of[lane],
                    left.weight.of[lane],
                    right.last.of[lane],
                    right.weight.of[lane],
                ):
                    splits[lane].cost = INFINITY


cdef inline double side_cost(Search* search, Totals* side, int lane) noexcept nogil:
    cdef double weight = side.weight.of[lane], pairs = side.pairs.of[lane]
    if not fills_leaf(search.limits, weight, side.count.of[lane]):
        return INFINITY
    return xlogx(weight) - pairs if search.limits.entropy else gini(pairs, weight)


cdef vectorised find_ranges(RandomCuts cuts, Keys* keys, Py_ssize_t n) noexcept nogil:
    cdef Keys least, lows, highs
    cdef Py_ssize_t i
    cdef int lane
    for lane in range(LANES):
        least.of[lane] = lows.of[lane] = 0xFFFFFFFEU
        highs.of[lane] = 0
    for i in range(n):
        for lane in range(LANES):
            least.of[lane] = min(least.of[lane], keys[i].of[lane])
            lows.of[lane] = min(lows.of[lane], <uint32_t> (keys[i].of[lane] - 1U))
            highs.of[lane] = max(highs.of[lane], keys[i].of[lane])
    for lane in range(LANES):
        lows.of[lane] += 1
    cuts.least, cuts.lows, cuts.highs = least, lows, highs


cdef vectorised add_sides(
    Search* search,
    Row* rows,
    Keys* keys,
    Keys lowest,
    Keys span,
    Totals* left_result,
    Totals* right_result,
) noexcept nogil:
    cdef Totals left, right
    cdef Py_ssize_t i = 0, k
    cdef double weight, share
    cdef Keys is_left
    cdef uint32_t key
    cdef bint counts = search.limits.min_leaf_count > 0  # or else they stay 0
    cdef int lane
    memset(&left, 0, sizeof(Totals))
    memset(&right, 0, sizeof(Totals))
    for k in range(search.n_classes):
        while i < search.bounds[k + 1] - search.node.start:
            weight = rows[i].weight
            for lane in range(LANES):
                key = keys[i].of[lane] - lowest.of[lane]
                is_left.of[lane] = key <= span.of[lane]
            for lane in range(LANES):  # apart, as these lanes are twice as wide
                share = <int> is_left.of[lane]
                left.held.of[lane] += share * weight
                right.held.of[lane] += weight - share * weight
            if counts:
                for lane in range(LANES):
                    left.count.of[lane] += <int> is_left.of[lane]
            i += 1
        add_class(&left, search.limits.entropy)
        add_class(&right, search.limits.entropy)
    for lane in range(LANES):
        right.count.of[lane] = search.node.count - left.count.of[lane]
    left_result[0], right_result[0] = left, right


cdef inline void add_class(Totals* side, bint entropy) noexcept nogil:
    cdef int lane
    if entropy:
        for lane in range(LANES):
            side.pairs.of[lane] += xlogx(side.held.of[lane])
    else:
        for lane in range(LANES):
            side.pairs.of[lane] += side.held.of[lane] * side.weight.of[lane]
    for lane in range(LANES):
        side.weight.of[lane] += side.held.of[lane]
        side.last.of[lane] = side.held.of[lane]
        side.held.of[lane] = 0
