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
    LEFT, MISSING, RIGHT, UNSEEN, Limits, fills_leaf, gini, reserve, xlogx
)


@cython.final
cdef class Histogram:
    def __dealloc__(self):
        free(self.cell_buffer.data)
        free(self.sum_buffer.data)

    cdef int fill(self, Search* search, Row* rows, Columns* columns) except -1 nogil:
        cdef Py_ssize_t k
        cdef Lanes* cells
        self.n_codes = columns.n_codes
        self.class_stride = columns.n_codes + 1
        self.sums = <Lanes*> reserve(&self.sum_buffer, search.n_classes * sizeof(Lanes))
        self.cells = <Lanes*> reserve(
            &self.cell_buffer, search.n_classes * self.class_stride * sizeof(Lanes)
        )
        # With the NaN at both ends, each of their two sides is a window on the slots.
        for k in range(search.n_classes):
            cells = self.cells + k * self.class_stride
            memset(cells, 0, self.n_codes * sizeof(Lanes))
            add_rows(
                cells, rows + search.bounds[k], rows + search.bounds[k + 1], columns, 0
            )
            cells[self.n_codes] = cells[MISSING]
        memset(self.counts, 0, self.n_codes * sizeof(Lanes))
        self.counted = search.limits.min_leaf_count > 0
        if self.counted:
            add_rows(
                self.counts, rows + search.node.start, rows + search.node.end, columns, 1
            )
        self.counts[self.n_codes] = self.counts[MISSING]
        return 0

    cdef double cell(self, Py_ssize_t k, Py_ssize_t code, int lane) noexcept nogil:
        return self.cells[k * self.class_stride + code].of[lane]

    cdef bint holds(self, Search* search, Py_ssize_t code, int lane) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(search.n_classes):
            if self.cell(k, code, lane) > 0:
                return True
        return False

    cdef void best(
        self, Search* search, double to_beat, bint with_floors, Split* splits
    ) noexcept nogil:
        """Find each lane's best cut between bins, as `SortedScan.best` does.

        With floors, also bound from below the cost of any cut inside each bin.
        """
        cdef int lane
        cdef Py_ssize_t code
        cdef bint has_missing[LANES]
        cdef bint any_missing = False
        for lane in range(LANES):
            splits[lane].cost = INFINITY
            has_missing[lane] = self.holds(search, MISSING, lane)
            any_missing |= has_missing[lane]
        if with_floors:
            for code in range(self.n_codes + 1):
                for lane in range(LANES):
                    self.floors[code].of[lane] = INFINITY
        self.scan(search, RIGHT, to_beat, with_floors, splits)
        if any_missing:
            self.scan(search, LEFT, to_beat, with_floors, splits)
        for lane in range(LANES):
            if not has_missing[lane]:
                splits[lane].missing = UNSEEN

    cdef void scan(
        self, Search* search, Side side, double to_beat, bint with_floors, Split* splits
    ) noexcept nogil:
        cdef Limits limits = search.limits[0]
        cdef Py_ssize_t first = side == RIGHT, n = self.n_codes, i, code
        cdef double total_count = search.node.count, cost
        cdef Lanes lowest, count
        cdef int lane
        # Each side is summed from its own end: total minus left would lose light rows.
        self.sweep(search, first, n, 1, &self.left)
        self.sweep(search, first + n - 1, n, -1, &self.right)
        for lane in range(LANES):
            lowest.of[lane] = INFINITY
            count.of[lane] = 0
        for i in range(1, n):  # a cut with i slots on its left
            for lane in range(LANES):
                count.of[lane] += self.counts[first + i - 1].of[lane]
                cost = self.left.impurity[i].of[lane]
                cost += self.right.impurity[n - i].of[lane]
                if not (
                    fills_leaf(&limits, self.left.weight[i].of[lane], count.of[lane])
                    & fills_leaf(
                        &limits,
                        self.right.weight[n - i].of[lane],
                        total_count - count.of[lane],
                    )
                ):
                    cost = INFINITY
                self.costs[first + i - 1].of[lane] = cost
                lowest.of[lane] = min(lowest.of[lane], cost)

        for lane in range(LANES):
            cost = lowest.of[lane]
            if cost >= splits[lane].cost - search.tolerance:
                continue
            code = first
            if cost <= to_beat:
                while self.costs[code].of[lane] > cost + search.tolerance:
                    code += 1
                if code == MISSING:  # NaN against the rest, already tried on the right
                    continue
                splits[lane].below = code
                code += 1
                while not self.holds(search, code, lane):
                    code += 1
                splits[lane].above = code if code < n else MISSING
                splits[lane].missing = side
            splits[lane].cost = cost
        if with_floors:
            self.lower_floors(search, first, n)

    cdef void sweep(
        self, Search* search, Py_ssize_t code, Py_ssize_t n, int step, Sweep* totals
    ) noexcept nogil:
        """Total the first 1, 2, ... n slots from `code` on; entry 0 stays empty."""
        cdef Py_ssize_t i, k, n_classes = search.n_classes, stride = self.class_stride
        cdef Lanes* sums = self.sums
        cdef Lanes* cells
        cdef Lanes weight, pairs, held
        cdef int lane
        memset(sums, 0, n_classes * sizeof(Lanes))
        for i in range(1, n + 1):
            cells = self.cells + code + (i - 1) * step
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
            if search.limits.entropy:
                for lane in range(LANES):
                    totals.impurity[i].of[lane] = xlogx(totals.weight[i].of[lane])
                    for k in range(n_classes):
                        totals.impurity[i].of[lane] -= xlogx(sums[k].of[lane])

    cdef void lower_floors(
        self, Search* search, Py_ssize_t first, Py_ssize_t n
    ) noexcept nogil:
        """Bound the cost of a cut in or next to each bin, however its rows are ordered.

        Impurity is concave. So a side that takes weight x_k of each class from a bin
        of weight H gains at least sum(x_k * slope_k), where slope_k is its gain per
        unit from taking H of class k alone. The floor gives each class to the side
        with the smaller slope. For entropy, slopes cost logarithms: 0 stands in.
        """
        cdef Py_ssize_t i, k, n_classes = search.n_classes, stride = self.class_stride
        cdef Lanes* sums = self.sums
        cdef Lanes* cells
        cdef Lanes size, floor, left_base, left_scale, right_base, right_scale, held
        cdef double weight, impurity, before, class_weight
        cdef int lane
        if search.limits.entropy:
            n_classes = 0
        memset(sums, 0, n_classes * sizeof(Lanes))
        for i in range(n):
            cells = self.cells + first + i
            for lane in range(LANES):
                size.of[lane] = 1e-300
            for k in range(n_classes):
                for lane in range(LANES):
                    size.of[lane] += cells[k * stride].of[lane]
            # For Gini, slope_k = (2 * (W - w_k) - impurity) / (W + H).
            for lane in range(LANES):
                weight = self.left.weight[i].of[lane]
                impurity = self.left.impurity[i].of[lane]
                left_base.of[lane] = weight - impurity / 2
                left_scale.of[lane] = 2 / (weight + size.of[lane])
                floor.of[lane] = impurity
                weight = self.right.weight[n - 1 - i].of[lane]
                impurity = self.right.impurity[n - 1 - i].of[lane]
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
                sums[k] = held
            for lane in range(LANES):
                self.floors[first + i].of[lane] = min(
                    self.floors[first + i].of[lane], floor.of[lane]
                )


cdef inline void add_rows(
    Lanes* cells, Row* row, Row* end, Columns* columns, bint counts
) noexcept nogil:
    # A constant number of lanes lets the compiler unroll and keep them in registers.
    if columns.n == LANES:
        add_lanes(cells, row, end, columns[0], LANES, counts)
    elif columns.n == LANES // 2:
        add_lanes(cells, row, end, columns[0], LANES // 2, counts)
    else:
        add_lanes(cells, row, end, columns[0], columns.n, counts)


cdef inline void add_lanes(
    Lanes* cells, Row* row, Row* end, Columns columns, int n_lanes, bint counts
) noexcept nogil:
    cdef Py_ssize_t offset
    cdef double amount
    cdef int lane
    while row < end:
        offset = row.index * columns.stride
        amount = row.count if counts else row.weight
        for lane in range(n_lanes):
            cells[columns.codes[lane][offset]].of[lane] += amount
        row += 1
