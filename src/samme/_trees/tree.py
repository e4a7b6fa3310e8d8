"""The fitted tree: flat arrays of fixed width."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._types import Floats

NODE_DTYPES = {
    "left": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_left": np.uint8,
    "count": np.float32,
    "weight": np.float64,
    "impurity": np.float64,
}


class Tree(NamedTuple):
    """Node 0 is the root. Children come in pairs, somewhere after their parent."""

    left: NDArray[np.int32]  # -1 in a leaf; the right child is left + 1
    feature: NDArray[np.int32]
    threshold: Floats  # values up to and including it go left
    missing_left: NDArray[np.uint8]
    count: NDArray[np.float32]  # type: ignore[assignment]  # of training rows
    weight: Floats
    impurity: Floats  # Gini index, or entropy in bits
    shares: ClassTable  # each class's share of a leaf's weight; empty for other nodes

    @classmethod
    def empty(cls, n_nodes: int, shares: ClassTable) -> "Tree":
        """A tree whose nodes are all leaves, to be filled in."""
        arrays = [np.zeros(n_nodes, dtype) for dtype in NODE_DTYPES.values()]
        tree = cls._make([*arrays, shares])
        tree.left.fill(-1)
        return tree

    def float32_thresholds(self) -> NDArray[np.float32]:
        """Rounded down, so that they part float32 values as the exact ones do."""
        rounded = self.threshold.astype(np.float32)
        too_high = rounded > self.threshold
        return np.nextafter(rounded, -np.inf, out=rounded, where=too_high)

    def levels(self) -> list[NDArray]:
        """The nodes that split, depth by depth."""
        levels, nodes = [], np.zeros(1, np.intp)
        while len(nodes := nodes[self.left[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([self.left[nodes], self.left[nodes] + 1])
        return levels

    def importances(self, n_features: int) -> Floats:
        """Each feature's share of the fall in impurity; zeros if there is none."""
        parents = np.flatnonzero(self.left >= 0)
        left = self.left[parents]
        mass = self.weight * self.impurity
        gains = np.maximum(mass[parents] - mass[left] - mass[left + 1], 0)
        totals = np.bincount(self.feature[parents], gains, n_features)
        return totals / (totals.sum() or 1.0)

    def defect(self, n_features: int, n_classes: int) -> str | None:
        """Say why the arrays are not a tree that is safe to walk, if they are not."""
        nodes = np.arange(len(self.left))
        splits = self.left != -1
        left, feature = self.left[splits], self.feature[splits]
        sizes = np.diff(self.shares.starts)
        labels, shares = self.shares.labels, self.shares.values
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
        if (sizes[splits] != 0).any() or (sizes[~splits] < 1).any():
            return "a leaf has no classes"
        if ((labels < 0) | (labels >= n_classes)).any():
            return "a leaf names a class that does not exist"
        if not ((shares >= 0) & (shares <= 1 + 1e-9)).all():
            return "a class share is not between 0 and 1"
        if not np.isfinite(np.r_[self.count, self.weight, self.impurity]).all():
            return "a node's weight is not finite"
        return None
