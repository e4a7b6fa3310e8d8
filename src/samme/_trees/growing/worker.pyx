"""One thread's part in growing a tree: it searches nodes and splits them."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log, log1p
from libc.stdlib cimport free
from libc.string cimport memset

from samme._trees.common cimport Row, Split, comes_before, gini, scramble
from samme._trees.growing.constraints cimport direction_of, limits_paths, list_allowed
from samme._trees.growing.histogram cimport LANES

cdef enum:
    # In values read: what repays sharing a search, and when to look for Ctrl-C.
    WORTH_SHARING = 20_000
    BETWEEN_SIGNALS = 5_000_000
    BLOCK = 512  # nodes allocated at a time


cdef class Worker:
    def __init__(self, Splitter splitter, Team team, labels, class_ends):
        n_features = splitter.candidates.shape[0]
        self.splitter, self.team = splitter, team
        self.labels = labels
        self.class_ends = class_ends
        self.present = np.empty(len(class_ends), np.int32)
        self.bounds = np.empty(len(class_ends) + 1, np.int32)
        self.class_weights = np.empty(len(class_ends))
        self.features = np.arange(n_features, dtype=np.int32)
        self.is_drawn = np.ones(n_features, np.uint8)
        self.allowed = np.arange(n_features, dtype=np.int32)
        self.marks = np.zeros(n_features, np.uint8)
        self.search.limits = &self.limits
        self.search.labels = &self.present[0]
        self.search.bounds = &self.bounds[0]
        self.search.weights = &self.class_weights[0]
        self.search.features = &self.features[0]
        self.search.n_features = n_features
        self.search.is_drawn = &self.is_drawn[0]

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.n_blocks):
            free((<Buffer*> self.blocks.data)[i].allocation)
        free(self.blocks.allocation)
        free(self.heap.nodes.allocation)

    cdef Node* new_pair(self, Node* parent) except NULL nogil:
        """They never move, since other threads hold pointers to them."""
        cdef Py_ssize_t number = self.n_nodes // BLOCK
        reserve(&self.blocks, (number + 1) * sizeof(Buffer))
        cdef Buffer* block = <Buffer*> self.blocks.data + number
        if number == self.n_blocks:
            memset(block, 0, sizeof(Buffer))
            self.n_blocks += 1
        cdef Node* pair = <Node*> reserve(block, BLOCK * sizeof(Node))
        cdef int side
        pair += self.n_nodes % BLOCK
        self.n_nodes += 2
        for side in range(2):
            pair[side].parent, pair[side].children = parent, NULL
            pair[side].split.feature, pair[side].is_split = -1, False
            pair[side].effort, pair[side].gain = 0, 0
        return pair

    cdef void start_tree(self, Limits limits) noexcept nogil:
        """Undo what a tree with other limits has left."""
        cdef int32_t feature, n = self.features.shape[0]
        cdef bint was_limited = limits_paths(&self.limits)
        if was_limited or (limits.max_features == n and self.search.n_features < n):
            self.forget_features()
            for feature in range(n):
                self.allowed[feature] = feature
                self.add_feature(feature)
        self.limits, self.n_nodes, self.heap.size = limits, 0, 0
        self.splitter.forget_nodes()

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

    cdef int expand(self, Node* node, bint is_last, bint together) except -1 nogil:
        """Make the node's children, and find their splits unless the tree is full."""
        cdef Py_ssize_t _, side
        cdef Node* child
        node.children = self.new_pair(node)
        self.splitter.partition(node)
        if self.limits.directions:
            self.bound_children(node)
        # The larger child goes first, as its search may use its sibling's rows.
        side = n_rows(node.children) < n_rows(node.children + 1)
        for _ in range(2):
            child = node.children + side
            child.depth, child.seed = node.depth + 1, scramble(node.seed, side)
            self.describe(child)
            if not is_last:
                self.consider(together)
            side = not side
        return 0

    cdef int expand_fully(self, Node* node, double least_gain) except -1 nogil:
        """Expand the node and all below it that gain so much, depth first."""
        cdef int side
        push(&self.heap, node, 0)
        while self.heap.size:
            node = pop(&self.heap)
            self.expand(node, False, False)
            node.is_split = not self.limits.max_leaves
            for side in range(2):
                if node.children[side].gain >= least_gain:
                    push(&self.heap, node.children + side, 0)
        return 0

    cdef int consider(self, bint together) except -1 nogil:
        """Give the node just described a split, if it has one worth making."""
        cdef Search* search = &self.search
        cdef Node* node = search.node
        cdef int32_t feature, n_allowed = self.features.shape[0]
        cdef bint is_limited = limits_paths(&self.limits)
        if not self.may_split(node):
            return 0
        if is_limited:
            n_allowed = list_allowed(
                &self.limits, node, n_allowed, &self.marks[0], &self.allowed[0]
            )
        cdef bint draws = self.limits.max_features < n_allowed
        if draws or is_limited:
            self.draw_features(node, n_allowed, self.limits.max_features)
        if self.limits.shortlists:
            self.search_shortlist(together)
        if node.split.feature < 0:
            self.find_split(together)
        # As in scikit-learn, the draw goes on until it meets a feature that varies.
        if draws and node.split.feature < 0:
            if self.splitter.first_varying(search, True) < 0:
                if is_limited:
                    self.draw_features(node, n_allowed, n_allowed)
                feature = self.splitter.first_varying(search, is_limited)
                if feature >= 0:
                    self.forget_features()
                    self.add_feature(feature)
                    self.find_split(together)
        if node.split.feature < 0:
            return 0
        cdef double gain = node.impurity - node.split.cost
        if gain + search.tolerance < self.limits.min_gain:
            node.split.feature = -1
        # Rounded, so that noise does not order equal gains.
        node.gain = <float> gain if gain > search.tolerance else 0
        return 0

    cdef bint may_split(self, Node* node) noexcept nogil:
        return (
            node.depth < self.limits.max_depth
            and node.impurity > DBL_EPSILON * node.weight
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

    cdef double threshold(self, Node* node) noexcept nogil:
        return node.split.drawn if self.limits.random else node.threshold

    cdef void bound_children(self, Node* node) noexcept nogil:
        """As `clip_shares` will, so that no split is made in vain."""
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

    cdef int search_shortlist(self, bint together) except -1 nogil:
        """Search only the drawn features that rate best, if that saves time."""
        cdef Search* search = &self.search
        cdef int32_t n_drawn = search.n_features
        if self.splitter.shortlist is None or not self.splitter.shortlist.pays(search):
            return 0
        search.node.effort += self.splitter.shortlist.choose(search, self.splitter.rows)
        search.features, search.n_features = self.splitter.shortlist.best, LANES
        self.find_split(together)
        search.features, search.n_features = &self.features[0], n_drawn
        return 0

    cdef int find_split(self, bint together) except -1 nogil:
        cdef Search* search = &self.search
        cdef int64_t effort = self.splitter.effort(search)
        cdef double ceiling = INFINITY
        cdef int part
        search.node.split.feature = -1
        search.node.split.cost = INFINITY
        if together and effort >= WORTH_SHARING:
            self.team.share(search_part, <void*> self, self.team.size)
            for part in range(self.team.size):
                ceiling = min(ceiling, (<Worker> self.workers[part]).splitter.to_beat)
            for part in range(self.team.size):
                choose(search, (<Worker> self.workers[part]).splitter, ceiling)
        else:
            self.splitter.begin()
            self.splitter.search(search, 0, 1)
            choose(search, self.splitter, self.splitter.to_beat)
        search.node.effort += effort
        self.effort += effort
        if self.effort >= BETWEEN_SIGNALS:
            self.effort = 0
            self.team.check()
        return 0


cdef int search_part(void* leader, Py_ssize_t part, int _thread) except -1 nogil:
    """A part always goes to one splitter, which may have kept its histograms."""
    cdef void* worker = (<Worker> leader).workers[part]
    cdef int n_parts = (<Worker> leader).team.size
    (<Worker> worker).splitter.begin()
    return (<Worker> worker).splitter.search(&(<Worker> leader).search, part, n_parts)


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
