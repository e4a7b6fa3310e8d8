"""The best splits of a few features at once, from class weights per bin.

Filling costs one addition per value whatever the number of classes. Rows come sorted
by class, so the part being written fits the first-level cache. Features lie side by
side in memory, so the loops over lanes compile to vector instructions.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memset

from samme._trees.common cimport (
    AHEAD, LEFT, LIGHTEST, MISSING, RIGHT, UNSEEN, Limits, fills_leaf, gini, prefetch,
    reserve, vectorised, xlogx,
)
from samme._trees.growing.constraints cimport direction_of, keeps_order


@cython.final
cdef class Histogram:
    def __cinit__(self):
        self.slots = <Slots*> reserve(&self.slot_buffer, sizeof(Slots))
        memset(self.slots, 0, sizeof(Slots))

    def __dealloc__(self):
        free(self.slot_buffer.allocation)
        free(self.cell_buffer.allocation)
        free(self.sum_buffer.allocation)

    cdef int shape(self, Search* search, Py_ssize_t n_codes) except -1 nogil:
        # With the NaN at both ends, each of their two sides is a window on the slots.
        self.n_codes, self.class_stride = n_codes, n_codes + 1
        self.any_direction = False
        self.sums = <Lanes*> reserve(&self.sum_buffer, search.n_classes * sizeof(Lanes))
        self.cells = <Lanes*> reserve(
            &self.cell_buffer, search.n_classes * self.class_stride * sizeof(Lanes)
        )
        return 0

    cdef int fill(self, Search* search, Row* rows, Columns* columns) except -1 nogil:
        """`rows` are the node's own."""
        cdef Py_ssize_t k, n
        cdef Row* row = rows
        cdef Row* last = rows + (search.node.end - search.node.start - 1)
        cdef Lanes* cells
        cdef Lanes* counts = self.slots.counts
        cdef bint has_counts = search.limits.min_leaf_count > 0
        self.shape(search, columns.n_codes)
        for k in range(LANES if search.limits.directions else 0):
            n = min(k, columns.n - 1)
            self.directions.of[k] = direction_of(search.limits, columns.features[n])
            self.any_direction |= self.directions.of[k] != 0
        if has_counts:
            memset(counts, 0, self.n_codes * sizeof(Lanes))
        for k in range(search.n_classes):
            cells = self.cells + k * self.class_stride
            memset(cells, 0, self.n_codes * sizeof(Lanes))
            n = search.bounds[k + 1] - search.bounds[k]
            if has_counts:  # two calls, so that each is compiled without the test
                add_rows(cells, counts, row, row + n, last, columns)
            else:
                add_rows(cells, NULL, row, row + n, last, columns)
            row += n
            cells[self.n_codes] = cells[MISSING]
        counts[self.n_codes] = counts[MISSING]
        return 0

    cdef int load(
        self, Search* search, Lanes* by_label, Py_ssize_t stride, Py_ssize_t n_codes
    ) except -1 nogil:
        """Fill from weights that were summed elsewhere, with no counts."""
        cdef Py_ssize_t k
        cdef Lanes* cells
        self.shape(search, n_codes)
        for k in range(search.n_classes):
            cells = self.cells + k * self.class_stride
            copy_positive(cells.of, by_label[search.labels[k] * stride].of, n_codes)
            cells[n_codes] = cells[MISSING]
        return 0

    cdef Lanes lowest(self, Search* search) noexcept nogil:
        """Each lane's lowest cost between bins, whatever the limits on a leaf."""
        cdef Search unlimited = search[0]
        cdef Limits limits = search.limits[0]
        cdef Split splits[LANES]
        cdef Lanes lowest
        cdef int lane
        limits.min_leaf_weight, limits.min_leaf_count = LIGHTEST, -INFINITY
        unlimited.limits = &limits
        self.best(&unlimited, -INFINITY, False, splits)
        for lane in range(LANES):
            lowest.of[lane] = min(splits[lane].cost, search.node.impurity)
        return lowest

    cdef double cell(self, Py_ssize_t k, Py_ssize_t code, int lane) noexcept nogil:
        return self.cells[k * self.class_stride + code].of[lane]

    cdef bint holds(self, Search* search, Py_ssize_t code, int lane) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(search.n_classes):
            if self.cell(k, code, lane) > 0:
                return True
        return False

    cdef double best(
        self, Search* search, double to_beat, bint with_floors, Split* splits
    ) noexcept nogil:
        """Find each lane's best cut between bins, as `SortedScan.best` does.

        With floors, also bound from below the cost of any cut inside each bin. Return
        the cost to beat from now on.
        """
        cdef int lane
        cdef Py_ssize_t first
        cdef Lanes lowest
        cdef bint has_missing[LANES]
        cdef bint any_missing = False
        cdef bint is_plain = not (
            with_floors
            or self.any_direction
            or search.limits.entropy
            or search.limits.min_leaf_count > 0
        )
        for lane in range(LANES):
            splits[lane].cost = INFINITY
            has_missing[lane] = self.holds(search, MISSING, lane)
            any_missing |= has_missing[lane]
        for first in range(1, -any_missing, -1):  # NaN on the right, then on the left
            if is_plain and search.n_classes == 2:
                cost_cuts_of_two(self, search, first, &lowest)
            else:
                cost_cuts(self, search, first, &lowest)
            if self.any_direction:
                forbid_reversals(self, search, first, &lowest)
            if with_floors:
                lower_floors(self, search, first)
            else:
                for lane in range(LANES):
                    to_beat = min(to_beat, lowest.of[lane] + search.tolerance)
            self.choose(search, RIGHT if first else LEFT, to_beat, &lowest, splits)
        for lane in range(LANES):
            if not has_missing[lane]:
                splits[lane].missing = UNSEEN
        return to_beat

    cdef void choose(
        self, Search* search, Side side, double to_beat, Lanes* lowest, Split* splits
    ) noexcept nogil:
        """Replace each lane's split if a cut just costed is clearly better."""
        cdef Py_ssize_t code
        cdef double cost
        cdef int lane
        for lane in range(LANES):
            cost = lowest.of[lane]
            if cost >= splits[lane].cost - search.tolerance:
                continue
            code = side == RIGHT
            if cost <= to_beat:
                while self.slots.costs[code].of[lane] > cost + search.tolerance:
                    code += 1
                if code == MISSING:  # NaN against the rest, already tried on the right
                    continue
                splits[lane].below = code
                code += 1
                while not self.holds(search, code, lane):
                    code += 1
                splits[lane].above = code if code < self.n_codes else MISSING
                splits[lane].missing = side
            splits[lane].cost = cost


