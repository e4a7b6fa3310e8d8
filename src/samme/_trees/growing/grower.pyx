"""Grow a tree node by node, and lay it out as flat arrays.

A node's split depends on its rows and its seed alone, never on the order of work, so
any number of threads grows the same tree. Large nodes share out their features, and
smaller ones are expanded side by side. With a limit on the leaves, that is a guess at
which nodes the tree will split, and those that it never does stay leaves.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log
from libc.stdint cimport int8_t
from libc.stdlib cimport free
from libc.string cimport memmove

from samme._trees.common cimport (
    LIGHTEST, UNSEEN, prefetch, reserve, scramble, uniform, vectorised
)
from samme._trees.growing.splitter cimport Splitter
from samme._trees.growing.worker cimport n_rows, pop, push

ROW_DTYPE = np.dtype([("weight", "f8"), ("index", "i4")], align=True)

cdef enum:
    SHARES = 8  # pieces of work for each thread, so that they end at about one time
    # With so many leaves, a tree's least gain is much like that of the one before.
    MANY_LEAVES = 64


cdef class Grower:
    """Grows any number of trees on rows that are in order of class."""

    def __init__(self, splitters, labels, n_classes, blocks, Team team):
        cdef Splitter splitter
        cdef Worker worker
        self.team, self.blocks, self.n_classes = team, blocks, n_classes
        self.rows = np.empty(len(labels), ROW_DTYPE)
        self.spare_rows = np.empty(len(labels), ROW_DTYPE)
        self.goes_left = np.empty(len(labels), np.uint8)
        self.n_drawn = np.empty(len(blocks) - 1, np.int64)
        class_ends = labels.searchsorted(np.arange(n_classes), "right").astype(np.int32)
        self.owned = [bytearray(team.size * sizeof(void*))]
        self.workers = <void**> <char*> self.owned[0]
        for thread, splitter in enumerate(splitters):
            splitter.rows = &self.rows[0]
            splitter.spare_rows = &self.spare_rows[0]
            splitter.goes_left = &self.goes_left[0]
            worker = Worker(splitter, team, labels, class_ends)
            worker.workers, self.workers[thread] = self.workers, <void*> worker
            self.owned.append(worker)
        self.leader, self.likely_gain = self.owned[1], INFINITY

    def __dealloc__(self):
        free(self.frontier.nodes.allocation)

    cdef int grow(
        self, const double* weights, Limits limits, uint64_t seed, double rate
    ) except -1 nogil:
        """Rows of weight 0 take no part. With a `rate`, a row takes part with
        probability min(1, rate * weight).
        """
        cdef int thread
        cdef Node* node
        self.weights, self.seed, self.rate = weights, seed, rate
        cdef Py_ssize_t n = self.draw()
        if n == 0:
            self.rate = 0
            n = self.draw()
        self.leader.start_tree(limits)
        self.root = node = self.leader.new_pair(NULL)
        node.start, node.end, node.depth, node.seed = 0, n, 0, seed
        node.lower, node.upper = -1, 2  # clear of any rounding
        self.leader.describe(node)
        limits.min_leaf_weight = max(limits.min_leaf_weight * node.weight, LIGHTEST)
        limits.min_gain *= node.weight
        self.leader.limits = limits
        for thread in range(1, self.team.size):
            (<Worker> self.workers[thread]).start_tree(limits)
        self.leader.consider(self.team.size > 1)

        if not limits.max_leaves:
            self.grow_by_size(0)
        elif self.team.size == 1 or limits.max_leaves < MANY_LEAVES:
            self.grow_by_gain()
        else:  # the order of gain keeps one thread busy, so most is expanded beforehand
            self.grow_by_size(self.likely_gain * node.weight)
            self.likely_gain = self.grow_by_gain() / node.weight
        return 0

    cdef int grow_by_size(self, double least_gain) except -1 nogil:
        """Expand all nodes that gain so much, the largest first.

        Unless the leaves are limited, that splits them.
        """
        cdef Node* node = self.root
        cdef Node* child
        cdef int side
        self.is_by_size, self.least_gain, self.frontier.size = True, least_gain, 0
        if node.gain >= least_gain:
            push(&self.frontier, node, n_rows(node))
        while self.frontier.size:
            self.expand_some(0)
            node = pop(&self.frontier)
            if not self.is_small(node):  # or else all below it is grown
                node.is_split = not self.leader.limits.max_leaves
                for side in range(2):
                    child = node.children + side
                    if child.gain >= least_gain:
                        push(&self.frontier, child, n_rows(child))
        return 0

    cdef double grow_by_gain(self) except -1 nogil:
        """Split the leaf that gains most, until the tree is full.

        Return the least gain of a split, or 0 if none was left out.
        """
        cdef Py_ssize_t room = self.leader.limits.max_leaves - 1
        cdef double least_gain = INFINITY
        cdef Node* node = self.root
        cdef Node* child
        cdef int side
        self.is_by_size, self.frontier.size = False, 0
        push(&self.frontier, node, node.gain)
        while self.frontier.size and room:
            self.expand_some(room)
            node = pop(&self.frontier)
            node.is_split, least_gain = True, min(least_gain, node.gain)
            room -= 1
            for side in range(2):
                child = node.children + side
                push(&self.frontier, child, child.gain)
                if not room:  # only a guess searched it, so that does not count as work
                    child.effort = 0
        return 0 if room else least_gain

    cdef Py_ssize_t draw(self) except -1 nogil:
        cdef Py_ssize_t block, start, n = 0
        cdef Row* rows = &self.rows[0]
        self.team.share(draw_block, <void*> self, self.n_drawn.shape[0])
        for block in range(self.n_drawn.shape[0]):
            start = self.blocks[block]
            if n < start:
                memmove(rows + n, rows + start, self.n_drawn[block] * sizeof(Row))
            n += self.n_drawn[block]
        return n

    cdef bint is_small(self, Node* node) noexcept nogil:
        """Whether one thread is to grow all that lies below it."""
        return self.is_by_size and (
            self.team.size == 1
            or n_rows(node) * SHARES * self.team.size <= n_rows(self.root)
        )

    cdef int expand_some(self, Py_ssize_t room) except -1 nogil:
        """The most urgent node, and others that keep the team busy.

        There is `room` for so many more splits, or for any number if it is 0.
        """
        cdef Node** nodes = <Node**> self.frontier.nodes.data
        cdef Py_ssize_t i, j, n = 0, n_all = 0, n_near = self.frontier.size
        cdef int size = self.team.size
        cdef bint is_small = self.is_small(nodes[0])
        if nodes[0].children:
            return 0
        if room > 0:
            n_near = min(n_near, (room + 1) // 2, 1 + SHARES * (size - 1))
        for i in range(min(n_near, <Py_ssize_t> MOST_IN_WAVE)):
            if not nodes[i].children and self.is_small(nodes[i]) == is_small:
                j = n
                while j and n_rows(self.wave[j - 1]) < n_rows(nodes[i]):
                    self.wave[j], j = self.wave[j - 1], j - 1
                self.wave[j] = nodes[i]  # the largest first
                n, n_all = n + 1, n_all + n_rows(nodes[i])
        # One node with well over a thread's share of the rows would keep all waiting.
        if is_small or n > 1 and 2 * n_rows(nodes[0]) * size <= 3 * n_all:
            return self.team.share(expand_part, <void*> self, n)
        return self.leader.expand(nodes[0], room == 1, size > 1)

    cdef int64_t flatten(
        self, Forest forest, Flat* tree, int32_t* leaves
    ) except -1 nogil:
        """Lay out all but the shares, and return the number of values that were read.

        `leaves`, unless it is NULL, gets the leaf of each row that took part.
        """
        cdef Py_ssize_t place, i, n_nodes = 0, n_queued = 1
        cdef double unit = log(2) if self.leader.limits.entropy else 1
        cdef int64_t effort = 0
        cdef Row* rows = &self.rows[0]
        cdef Node* node
        for i in range(self.team.size):  # no fewer than the tree has
            n_nodes += (<Worker> self.workers[i]).n_nodes
        i = min(self.rows.shape[0], n_nodes // 2 * self.n_classes)
        forest.room_for(n_nodes, max(i, n_nodes + 2), tree)
        reserve(&self.frontier.nodes, n_nodes * sizeof(Node*))
        cdef Node** queue = <Node**> self.frontier.nodes.data
        queue[0], place = self.root, 0
        while place < n_queued:
            node = queue[place]
            effort += node.effort
            tree.count[place], tree.weight[place] = node.count, node.weight
            tree.impurity[place] = node.impurity / node.weight / unit
            if node.is_split:
                tree.left[place], tree.feature[place] = n_queued, node.split.feature
                tree.threshold[place] = self.leader.threshold(node)
                tree.missing_left[place] = node.split.missing
                queue[n_queued], queue[n_queued + 1] = node.children, node.children + 1
                n_queued += 2
                for i in range(1 + 2 * sizeof(Node) // 64):  # as they are scattered
                    prefetch(<char*> node.children + 64 * i)
            else:
                tree.left[place], tree.feature[place] = -1, 0
                tree.threshold[place] = tree.missing_left[place] = 0
                for i in range(node.start, node.end if leaves else 0):
                    leaves[rows[i].index] = place
            place += 1
        tree.n_nodes = n_queued
        for place in range(n_queued):
            if tree.missing_left[place] == UNSEEN:
                i = tree.left[place]
                tree.missing_left[place] = tree.count[i] > tree.count[i + 1]
        return effort


cdef int expand_part(void* grower, Py_ssize_t part, int thread) except -1 nogil:
    cdef Node* node = (<Grower> grower).wave[part]
    cdef void* worker = (<Grower> grower).workers[thread]
    if (<Grower> grower).is_small(node):
        return (<Worker> worker).expand_fully(node, (<Grower> grower).least_gain)
    return (<Worker> worker).expand(node, False, False)


cdef int draw_block(void* grower, Py_ssize_t block, int _thread) except -1 nogil:
    """List the block's rows that take part, from where the block starts."""
    cdef Py_ssize_t i, n = 0, start = (<Grower> grower).blocks[block]
    cdef Py_ssize_t stop = (<Grower> grower).blocks[block + 1]
    cdef double rate = (<Grower> grower).rate, least = 1 / rate if rate else 0
    cdef const double* weights = (<Grower> grower).weights
    cdef Row* rows = &(<Grower> grower).rows[start]
    cdef uint8_t* takes_part = &(<Grower> grower).goes_left[0]
    if rate:  # apart, so that no store's address waits for a draw
        toss(weights, start, stop, ~(<Grower> grower).seed, least, takes_part)
    for i in range(start, stop):
        rows[n].weight, rows[n].index = max(weights[i], least), i
        n += takes_part[i] != 0 if rate else weights[i] > 0
    (<Grower> grower).n_drawn[block] = n
    return 0


cdef vectorised toss(
    const double* weights,
    Py_ssize_t start,
    Py_ssize_t stop,
    uint64_t seed,
    double least,
    uint8_t* takes_part,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        takes_part[i] = weights[i] > least * uniform(scramble(seed, i))


cdef Limits to_limits(settings) except *:
    """For a total weight of 1. They point into the settings' arrays."""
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
    limits.shortlists = settings.shortlists
    limits.max_depth = settings.max_depth
    limits.max_leaves = settings.max_leaves
    limits.max_features = settings.max_features
    limits.min_split_count = settings.min_split_count
    # A limit of 1 needs no counting, and must pass whatever counts an earlier tree
    # has left behind.
    limits.min_leaf_count = -INFINITY
    if settings.min_leaf_count > 1:
        limits.min_leaf_count = settings.min_leaf_count
    limits.min_leaf_weight = settings.min_leaf_share * (1 - 1e-12)
    limits.min_gain = settings.min_gain - DBL_EPSILON
    if limits.entropy:
        limits.min_gain *= log(2)
    return limits
