"""Grow a tree node by node, and lay it out as flat arrays.

A node's split depends on its rows and its seed alone, never on the order of work, so
any number of threads grows the same tree. Large nodes share out their features; small
ones are handed out whole, with all that grows below them.
"""

from functools import partial
from queue import SimpleQueue

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log, log1p
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memmove

from samme._trees.common cimport (
    UNSEEN, Buffer, Limits, Node, Row, Search, Split, comes_before, gini, prefetch,
    reserve, scramble, uniform,
)
from samme._trees.growing.constraints cimport direction_of, limits_paths, list_allowed
from samme._trees.growing.splitter cimport Splitter

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree

ROW_DTYPE = np.dtype([("weight", "f8"), ("index", "i4")], align=True)

cdef enum:
    # In values read: what repays waking another thread, and when to look for Ctrl-C.
    WORTH_SHARING = 200_000
    BETWEEN_SIGNALS = 5_000_000
    BLOCK = 512  # nodes allocated at a time


@cython.final
cdef class Worker:
    """One thread's part in growing a tree."""

    cdef Splitter splitter
    cdef Limits limits
    cdef Search search
    cdef const int32_t[::1] labels, class_ends
    cdef int32_t[::1] present, bounds, features, allowed
    cdef double[::1] class_weights
    cdef uint8_t[::1] is_drawn, marks
    cdef Buffer heap
    cdef Py_ssize_t heap_size, n_nodes
    cdef list blocks
    cdef Node* block
    cdef int64_t effort
    cdef bint cancelled

    def __init__(self, Splitter splitter, labels, class_ends, n_features):
        self.splitter = splitter
        self.labels = labels
        self.class_ends = class_ends
        self.present = np.empty(len(class_ends), np.int32)
        self.bounds = np.empty(len(class_ends) + 1, np.int32)
        self.class_weights = np.empty(len(class_ends))
        self.features = np.arange(n_features, dtype=np.int32)
        self.is_drawn = np.ones(n_features, np.uint8)
        self.allowed = np.arange(n_features, dtype=np.int32)
        self.marks = np.zeros(n_features, np.uint8)
        self.blocks = []
        self.search.limits = &self.limits
        self.search.labels = &self.present[0]
        self.search.bounds = &self.bounds[0]
        self.search.weights = &self.class_weights[0]
        self.search.features = &self.features[0]
        self.search.n_features = n_features
        self.search.is_drawn = &self.is_drawn[0]

    def __dealloc__(self):
        free(self.heap.allocation)

    cdef Node* new_pair(self, Node* parent) except NULL nogil:
        if self.n_nodes % BLOCK == 0:
            with gil:
                if self.n_nodes // BLOCK == len(self.blocks):
                    self.blocks.append(bytearray(BLOCK * sizeof(Node)))
                self.block = <Node*> <char*> self.blocks[self.n_nodes // BLOCK]
        cdef Node* pair = self.block + self.n_nodes % BLOCK
        pair[0].parent = pair[1].parent = parent
        pair[0].children = pair[1].children = NULL
        pair[0].is_handed_out = pair[1].is_handed_out = False
        self.n_nodes += 2
        return pair

    cdef void describe(self, Node* node) noexcept nogil:
        """Find the node's classes, weight, count and impurity."""
        cdef Search* search = &self.search
        cdef Row* rows = self.splitter.rows
        cdef Py_ssize_t i = node.start, end = node.end, k = 0, class_end
        cdef double weight, other, total = 0, pairs = 0
        search.node = node
        search.heaviest = 0
        while i < end:
            search.bounds[k] = i
            search.labels[k] = self.labels[rows[i].index]
            class_end = self.class_ends[search.labels[k]]
            weight = other = 0
            while i + 4 <= end and rows[i + 3].index < class_end:  # fewer waits
                weight += rows[i].weight + rows[i + 1].weight
                other += rows[i + 2].weight + rows[i + 3].weight
                i += 4
            weight += other
            while i < end and rows[i].index < class_end:
                weight += rows[i].weight
                i += 1
            search.weights[k] = weight
            if weight > search.weights[search.heaviest]:
                search.heaviest = k
            pairs += weight * total
            total += weight
            k += 1
        search.bounds[k] = i
        search.n_classes = k
        node.weight = total
        node.count = node.end - node.start
        node.impurity = entropy(search) if self.limits.entropy else gini(pairs, total)
        search.tolerance = 1e-10 * node.impurity
        if self.limits.entropy:  # its terms cancel, leaving noise that follows weight
            search.tolerance += min(1e-13 * total, 1e-3 * node.impurity)

    cdef bint may_split(self, Node* node) noexcept nogil:
        if node.depth >= self.limits.max_depth:
            return False
        self.describe(node)
        return (
            node.impurity > DBL_EPSILON * node.weight
            and node.impurity + self.search.tolerance >= self.limits.min_gain
            and node.count >= self.limits.min_split_count
            and node.weight >= 2 * self.limits.min_leaf_weight
        )

    cdef void forget_features(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.search.n_features):
            self.is_drawn[self.features[i]] = False
        self.search.n_features = 0

    cdef void add_feature(self, int32_t feature) noexcept nogil:
        self.features[self.search.n_features] = feature
        self.is_drawn[feature] = True
        self.search.n_features += 1

    cdef void draw_features(self, Node* node, int32_t n, int32_t size) noexcept nogil:
        """Among the first n allowed ones, by Floyd's sampling, which carries nothing
        over from the node before.
        """
        cdef int32_t last, feature
        self.forget_features()
        for last in range(max(n - size, 0), n):
            feature = (scramble(node.seed, 2 + last) >> 32) * (last + 1) >> 32
            feature = self.allowed[feature]
            self.add_feature(self.allowed[last] if self.is_drawn[feature] else feature)

    cdef void start_tree(self, Limits limits) noexcept nogil:
        """Undo what a tree with other limits has left."""
        cdef int32_t feature, n = self.features.shape[0]
        cdef bint was_limited = limits_paths(&self.limits)
        if was_limited or (limits.max_features == n and self.search.n_features < n):
            self.forget_features()
            for feature in range(n):
                self.allowed[feature] = feature
                self.add_feature(feature)
        self.limits = limits

    cdef double threshold(self, Node* node) noexcept nogil:
        return node.split.drawn if self.limits.random else node.threshold

    cdef void bound_children(self, Node* node) noexcept nogil:
        """As `monotone_shares` will, so that no split is made in vain."""
        cdef int side, direction = direction_of(&self.limits, node.split.feature)
        cdef Search* search = &self.search
        cdef Node* children = node.children
        cdef double middle = 0
        for side in range(2):
            children[side].lower, children[side].upper = node.lower, node.upper
        if direction and self.threshold(node) < INFINITY:
            for side in range(2):
                self.describe(children + side)
                if search.labels[search.n_classes - 1]:
                    middle += search.weights[search.n_classes - 1] / search.node.weight
            children[direction < 0].upper = children[direction > 0].lower = middle / 2

    cdef int push(self, Node* node) except -1 nogil:
        cdef Py_ssize_t i = self.heap_size
        cdef Node** heap = <Node**> reserve(&self.heap, (i + 1) * sizeof(Node*))
        while i and is_more_urgent(node, heap[(i - 1) // 2]):
            heap[i] = heap[(i - 1) // 2]
            i = (i - 1) // 2
        heap[i] = node
        self.heap_size += 1
        return 0

    cdef Node* pop(self) noexcept nogil:
        cdef Node** heap = <Node**> self.heap.data
        cdef Node* top = heap[0]
        cdef Py_ssize_t i = 0, child = 1
        self.heap_size -= 1
        cdef Node* last = heap[self.heap_size]
        while child < self.heap_size:
            if child + 1 < self.heap_size:
                child += is_more_urgent(heap[child + 1], heap[child])
            if not is_more_urgent(heap[child], last):
                break
            heap[i] = heap[child]
            i, child = child, 2 * child + 1
        heap[i] = last
        return top


cdef inline bint is_more_urgent(Node* a, Node* b) noexcept nogil:
    return a.priority > b.priority or (a.priority == b.priority and a.start < b.start)


cdef double entropy(Search* search) noexcept nogil:
    cdef double total = search.node.weight, others = 0, result = 0
    cdef Py_ssize_t k
    for k in range(search.n_classes):
        if k != search.heaviest:
            others += search.weights[k]
            result -= search.weights[k] * log(search.weights[k] / total)
    return result - search.weights[search.heaviest] * log1p(-others / total)


cdef void choose(Search* search, Splitter splitter, double ceiling) noexcept nogil:
    """Let the splitter's splits that cost at most `ceiling` compete in seeded order."""
    cdef Split* chosen = &search.node.split
    cdef Split* split
    cdef Py_ssize_t i
    for i in range(splitter.n_candidates):
        split = &splitter.candidates[i]
        if split.cost <= ceiling and comes_before(
            search.node, split.feature, chosen.feature
        ):
            chosen[0] = split[0]


@cython.final
cdef class Grower:
    """Grows any number of trees on one prepared data set."""

    cdef list workers
    cdef Worker leader
    cdef object threads, by_block, pending
    cdef const int32_t[::1] order
    cdef Row[::1] rows, spare_rows
    cdef uint8_t[::1] goes_left
    cdef Py_ssize_t n_classes, n_threads, n_unfinished
    cdef Py_ssize_t most_handed_out, fewest_handed_out  # rows in a node

    def __init__(self, splitters, order, labels, n_classes, threads, by_block):
        """`by_block` calls a function on each block of rows, and lists the results."""
        cdef Splitter splitter
        self.threads = threads
        self.by_block = by_block
        self.n_threads = len(splitters)
        self.order = order
        self.n_classes = n_classes
        self.rows = np.empty(len(order), ROW_DTYPE)
        self.spare_rows = np.empty(len(order), ROW_DTYPE)
        self.goes_left = np.empty(len(order), np.uint8)
        class_ends = np.bincount(labels, minlength=n_classes).cumsum(dtype=np.int32)
        self.workers = []
        for splitter in splitters:
            splitter.rows = &self.rows[0]
            splitter.spare_rows = &self.spare_rows[0]
            splitter.goes_left = &self.goes_left[0]
            self.workers.append(
                Worker(splitter, labels, class_ends, splitter.candidates.shape[0])
            )
        self.leader = self.workers[0]

    def grow(self, const double[::1] weights, settings, uint64_t seed, double rate=0):
        """Return a tree, and for each row its entry in the tree's table of shares.

        Rows of weight 0 take no part, and their entry is -1. With a `rate`, a row takes
        part with probability min(1, rate * weight), and the leaves are left empty.
        """
        cdef Worker worker
        cdef Py_ssize_t n = 0, start, size
        cdef Row* rows = &self.rows[0]
        drawn = self.by_block(partial(self.draw, weights, seed, rate))
        for start, size in drawn:
            memmove(rows + n, rows + start, size * sizeof(Row) * (n < start))
            n += size
        if n == 0 and rate:
            return self.grow(weights, settings, seed)
        if n == 0:
            raise ValueError("A tree needs at least one row of positive weight.")
        for worker in self.workers:
            worker.n_nodes = worker.heap_size = 0
            worker.splitter.forget_nodes()
        cdef Node* top = self.leader.new_pair(NULL)
        top.start, top.end, top.depth, top.seed = 0, n, 0, seed
        top.lower, top.upper = -1, 2  # clear of any rounding
        self.leader.describe(top)
        cdef Limits limits = to_limits(settings, top.weight)
        for worker in self.workers:
            worker.start_tree(limits)

        self.pending, self.n_unfinished = SimpleQueue(), 0
        # With a budget of leaves, subtrees compete, so none can be handed out.
        self.most_handed_out, self.fewest_handed_out = 0, n
        if self.n_threads > 1 and not limits.max_leaves:
            if n * limits.max_features * min(limits.max_depth, 8) >= WORTH_SHARING // 2:
                self.most_handed_out = 3 * n // (2 * self.n_threads)
                self.fewest_handed_out = n // (12 * self.n_threads)
        with nogil:
            self.leader.splitter.start_tree(top)
            self.grow_from(self.leader, top, self.n_threads > 1)
        if self.n_unfinished:
            self.share(self.grow_pending)
        return self.flatten(top, not rate)

    def draw(self, const double[::1] weights, uint64_t seed, double rate, block):
        """List the block's rows that take part: return where, and how many."""
        cdef Py_ssize_t i, start = block.start, stop = block.stop, n = 0
        cdef double weight, least = 1 / rate if rate else 0
        cdef const int32_t* order = &self.order[0]
        cdef Row* rows = &self.rows[start]
        cdef uint8_t* takes_part = &self.goes_left[0]
        with nogil:
            for i in range(start, stop):
                weight = weights[order[i]]
                rows[i - start] = Row(max(weight, least), i)
                takes_part[i] = weight > (
                    least * uniform(scramble(~seed, i)) if rate else 0
                )
                n += takes_part[i]
            if n < stop - start:  # apart, so that no store's address waits for a draw
                n = 0
                for i in range(start, stop):
                    rows[n] = rows[i - start]
                    n += takes_part[i]
        return start, n

    cdef share(self, work):
        cdef Worker worker
        try:
            self.threads.run(work)
        except BaseException:
            for worker in self.workers:
                worker.cancelled = True
            raise

    def grow_pending(self, int thread):
        cdef Worker worker = self.workers[thread]
        cdef size_t address
        try:
            while address := self.pending.get():
                with nogil:
                    self.grow_from(worker, <Node*> address, False)
                self.n_unfinished -= 1
                if not self.n_unfinished:
                    break
        finally:
            self.pending.put(0)  # which wakes the next thread, to leave too

    cdef int hand_out(self, Node* node) except -1 with gil:
        node.is_handed_out = True
        self.n_unfinished += 1
        self.pending.put(<size_t> node)
        return 0

    cdef int grow_from(self, Worker worker, Node* node, bint leading) except -1 nogil:
        cdef Py_ssize_t _, side, size, n_leaves = 1
        cdef Node* child
        self.consider(worker, node, leading)
        while worker.heap_size and not worker.cancelled:
            node = worker.pop()
            node.children = worker.new_pair(node)
            worker.splitter.partition(node)
            n_leaves += 1
            if n_leaves == worker.limits.max_leaves:
                break
            if worker.limits.directions:
                worker.bound_children(node)
            # The larger child goes first, as its search may read its sibling's rows.
            side = node.children[0].end - node.start >= node.end - node.children[0].end
            for _ in range(2):
                side = not side
                child = node.children + side
                child.depth = node.depth + 1
                child.seed = scramble(node.seed, side)
                size = child.end - child.start
                if (
                    size <= self.most_handed_out
                    if leading
                    else self.fewest_handed_out < size <= (node.end - node.start) // 2
                ):
                    self.hand_out(child)
                else:
                    self.consider(worker, child, leading)
        return 0

    cdef int consider(self, Worker worker, Node* node, bint leading) except -1 nogil:
        """Queue the node if it has a split worth making."""
        cdef Search* search = &worker.search
        cdef int32_t feature, n_allowed = worker.features.shape[0]
        cdef bint is_limited = limits_paths(&worker.limits)
        if not worker.may_split(node):
            return 0
        if is_limited:
            n_allowed = list_allowed(
                &worker.limits, node, n_allowed, &worker.marks[0], &worker.allowed[0]
            )
        cdef bint draws = worker.limits.max_features < n_allowed
        if draws or is_limited:
            worker.draw_features(node, n_allowed, worker.limits.max_features)
        self.find_split(worker, leading)
        # As in scikit-learn, the draw goes on until it meets a feature that varies.
        if draws and node.split.feature < 0:
            if worker.splitter.first_varying(search, True) < 0:
                if is_limited:
                    worker.draw_features(node, n_allowed, n_allowed)
                feature = worker.splitter.first_varying(search, is_limited)
                if feature >= 0:
                    worker.forget_features()
                    worker.add_feature(feature)
                    self.find_split(worker, leading)
        if node.split.feature < 0:
            return 0
        cdef double gain = node.impurity - node.split.cost
        if gain + search.tolerance >= worker.limits.min_gain:
            # Rounded, so that noise does not order equal gains; else depth first.
            node.priority = 0
            if worker.limits.max_leaves and gain > search.tolerance:
                node.priority = <float> gain
            worker.push(node)
        return 0

    cdef int find_split(self, Worker worker, bint leading) except -1 nogil:
        cdef Search* search = &worker.search
        cdef int64_t effort = worker.splitter.effort(search)
        search.node.split.feature = -1
        search.node.split.cost = INFINITY
        if leading and effort >= WORTH_SHARING:
            with gil:
                self.find_split_together()
        else:
            worker.splitter.begin()
            worker.splitter.search(search, 0, 1)
            choose(search, worker.splitter, worker.splitter.to_beat)
        worker.effort += effort
        if worker.effort >= BETWEEN_SIGNALS:
            worker.effort = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef find_split_together(self):
        cdef Worker worker
        cdef double ceiling = INFINITY
        self.share(self.search_part)
        for worker in self.workers:
            ceiling = min(ceiling, worker.splitter.to_beat)
        for worker in self.workers:
            choose(&self.leader.search, worker.splitter, ceiling)

    def search_part(self, int thread):
        cdef Splitter splitter = (<Worker> self.workers[thread]).splitter
        with nogil:
            splitter.begin()
            splitter.search(&self.leader.search, thread, self.n_threads)

    cdef flatten(self, Node* root, bint with_entries):
        cdef Worker worker = self.leader
        cdef Py_ssize_t n_nodes = -1  # the root took a pair for itself
        for other in self.workers:
            n_nodes += (<Worker> other).n_nodes
        cdef Py_ssize_t n_leaves = (n_nodes + 1) // 2
        shares = ClassTable.empty(n_nodes, min(root.end, n_leaves * self.n_classes))
        tree = Tree.empty(n_nodes, shares)
        entry_array = np.empty(self.order.shape[0] * with_entries, np.int32)
        if root.end < len(entry_array):
            entry_array.fill(-1)

        cdef int32_t[::1] left = tree.left, feature = tree.feature
        cdef int32_t[::1] labels = shares.labels
        cdef uint8_t[::1] missing_left = tree.missing_left
        cdef float[::1] count = tree.count
        cdef double[::1] threshold = tree.threshold, weight = tree.weight
        cdef double[::1] impurity = tree.impurity, values = shares.values
        cdef int64_t[::1] starts = shares.starts
        cdef int32_t[::1] entries = entry_array
        cdef Node** queue = <Node**> reserve(&worker.heap, n_nodes * sizeof(Node*))
        cdef Search* search = &worker.search
        cdef Py_ssize_t place, k, i, n_queued = 1, n_entries = 0
        cdef double unit = log(2) if worker.limits.entropy else 1, top
        cdef const int32_t* order = &self.order[0]
        cdef Row* rows = &self.rows[0]
        cdef Node* node
        queue[0] = root
        with nogil:
            for place in range(n_nodes):
                node = queue[place]
                starts[place] = n_entries
                if node.children:
                    left[place] = n_queued
                    queue[n_queued] = node.children
                    queue[n_queued + 1] = node.children + 1
                    n_queued += 2
                    for i in range(1 + 2 * sizeof(Node) // 64):  # as they are scattered
                        prefetch(<char*> node.children + 64 * i)
                    feature[place] = node.split.feature
                    threshold[place] = worker.threshold(node)
                elif not with_entries:
                    node.count = node.end - node.start
                    continue
                else:
                    worker.describe(node)
                    top = search.weights[search.heaviest]
                    for k in range(search.n_classes):
                        labels[n_entries] = search.labels[k]
                        # Classes that differ by rounding alone tie, so the first wins.
                        if search.weights[k] > top * (1 - 1e-12):
                            search.weights[k] = top
                        values[n_entries] = search.weights[k] / node.weight
                        for i in range(search.bounds[k], search.bounds[k + 1]):
                            entries[order[rows[i].index]] = n_entries
                        n_entries += 1
                count[place] = node.count
                weight[place] = node.weight
                impurity[place] = node.impurity / node.weight / unit
            starts[n_nodes] = n_entries
            for place in range(n_nodes):
                node = queue[place]
                if node.children:
                    missing_left[place] = (
                        node.children[0].count > node.children[1].count
                        if node.split.missing == UNSEEN
                        else node.split.missing
                    )
        return tree._replace(shares=shares.trimmed()), entry_array


cdef Limits to_limits(settings, double total_weight):
    """They point into the settings' arrays."""
    cdef Limits limits
    cdef const int8_t[::1] directions = settings.constraints.directions
    cdef const int32_t[::1] starts, members
    limits.directions = NULL
    limits.set_starts = limits.set_members = NULL
    if directions is not None:
        limits.directions = &directions[0]
    limits.most_on_path, limits.n_sets = settings.constraints.most_on_path, 0
    if settings.constraints.sets:
        starts, members = settings.constraints.sets
        limits.n_sets = starts.shape[0] - 1
        limits.set_starts, limits.set_members = &starts[0], &members[0]
    limits.entropy = settings.entropy
    limits.random = settings.random
    limits.exact = settings.exact
    limits.max_depth = settings.max_depth
    limits.max_leaves = settings.max_leaves
    limits.max_features = settings.max_features
    limits.min_split_count = settings.min_split_count
    # A limit of 1 needs no counting, and must pass whatever counts an earlier tree
    # has left behind.
    limits.min_leaf_count = -INFINITY
    if settings.min_leaf_count > 1:
        limits.min_leaf_count = settings.min_leaf_count
    # The smallest positive limit rules out an empty side.
    limits.min_leaf_weight = max(
        settings.min_leaf_share * total_weight * (1 - 1e-12), 1e-290
    )
    limits.min_gain = (settings.min_gain - DBL_EPSILON) * total_weight
    if limits.entropy:
        limits.min_gain *= log(2)
    return limits
