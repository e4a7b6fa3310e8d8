"""Rounds of native trees, one after another without the GIL.

A round does what `paper_round` and `Update` do, with the same formulas. Rows are in
order of class, and those of one leaf and one class form a group.
"""

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memmove

from samme._algorithm.formulas cimport (
    code_size, loss_exponent, moves_weights, samme_alpha, samme_beta, samme_r_vote
)
from samme._trees.common cimport Buffer, Limits, reserve, scramble, uniform
from samme._trees.forest cimport Flat, Forest, flat_of
from samme._trees.growing.grower cimport Grower, to_limits
from samme._trees.growing.monotone cimport clip_shares
from samme._trees.growing.refill cimport (
    BinEdges, Group, derive_statistics, edges_of, gather_weights, share_exactly, snap,
    tally_rows,
)
from samme._trees.predicting.routing cimport Route, Rows, Step, route_of

from samme._algorithm.loop import Member
from samme._trees.growing.refill import GROUP_DTYPE

cdef enum:
    # After reading so many values, a call returns, for progress to show and Ctrl-C.
    BETWEEN_RETURNS = 30_000_000
    READS_PER_ROW = 8  # what the passes over all rows cost, in the same unit
    READS_PER_NODE = 500

cdef enum RuleKind:
    SAMME
    SAMME_R

cdef struct Leaf:
    double mean_vote
    int64_t entry  # the one that the last group of this leaf read
    int32_t top  # the class that it predicts


cdef void pick(
    Py_ssize_t n_rows, Py_ssize_t n_seen, uint64_t seed, uint8_t* is_seen
) noexcept nogil:
    """Mark n_seen rows, all sets of that size being equally likely."""
    cdef Py_ssize_t i
    seed = scramble(seed, n_rows)  # which the tree's own draws do not use
    for i in range(n_rows):
        is_seen[i] = uniform(scramble(seed, i)) * (n_rows - i) < n_seen
        n_seen -= is_seen[i]


def subsampled(Py_ssize_t n_rows, Py_ssize_t n_seen, uint64_t seed):
    """Return 1 for each of the n_seen rows that a member of this seed sees, else 0."""
    cdef uint8_t[::1] is_seen = np.empty(n_rows, np.uint8)
    pick(n_rows, n_seen, seed, &is_seen[0])
    return is_seen.base