cdef inline void add_rows(
    Lanes* cells, Lanes* counts, Row* row, Row* end, Row* last, Columns* columns
) noexcept nogil:
    """Add the rows' weights to the cells, and count them unless `counts` is NULL."""
    cdef Columns local = columns[0]  # a copy can stay in registers
    cdef Four codes
    while local.n == 1 and not counts and row < end:  # as after bounds
        cells[local.codes[0][row.index * local.stride]].of[0] += row.weight
        row += 1
    while row < end:
        prefetch(local.codes[0] + min(row + AHEAD, last).index * local.stride)
        codes = codes_at(&local, row.index * local.stride)
        add_to_lanes(cells, codes, row.weight)
        if counts:
            add_to_lanes(counts, codes, 1)
        row += 1


cdef vectorised copy_positive(double* to, double* cells, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n * LANES):
        to[i] = max(cells[i], 0.0)


cdef vectorised cost_cuts(
    Histogram histogram, Search* search, Py_ssize_t first, Lanes* result
) noexcept nogil:
    """Cost each cut of the window that starts at slot `first`, and give the lowest."""
    cdef Limits limits = search.limits[0]
    cdef Slots* slots = histogram.slots
    cdef Py_ssize_t n = histogram.n_codes, i
    cdef double total_count = search.node.count, cost
    cdef Lanes lowest, count
    cdef int lane
    # Each side is summed from its own end: total minus left would lose light rows.
    sweep(histogram, search, first, 1, &slots.left)
    sweep(histogram, search, first + n - 1, -1, &slots.right)
    for lane in range(LANES):
        lowest.of[lane] = INFINITY
        count.of[lane] = 0
    for i in range(1, n):  # a cut with i slots on its left
        for lane in range(LANES):
            count.of[lane] += slots.counts[first + i - 1].of[lane]
            cost = slots.left.impurity[i].of[lane]
            cost += slots.right.impurity[n - i].of[lane]
            if not (
                fills_leaf(&limits, slots.left.weight[i].of[lane], count.of[lane])
                & fills_leaf(
                    &limits,
                    slots.right.weight[n - i].of[lane],
                    total_count - count.of[lane],
                )
            ):
                cost = INFINITY
            slots.costs[first + i - 1].of[lane] = cost
            lowest.of[lane] = min(lowest.of[lane], cost)
    result[0] = lowest


