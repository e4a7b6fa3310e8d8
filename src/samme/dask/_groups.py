"""The weights of all rows, by leaf and class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.refill import refill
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
