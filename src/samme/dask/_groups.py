"""Total the weights of all rows by a tree's leaf and by class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.refill import refill
from samme._trees.tree import Tree
from samme._types import Indices, Labels

LEAF_BITS = 32  # a leaf's number is an int32, so it fits below the label in one key


class Groups(NamedTuple):
    """The total weight and number of rows for each pair of a tree's leaf and a class.

    Each array has an entry for each pair that has rows, in order of class.
    """

    leaves: Indices
    labels: Labels
    weights: NDArray
    counts: NDArray

    @staticmethod
    def merged(parts: list["Groups"]) -> "Groups":
        """Return the totals by leaf and class over several partitions' totals."""
        leaves = np.concatenate([part.leaves for part in parts])
        labels = np.concatenate([part.labels for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        keys = (labels.astype(np.int64) << LEAF_BITS) + leaves
        _, firsts, group_of = np.unique(keys, return_index=True, return_inverse=True)
        return Groups(
            leaves=leaves[firsts],
            labels=labels[firsts],
            weights=np.bincount(group_of, weights),
            counts=np.bincount(group_of, counts),
        )

    def fill(self, tree: Tree) -> Tree:
        """Return the tree with its class probabilities recomputed from these totals.

        So a tree whose splits come from a sample gets its leaf values from all rows.
        """
        rows_per_node = np.bincount(self.leaves, self.counts, minlength=len(tree.left))
        return refill(tree, self.leaves, self.labels, self.weights, rows_per_node)