cdef vectorised cost_cuts_of_two(
    Histogram histogram, Search* search, Py_ssize_t first, Lanes* result
) noexcept nogil:
    """The same for Gini and two classes, with one division for both sides."""
    cdef Py_ssize_t i, n = histogram.n_codes, stride = histogram.class_stride
    cdef Lanes* cells = histogram.cells + first
    cdef Lanes* costs = histogram.slots.costs + first
    cdef Lanes* right_a = histogram.slots.right.weight
    cdef Lanes* right_b = histogram.slots.left.weight
    cdef double least = search.limits.min_leaf_weight, left, right, cost
    cdef Lanes a, b, lowest
    cdef int lane
    for lane in range(LANES):
        a.of[lane] = b.of[lane] = 0
    for i in reversed(range(1, n)):
        for lane in range(LANES):
            a.of[lane] += cells[i].of[lane]
            b.of[lane] += cells[stride + i].of[lane]
        right_a[i], right_b[i] = a, b
    for lane in range(LANES):
        a.of[lane] = b.of[lane] = 0
        lowest.of[lane] = INFINITY
    for i in range(1, n):
        for lane in range(LANES):
            a.of[lane] += cells[i - 1].of[lane]
            b.of[lane] += cells[stride + i - 1].of[lane]
            left = a.of[lane] + b.of[lane]
            right = right_a[i].of[lane] + right_b[i].of[lane]
            cost = a.of[lane] * b.of[lane] * right
            cost += right_a[i].of[lane] * right_b[i].of[lane] * left
            cost = gini(cost, left * right)
            cost = cost if min(left, right) >= least else INFINITY
            lowest.of[lane] = min(lowest.of[lane], cost)
            costs[i - 1].of[lane] = cost
    result[0] = lowest


cdef vectorised forbid_reversals(
    Histogram histogram, Search* search, Py_ssize_t first, Lanes* result
) noexcept nogil:
    """Rule out the cuts just costed that break a direction, and give the lowest."""
    cdef Slots* slots = histogram.slots
    cdef Py_ssize_t n = histogram.n_codes, i
    cdef Lanes* cells = histogram.cells + histogram.class_stride + first
    cdef Lanes lowest, held, missing, directions = histogram.directions
    cdef double lower = search.node.lower, upper = search.node.upper
    cdef double total = search.weights[1], right, cost
    cdef int lane
    for lane in range(LANES):
        lowest.of[lane], held.of[lane] = INFINITY, 0
        missing.of[lane] = first * slots.right.weight[1].of[lane]
    for i in range(1, n):
        for lane in range(LANES):
            held.of[lane] += cells[i - 1].of[lane]
            right = slots.right.weight[n - i].of[lane]
            cost = slots.costs[first + i - 1].of[lane]
            if not (
                (right == missing.of[lane])
                | keeps_order(
                    directions.of[lane],
                    lower,
                    upper,
                    held.of[lane],
                    slots.left.weight[i].of[lane],
                    total - held.of[lane],
                    right,
                )
            ):
                cost = INFINITY
            slots.costs[first + i - 1].of[lane] = cost
            lowest.of[lane] = min(lowest.of[lane], cost)
    result[0] = lowest


