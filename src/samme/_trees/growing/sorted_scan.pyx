"""The best split of one feature, from a list of its values in order.

The cost is linear in the list whatever the number of bins and classes, which suits
small nodes and sparse columns.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from samme._trees.common cimport (
    LEFT, MISSING, RIGHT, UNSEEN, Limits, fills_leaf, gini, reserve, vectorised, xlogx
)
from samme._trees.growing.constraints cimport direction_of, keeps_order

cdef enum:
    FEW = 32  # up to here, comparing all pairs without a branch beats a radix pass


@cython.final
cdef class SortedScan:
    def __dealloc__(self):
        free(self.items.allocation)
        free(self.spare.allocation)
        free(self.costs.allocation)
        free(self.class_sums.allocation)

    cdef Item* room_for(self, Py_ssize_t n) except NULL nogil:
        """Return the list, for the caller to fill with up to n items."""
        return <Item*> reserve(&self.items, n * sizeof(Item))

    cdef int sort(self, Py_ssize_t n, uint32_t largest_key) except -1 nogil:
        cdef int shift = 0
        reserve(&self.spare, n * sizeof(Item))
        while shift < 32 and largest_key >> shift:
            if n <= FEW:
                sort_by_rank(<Item*> self.items.data, n, <Item*> self.spare.data)
                shift = 32
            else:
                sort_by_byte(<Item*> self.items.data, n, shift, <Item*> self.spare.data)
                shift += 8
            self.items, self.spare = self.spare, self.items
        return 0

    cdef int best(
        self, Search* search, Py_ssize_t n, double to_beat, Split* split
    ) except -1 nogil:
        """Search n sorted items. If they miss `to_beat`, give only the cost."""
        cdef Item* items = <Item*> self.items.data
        cdef Py_ssize_t n_missing = 0
        split.cost = INFINITY
        if items[0].key == items[n - 1].key:
            return 0
        cdef double* costs = <double*> reserve(&self.costs, 2 * n * sizeof(double))
        cdef double* sums = <double*> reserve(
            &self.class_sums, 2 * search.n_classes * sizeof(double)
        )
        while items[n_missing].key == MISSING:
            n_missing += 1
        if n_missing == 0:
            scan(search, items, n, UNSEEN, to_beat, costs, sums, split)
            return 0
        # With the NaN at both ends, each of their two sides is a window on the list.
        items = self.room_for(n + n_missing)
        memcpy(items + n, items, n_missing * sizeof(Item))
        scan(search, items + n_missing, n, RIGHT, to_beat, costs, sums, split)
        scan(search, items, n, LEFT, to_beat, costs, sums, split)
        return 0


cdef vectorised sort_by_rank(Item* items, Py_ssize_t n, Item* result) noexcept nogil:
    cdef int32_t keys[FEW]
    cdef int32_t taken[FEW]
    cdef int32_t rank
    cdef Py_ssize_t i, j
    for i in range(FEW):
        keys[i] = 0x7FFFFFFF
        taken[i] = 0
    for i in range(n):
        keys[i] = <int32_t> (items[i].key ^ 0x80000000U)  # signed order vectorises
    for i in range(n):
        rank = 0
        for j in range(FEW):
            rank += keys[j] < keys[i]
        result[rank + taken[rank]] = items[i]
        taken[rank] += 1


cdef void sort_by_byte(
    Item* items, Py_ssize_t n, int shift, Item* result
) noexcept nogil:
    cdef int32_t place[256]
    cdef int32_t total = 0
    cdef Py_ssize_t i, digit
    memset(place, 0, sizeof(place))
    for i in range(n):
        place[(items[i].key >> shift) & 255] += 1
    for digit in range(256):
        place[digit], total = total, total + place[digit]
    for i in range(n):
        digit = (items[i].key >> shift) & 255
        result[place[digit]] = items[i]
        place[digit] += 1


cdef void scan(
    Search* search,
    Item* items,
    Py_ssize_t n,
    Side missing,
    double to_beat,
    double* costs,
    double* sums,
    Split* split,
) noexcept nogil:
    """Replace `split` if a cut of this list is clearly better; the first of a tie."""
    cdef double* right = costs + n
    cdef double lowest = INFINITY
    cdef double[2] barrier = [INFINITY, 0]
    cdef Py_ssize_t i
    # Each side is summed from its own end: total minus left would lose light rows.
    sweep(search, items, n - 1, 1, sums, costs)
    sweep(search, items + n - 1, n - 1, -1, sums, right + n - 2)
    cdef int direction = direction_of(search.limits, split.feature)
    if direction:
        forbid_reversals(search, items, n, direction, costs)
    for i in range(n - 1):
        costs[i] += right[i] + barrier[
            (items[i].key != items[i + 1].key) & (items[i].key != MISSING)
        ]
        lowest = min(lowest, costs[i])
    if lowest >= split.cost - search.tolerance:
        return
    split.cost = lowest
    if lowest <= to_beat:
        i = 0
        while costs[i] > lowest + search.tolerance:
            i += 1
        split.below = items[i].key
        split.above = items[i + 1].key
        split.missing = missing


cdef void forbid_reversals(
    Search* search, Item* items, Py_ssize_t n, int direction, double* costs
) noexcept nogil:
    cdef double lower = search.node.lower, upper = search.node.upper
    cdef double[2] barrier = [INFINITY, 0]
    cdef double left = 0, held = 0
    cdef Py_ssize_t i
    for i in range(n - 1):
        left += items[i].weight
        held += items[i].weight * items[i].label
        costs[i] += barrier[
            (items[i + 1].key == MISSING)
            | keeps_order(
                direction,
                lower,
                upper,
                held,
                left,
                search.weights[1] - held,
                search.node.weight - left,
            )
        ]


cdef inline void sweep(
    Search* search,
    Item* item,
    Py_ssize_t n,
    Py_ssize_t step,
    double* sums,
    double* impurity,
) noexcept nogil:
    """Write the impurity of the first 1, 2, ... n items; infinity if not a leaf."""
    cdef Limits limits = search.limits[0]
    cdef int32_t heaviest = search.heaviest
    cdef double* terms = sums + search.n_classes
    cdef double[2] flag = [0, 1]
    cdef double major = 0, minor = 0, count = 0, pairs = 0, all_terms = 0
    cdef double is_minor, light, term, value
    cdef Py_ssize_t _
    memset(sums, 0, (1 + limits.entropy) * search.n_classes * sizeof(double))
    for _ in range(n):
        # The heaviest class is summed apart, so that it never swamps the others.
        is_minor = flag[item.label != heaviest]
        light = item.weight * is_minor
        pairs += item.weight * (minor - sums[item.label] + is_minor * major)
        sums[item.label] += light
        minor += light
        major += item.weight - light
        count += item.count
        if limits.entropy:
            term = xlogx(sums[item.label] if is_minor else major)
            all_terms += term - terms[item.label]
            terms[item.label] = term
            value = xlogx(major + minor) - all_terms
        else:
            value = gini(pairs, major + minor)
        impurity[0] = value if fills_leaf(&limits, major + minor, count) else INFINITY
        item += step
        impurity += step
