"""The fitted tree: flat arrays of fixed width."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._types import Floats

# The fields of a Tree that have an entry for each node, in order.
NODE_DTYPES = {
    "left": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.uint8,
    "count": np.float32,
    "weight": np.float64,
    "impurity": np.float64,
}
# A class's share is a quotient of sums, which may round to just over 1.
LARGEST_SHARE = 1 + 1e-9


class Tree(NamedTuple):
    """A fitted decision tree, as arrays with an entry for each node.

    Node 0 is the root. Children come in pairs, somewhere after their parent.
    """

    left: NDArray[np.int32]  # -1 in a leaf; the right child is left + 1
    feature: NDArray[np.int32]
    threshold: Floats  # values up to and including it go left
    missing_left: NDArray[np.uint8]  # 1 if NaN goes left
    count: NDArray[np.float32]  # type: ignore[assignment]  # of training rows
    weight: Floats  # the sum of those rows' weights
    impurity: Floats  # Gini index, or entropy in bits
    shares: ClassTable  # each class's share of a leaf's weight; empty for other nodes

    @classmethod
    def empty(cls, n_nodes: int, shares: ClassTable) -> "Tree":
        """Return a tree to fill in: `n_nodes` leaves, with the given class shares."""
        arrays = [np.zeros(n_nodes, dtype) for dtype in NODE_DTYPES.values()]
        tree = cls._make([*arrays, shares])
        tree.left.fill(-1)
        return tree

    def float32_thresholds(self) -> NDArray[np.float32]:
        """Return the nodes' thresholds, rounded down to float32.

        They then split float32 values just as the exact thresholds do.
        """
        rounded = self.threshold.astype(np.float32)
        too_high = rounded > self.threshold
        return np.nextafter(rounded, -np.inf, out=rounded, where=too_high)

    def levels(self) -> list[NDArray]:
        """Return the nodes that split, in one array for each depth from the root down.

        The length of the list is the tree's depth.
        """
        levels = []
        nodes = np.zeros(1, np.intp)
        while len(nodes := nodes[self.left[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([self.left[nodes], self.left[nodes] + 1])
        return levels

    def importances(self, n_features: int) -> Floats:
        """Return each feature's share of the tree's fall in impurity, or all zeros."""
        parents = np.flatnonzero(self.left >= 0)
        left = self.left[parents]
        weighted = self.weight * self.impurity
        gains = np.maximum(weighted[parents] - weighted[left] - weighted[left + 1], 0)
        totals = np.bincount(self.feature[parents], gains, n_features)
        return totals / (totals.sum() or 1.0)

    def defect(self, n_features: int, n_classes: int) -> str | None:
        """Return why these arrays are not a valid tree, or None if they are one.

        Compiled code walks trees without checks, so one from a file must pass this.
        """
        nodes = np.arange(len(self.left))
        splits = self.left != -1
        left = self.left[splits]
        feature = self.feature[splits]
        classes_per_node = np.diff(self.shares.starts)
        labels = self.shares.labels
        shares = self.shares.values
        if (
            len(nodes) != 2 * len(left) + 1
            or not np.array_equal(np.sort(left), nodes[1::2])
            or (left <= nodes[splits]).any()
        ):
            return "its nodes do not form a tree"
        if ((feature < 0) | (feature >= n_features)).any():
            return "a split names a column that does not exist"
        in_range = abs(self.threshold) <= np.finfo(np.float32).max
        if not (in_range | (self.threshold == np.inf)).all():
            return "a threshold is out of range"
        if (classes_per_node[splits] != 0).any() or (
            classes_per_node[~splits] < 1
        ).any():
            return "a leaf has no classes"
        if ((labels < 0) | (labels >= n_classes)).any():
            return "a leaf names a class that does not exist"
        if not ((shares >= 0) & (shares <= LARGEST_SHARE)).all():
            return "a class share is not between 0 and 1"
        if not np.isfinite(np.r_[self.count, self.weight, self.impurity]).all():
            return "a node's weight is not finite"
        return None
