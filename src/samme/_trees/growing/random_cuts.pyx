"""The cost of one given cut in each of a few features, which needs no histogram."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free

from samme._trees.common cimport (
    LEFT, fills_leaf, impurity_of, reserve, vectorised, xlogx
)
from samme._trees.growing.constraints cimport direction_of, keeps_order

cdef struct Lanes:
    double of[CUTS]

cdef struct Totals:
    Lanes weight
    Lanes count
    Lanes pairs
    Lanes last  # the weight of the last class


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
        for lane in range(CUTS):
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
    return impurity_of(search.limits, pairs, weight)


cdef vectorised find_ranges(RandomCuts cuts, Keys* keys, Py_ssize_t n) noexcept nogil:
    cdef Keys least, lows, highs
    cdef Py_ssize_t i
    cdef int lane
    for lane in range(CUTS):
        least.of[lane] = lows.of[lane] = 0xFFFFFFFEU
        highs.of[lane] = 0
    for i in range(n):
        for lane in range(CUTS):
            least.of[lane] = min(least.of[lane], keys[i].of[lane])
            lows.of[lane] = min(lows.of[lane], <uint32_t> (keys[i].of[lane] - 1U))
            highs.of[lane] = max(highs.of[lane], keys[i].of[lane])
    for lane in range(CUTS):
        lows.of[lane] += 1
    cuts.least, cuts.lows, cuts.highs = least, lows, highs


cdef vectorised add_sides(
    Search* search,
    Row* rows,
    Keys* keys,
    Keys lowest,
    Keys span,
    Totals* left,
    Totals* right,
) noexcept nogil:
    cdef Lanes on_left, on_right  # of one class, where they can stay in registers
    cdef Py_ssize_t i, k, start = search.node.start
    cdef double weight, share
    cdef Keys is_left, n_left
    cdef uint32_t key
    cdef int lane
    for lane in range(CUTS):
        n_left.of[lane] = 0
        left.weight.of[lane] = left.pairs.of[lane] = 0
        right.weight.of[lane] = right.pairs.of[lane] = 0
    for k in range(search.n_classes):
        for lane in range(CUTS):
            on_left.of[lane] = on_right.of[lane] = 0
        for i in range(search.bounds[k] - start, search.bounds[k + 1] - start):
            weight = rows[i].weight
            for lane in range(CUTS):
                key = keys[i].of[lane] - lowest.of[lane]
                is_left.of[lane] = key <= span.of[lane]
                n_left.of[lane] += is_left.of[lane]
            for lane in range(CUTS):  # apart, as these lanes are twice as wide
                share = <int> is_left.of[lane] * weight
                on_left.of[lane] += share
                on_right.of[lane] += weight - share
        add_class(left, &on_left, search.limits.entropy)
        add_class(right, &on_right, search.limits.entropy)
    for lane in range(CUTS):
        left.count.of[lane] = <int> n_left.of[lane]
        right.count.of[lane] = search.node.count - left.count.of[lane]


cdef inline void add_class(Totals* side, Lanes* held, bint entropy) noexcept nogil:
    cdef int lane
    if entropy:
        for lane in range(CUTS):
            side.pairs.of[lane] += xlogx(held.of[lane])
    else:
        for lane in range(CUTS):
            side.pairs.of[lane] += held.of[lane] * side.weight.of[lane]
    for lane in range(CUTS):
        side.weight.of[lane] += held.of[lane]
        side.last.of[lane] = held.of[lane]