cdef inline void sweep(
    Histogram histogram, Search* search, Py_ssize_t code, int step, Sweep* totals
) noexcept nogil:
    """Total the first 1, 2, ... slots from `code` on; entry 0 stays empty."""
    cdef Py_ssize_t i, k, n_classes = search.n_classes, stride = histogram.class_stride
    cdef bint entropy = search.limits.entropy
    cdef Lanes* sums = histogram.sums
    cdef Lanes* cells = histogram.cells + code
    cdef Lanes weight, pairs, held
    cdef int lane
    memset(sums, 0, n_classes * sizeof(Lanes))
    for i in range(1, histogram.n_codes + 1):
        for lane in range(LANES):
            weight.of[lane] = 0
            pairs.of[lane] = 0
        for k in range(n_classes):
            for lane in range(LANES):
                held.of[lane] = sums[k].of[lane] + cells[k * stride].of[lane]
            for lane in range(LANES):
                sums[k].of[lane] = held.of[lane]
                pairs.of[lane] += held.of[lane] * weight.of[lane]
                weight.of[lane] += held.of[lane]
        for lane in range(LANES):
            totals.weight[i].of[lane] = weight.of[lane]
            totals.impurity[i].of[lane] = gini(pairs.of[lane], weight.of[lane])
        if entropy:
            for lane in range(LANES):
                totals.impurity[i].of[lane] = xlogx(totals.weight[i].of[lane])
                for k in range(n_classes):
                    totals.impurity[i].of[lane] -= xlogx(sums[k].of[lane])
        cells += step


cdef vectorised lower_floors(
    Histogram histogram, Search* search, Py_ssize_t first
) noexcept nogil:
    """Bound the cost of a cut in or next to each bin, however its rows are ordered.

    Impurity is concave. So a side that takes weight x_k of each class from a bin of
    weight H gains at least sum(x_k * slope_k), where slope_k is its gain per unit from
    taking H of class k alone. The floor gives each class to the side with the smaller
    slope. For entropy, slopes cost logarithms: 0 stands in.
    """
    cdef Py_ssize_t i, k, n = histogram.n_codes, stride = histogram.class_stride
    cdef Py_ssize_t n_classes = 0 if search.limits.entropy else search.n_classes
    cdef Slots* slots = histogram.slots
    cdef Lanes* sums = histogram.sums
    cdef Lanes* cells
    cdef Lanes size, floor, left_base, left_scale, right_base, right_scale, held
    cdef double weight, impurity, before, class_weight
    cdef int lane
    memset(sums, 0, n_classes * sizeof(Lanes))
    for i in range(n):
        cells = histogram.cells + first + i
        for lane in range(LANES):
            size.of[lane] = 1e-300
        for k in range(n_classes):
            for lane in range(LANES):
                size.of[lane] += cells[k * stride].of[lane]
        # For Gini, slope_k = (2 * (W - w_k) - impurity) / (W + H).
        for lane in range(LANES):
            weight = slots.left.weight[i].of[lane]
            impurity = slots.left.impurity[i].of[lane]
            left_base.of[lane] = weight - impurity / 2
            left_scale.of[lane] = 2 / (weight + size.of[lane])
            floor.of[lane] = impurity
            weight = slots.right.weight[n - 1 - i].of[lane]
            impurity = slots.right.impurity[n - 1 - i].of[lane]
            right_base.of[lane] = weight - impurity / 2
            right_scale.of[lane] = 2 / (weight + size.of[lane])
            floor.of[lane] += impurity
        for k in range(n_classes):
            class_weight = search.weights[k]
            for lane in range(LANES):
                before = sums[k].of[lane]
                weight = cells[k * stride].of[lane]
                held.of[lane] = before + weight
                floor.of[lane] += weight * min(
                    (left_base.of[lane] - before) * left_scale.of[lane],
                    (right_base.of[lane] - (class_weight - held.of[lane]))
                    * right_scale.of[lane],
                )
            for lane in range(LANES):
                sums[k].of[lane] = held.of[lane]
        if first == 0:  # the second window
            for lane in range(LANES):
                floor.of[lane] = min(floor.of[lane], slots.floors[i].of[lane])
        slots.floors[first + i] = floor