@cython.final
cdef class CompiledLoop:
    """The rounds of SAMME or SAMME.R on one binned table."""

    cdef public Py_ssize_t n_members, n_idle
    cdef public double heaviest  # of the members' weights
    cdef readonly int64_t work  # so far, in values read
    # The rule.
    cdef RuleKind rule
    cdef Py_ssize_t n_classes, retries
    cdef double learning_rate, smoothing, perfect_weight, n_rows
    # The rows.
    cdef object table, settings
    cdef Limits limits
    cdef BinEdges bins
    cdef bint snaps, is_coded
    cdef Rows rows  # None if the grower sees all
    cdef const int32_t[::1] labels, order
    cdef const int64_t[::1] blocks
    cdef const Py_ssize_t[::1] conflicts
    cdef double[::1] weights, shown
    cdef double sample_size, most_in_conflict
    cdef Py_ssize_t n_seen
    # The round at hand.
    cdef Grower grower
    cdef Forest forest
    cdef Flat tree
    cdef Route route
    cdef bint must_route
    cdef const double* tallied
    cdef int32_t[::1] leaves, numbers  # each row's leaf, and group within its block
    cdef int64_t[::1] firsts  # each block's first group, and the number of all
    cdef Group[::1] groups
    cdef uint8_t[::1] is_seen
    cdef Buffer steps, space, votes, factors

    def __init__(
        self,
        *,
        table,
        weights,
        rule,
        settings,
        conflicts,
        n_rows,
        n_seen,
        sample_size,
        retries,
    ):
        """Prepare rounds that change `weights`, in the table's order, in place."""
        n = len(weights)
        if rule.name == "SAMME":
            self.rule = SAMME
            self.perfect_weight = rule.perfect_weight
        elif rule.name == "SAMME.R":
            self.rule = SAMME_R
            self.smoothing = rule.smoothing
        else:
            raise NotImplementedError(f"The compiled loop has no rule {rule.name}.")
        self.n_classes, self.learning_rate = rule.n_classes, rule.learning_rate
        self.n_rows = n_rows
        self.table, self.settings, self.limits = table, settings, to_limits(settings)
        self.labels, self.order, self.blocks = table.labels, table.order, table.blocks
        self.weights = weights
        self.shown = weights if n_seen == n else np.empty(n)
        self.n_seen, self.sample_size, self.retries = n_seen, sample_size, retries
        self.conflicts, self.most_in_conflict = conflicts or (np.empty(0, np.intp), 1)
        self.bins = edges_of(table.bins)
        self.snaps = sample_size > 0 and not table.is_exact
        self.is_coded = self.snaps and table.coded_rows is not None
        if sample_size or n_seen < n:
            self.rows = table.coded_rows if self.is_coded else table.rows
        self.leaves, self.numbers = np.empty((2, n), np.int32)
        self.firsts = np.zeros(len(table.blocks), np.int64)
        self.groups, self.is_seen = np.empty(n, GROUP_DTYPE), np.empty(n, np.uint8)
        self.forest = Forest()

    def __dealloc__(self):
        free(self.steps.allocation)
        free(self.space.allocation)
        free(self.votes.allocation)
        free(self.factors.allocation)

    def advance(self, Grower grower, const int64_t[::1] seeds):
        """Return a member for each seed, or for the first few. Some may weigh 0."""
        results = []
        self.grower = grower
        grower.team.gather(lambda: self._advance(seeds, results))
        trees = self.forest.take_trees()
        return [Member(tree, *result) for tree, result in zip(trees, results)]

    def _advance(self, const int64_t[::1] seeds, list results):
        cdef double[:, ::1] found = np.empty((seeds.shape[0], 2))
        cdef int64_t work = self.work
        cdef Py_ssize_t i, n = 0
        with nogil:
            while n < seeds.shape[0] and self.n_idle <= self.retries:
                self.n_idle += 1
                self.fit(seeds[n])
                self.forest.keep(&self.tree)
                found[n, 1] = self.error()
                found[n, 0] = self.weigh(found[n, 1])
                n += 1
                if self.work - work >= BETWEEN_RETURNS:
                    break
                if self.perfect_weight and found[n - 1, 1] == 0:  # which ends that fit
                    break
        results += [(found[i, 0], found[i, 1], seeds[i]) for i in range(n)]

    def replay(self, Grower grower, member):
        """Take a round with an earlier member's tree, and return it as it fares now."""
        cdef Rows rows = self.rows
        self.grower, self.rows = grower, self.table.rows
        self.tree = flat_of(member.fitted)
        self.set_route(False, False)
        grower.team.gather(lambda: self.tally(&self.weights[0], True))
        self.rows, error = rows, self.error()
        found = []
        grower.team.gather(lambda: found.append(self.weigh(error)))
        return member._replace(weight=found[0], error=error)

    cdef int fit(self, uint64_t seed) except -1 nogil:
        """Grow a tree, fill its leaves, and leave the groups of all rows."""
        cdef Py_ssize_t i, n = self.weights.shape[0]
        cdef double* shown = &self.shown[0]
        cdef double total = 1
        cdef bint sees_all = self.n_seen == n and not self.sample_size
        cdef Flat* tree = &self.tree
        if self.n_seen < n:
            pick(n, self.n_seen, seed, &self.is_seen[0])
            for i in range(n):
                shown[i] = self.weights[i] * self.is_seen[self.order[i]]
            total = 0
            for i in range(n):
                total += shown[i]
        self.grower.grow(shown, self.limits, seed, self.sample_size / total)
        self.work += self.grower.flatten(
            self.forest, tree, &self.leaves[0] if sees_all else NULL
        )
        self.work += READS_PER_ROW * n + READS_PER_NODE * tree.n_nodes
        if not sees_all:
            self.set_route(self.snaps, self.is_coded)

        cdef Py_ssize_t n_groups = self.tally(shown, not sees_all)
        cdef Group* groups = &self.groups[0]
        cdef void* space = reserve(&self.space, 3 * tree.n_nodes * sizeof(double))
        gather_weights(tree, groups, n_groups, <int32_t*> space)
        if self.sample_size:
            for i in range(tree.n_nodes):
                tree.count[i] = 0
            for i in range(n_groups):
                tree.count[groups[i].leaf] += groups[i].count
            derive_statistics(tree, groups, n_groups, <double*> space)
        else:
            share_exactly(tree)
        if self.limits.directions:
            clip_shares(tree, self.limits.directions, <double*> space)
        if self.n_seen < n:
            self.tally(&self.weights[0], False)
        return 0

    cdef int set_route(self, bint snaps, bint is_coded) except -1 nogil:
        cdef Py_ssize_t n = self.tree.n_nodes
        cdef Step* steps = <Step*> reserve(&self.steps, n * sizeof(Step))
        cdef uint32_t* codes = <uint32_t*> reserve(&self.space, n * sizeof(uint32_t))
        if snaps:
            snap(&self.tree, self.bins, codes)
        self.route = route_of(&self.tree, codes if is_coded else NULL, steps)
        return 0

    cdef Py_ssize_t tally(self, const double* weights, bint must_route) except -1 nogil:
        """List the groups block by block, and return their number."""
        cdef Py_ssize_t block, size, n_blocks = self.blocks.shape[0] - 1
        cdef Group* groups = &self.groups[0]
        self.tallied, self.must_route = weights, must_route
        size = self.grower.team.size * self.tree.n_nodes
        reserve(&self.space, size * sizeof(int32_t))
        self.grower.team.share(tally_block, <void*> self, n_blocks)
        for block in range(n_blocks):
            size = self.firsts[block + 1] * sizeof(Group)
            memmove(groups + self.firsts[block], groups + self.blocks[block], size)
            self.firsts[block + 1] += self.firsts[block]
        return self.firsts[n_blocks]

    cdef int tally_one(self, Py_ssize_t block, int thread) except -1 nogil:
        """List the groups of one block of rows, with this thread's scratch space."""
        cdef Py_ssize_t start = self.blocks[block], stop = self.blocks[block + 1]
        cdef Py_ssize_t n_nodes = self.tree.n_nodes
        cdef int32_t* leaves = &self.leaves[start]
        if self.must_route:
            self.rows.find_leaves(self.route, start, stop, leaves)
        self.firsts[block + 1] = tally_rows(
            stop - start,
            leaves,
            &self.labels[start],
            self.tallied + start,
            n_nodes,
            <int32_t*> self.space.data + thread * n_nodes,
            &self.numbers[start],
            &self.groups[start],
        )
        return 0

    cdef double error(self) except -1 nogil:
        """Return the tree's weighted error, and note the class of each leaf."""
        cdef Flat* tree = &self.tree
        cdef Leaf* leaves = <Leaf*> reserve(&self.space, tree.n_nodes * sizeof(Leaf))
        cdef Group* groups = &self.groups[0]
        cdef double largest, wrong = 0, total = 0
        cdef Py_ssize_t node, i
        for node in range(tree.n_nodes):
            largest = leaves[node].top = 0
            for i in range(tree.starts[node], tree.starts[node + 1]):
                if tree.shares[i] > largest:
                    largest, leaves[node].top = tree.shares[i], tree.labels[i]
        for i in range(self.firsts[self.firsts.shape[0] - 1]):
            wrong += groups[i].weight * (groups[i].label != leaves[groups[i].leaf].top)
            total += groups[i].weight
        return wrong / total

    cdef double weigh(self, double error) except -1 nogil:
        """Return the member's weight, and give the rows their new ones."""
        cdef double alpha = self.learning_rate
        if self.perfect_weight and error == 0:
            alpha = self.perfect_weight
        elif self.rule == SAMME:
            alpha = samme_alpha(
                error, self.heaviest, self.n_rows, self.n_classes, self.learning_rate
            )
        if alpha:
            self.heaviest = max(self.heaviest, alpha)
            self.n_members += 1
            self.reweight(alpha)
        return alpha

    cdef int reweight(self, double alpha) except -1 nogil:
        """Multiply each row's weight by the loss of the tree's votes on it."""
        cdef Py_ssize_t i, n = self.firsts[self.firsts.shape[0] - 1]
        cdef double* factors = <double*> reserve(&self.factors, n * sizeof(double))
        cdef double lowest = INFINITY, highest = -INFINITY, total = 0
        if self.rule == SAMME:
            self.samme_scores(alpha, factors, n)
        else:
            self.samme_r_scores(alpha, factors, n)
        for i in range(n):
            factors[i] = loss_exponent(factors[i], self.n_classes)
            lowest, highest = min(lowest, factors[i]), max(highest, factors[i])
        if not moves_weights(lowest, highest, alpha):
            return 0
        for i in range(n):
            factors[i] = exp(factors[i] - highest)  # which cannot overflow
            total += self.groups[i].weight * factors[i]
        for i in range(n):
            factors[i] /= total
        self.grower.team.share(scale_block, <void*> self, self.blocks.shape[0] - 1)
        self.n_idle = 0
        self.bound_conflicts()
        return 0

    cdef void scale_one(self, Py_ssize_t block) noexcept nogil:
        """Reweight a block's rows. None falls below a floor, so any can come back."""
        cdef double* factors = <double*> self.factors.data + self.firsts[block]
        cdef double* weights = &self.weights[0]
        cdef int32_t* numbers = &self.numbers[0]
        cdef Py_ssize_t i
        for i in range(self.blocks[block], self.blocks[block + 1]):
            weights[i] = max(weights[i] * factors[numbers[i]], DBL_EPSILON)

    cdef void samme_scores(
        self, double alpha, double* scores, Py_ssize_t n
    ) noexcept nogil:
        """Write SAMME's centred vote for the true class of each of the n groups."""
        cdef double vote = code_size(samme_beta(alpha, self.n_classes), self.n_classes)
        cdef Leaf* leaves = <Leaf*> self.space.data
        cdef Group* groups = &self.groups[0]
        cdef Py_ssize_t i
        for i in range(n):
            scores[i] = vote * (groups[i].label == leaves[groups[i].leaf].top)
            scores[i] -= vote / self.n_classes

    cdef int samme_r_scores(
        self, double alpha, double* scores, Py_ssize_t n
    ) except -1 nogil:
        """Write SAMME.R's centred vote for the true class of each of the n groups."""
        cdef Flat* tree = &self.tree
        cdef Py_ssize_t node, i, end, size = tree.starts[tree.n_nodes] * sizeof(double)
        cdef double* votes = <double*> reserve(&self.votes, size)
        cdef Leaf* leaves = <Leaf*> self.space.data
        cdef Leaf* leaf
        cdef Group group
        cdef double total
        for node in range(tree.n_nodes):
            total = 0
            for i in range(tree.starts[node], tree.starts[node + 1]):
                votes[i] = samme_r_vote(
                    tree.shares[i], alpha, self.n_classes, self.smoothing
                )
                total += votes[i]
            leaves[node].mean_vote = total / self.n_classes
            leaves[node].entry = tree.starts[node]
        for i in range(n):
            group = self.groups[i]
            leaf, end = leaves + group.leaf, tree.starts[group.leaf + 1]
            while leaf.entry < end and tree.labels[leaf.entry] < group.label:
                leaf.entry += 1
            scores[i] = -leaf.mean_vote
            if leaf.entry < end and tree.labels[leaf.entry] == group.label:
                scores[i] += votes[leaf.entry]
        return 0

    cdef void bound_conflicts(self) noexcept nogil:
        """Hold the conflicting rows' share of the weight to its limit."""
        cdef double held = 0, others, limit = self.most_in_conflict
        cdef Py_ssize_t i
        for i in range(self.conflicts.shape[0]):
            held += self.weights[self.conflicts[i]]
        if held > limit:
            others = (1 - limit) / max(1 - held, 1e-12)
            for i in range(self.conflicts.shape[0]):
                self.weights[self.conflicts[i]] *= limit / held / others
            for i in range(self.weights.shape[0]):
                self.weights[i] *= others


cdef int tally_block(void* loop, Py_ssize_t block, int thread) except -1 nogil:
    return (<CompiledLoop> loop).tally_one(block, thread)


cdef int scale_block(void* loop, Py_ssize_t block, int _thread) except -1 nogil:
    (<CompiledLoop> loop).scale_one(block)
    return 0
