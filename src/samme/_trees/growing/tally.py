"""Send all training rows down a tree, and total their weights by leaf and class."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.refill import refill, snap_to_bins, tally
from samme._trees.predicting.predictor import Router
from samme._trees.tree import Tree
from samme._types import Indices, Labels


class Groups(NamedTuple):
    """Sets of rows with one leaf and one class, in order of class."""

    leaves: Indices
    labels: Labels
    weights: NDArray
    counts: NDArray

    @staticmethod
    def merged(parts: list["Groups"]) -> "Groups":
        leaves, labels, *sums = map(np.concatenate, zip(*parts, strict=True))
        keys = (labels.astype(np.int64) << 32) + leaves
        _, firsts, numbers = np.unique(keys, True, True)
        sums = [np.bincount(numbers, values) for values in sums]
        return Groups(leaves[firsts], labels[firsts], *sums)

    def fill(self, tree: Tree) -> Tree:
        counts = np.bincount(self.leaves, self.counts, len(tree.left))
        return refill(tree, self.leaves, self.labels, self.weights, counts)


class Tally:
    def __init__(self, table: BinnedTable, tree: Tree, weights: NDArray) -> None:
        self.tree = tree._replace(threshold=tree.threshold.copy())
        codes = None if table.is_exact else snap_to_bins(self.tree, table.bins)
        rows = table.coded_rows or table.rows
        router = Router(self.tree, codes if table.coded_rows else None)
        self.ranks, self.leaves = table.ranks, np.empty(len(weights), np.intp)

        def count(block: slice) -> list[NDArray]:
            router.write_leaves(rows, self.leaves, block.start, block.stop)
            own = self.leaves[block], table.labels[block], table.order[block]
            return tally(len(tree.left), *own, weights)

        numbers, *fields = zip(*table.threads.map(count, table.blocks), strict=True)
        self.groups = Groups(*map(np.concatenate, fields))
        firsts = accumulate(map(len, fields[0][:-1]), initial=0)
        # Each block's rows, their groups, and the group that these are counted from.
        orders = [table.order[block] for block in table.blocks]
        self.blocks = list(zip(orders, numbers, firsts, strict=True))

    def leaves_of(self, rows: Indices) -> Indices:
        return self.leaves[self.ranks[rows]]

    def refilled(self) -> Tree:
        return self.groups.fill(self.tree)
