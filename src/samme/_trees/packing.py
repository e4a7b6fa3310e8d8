"""Lay many trees end to end in a few arrays, and check them when they come back."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._trees.growing.refill import refill
from samme._trees.tree import NODE_DTYPES, Tree

# The arrays of a Tree that mean nothing in a leaf, and are saved only for splits.
SPLITS_ONLY = ("left", "feature", "threshold", "missing_left")


def pack_trees(trees: Sequence[Tree]) -> dict[str, NDArray]:
    """Return trees as a few named arrays, compact to save, for `unpack_trees` to read.

    Each distinct threshold is stored once. The statistics of the nodes are left out
    where they can be rebuilt exactly from the leaves' class weights.
    """
    # A node with no classes is a split.
    classes_per_node = np.concatenate([np.diff(tree.shares.starts) for tree in trees])
    is_split = classes_per_node == 0
    packed: dict[str, NDArray] = {
        "n_nodes": np.array([len(tree.left) for tree in trees], np.int64),
        "n_classes": classes_per_node,
        "labels": np.concatenate([tree.shares.labels for tree in trees]),
    }
    for name in NODE_DTYPES:
        values = np.concatenate([getattr(tree, name) for tree in trees])
        packed[name] = values[is_split] if name in SPLITS_ONLY else values
    packed["threshold"], packed["threshold_numbers"] = np.unique(
        packed["threshold"], return_inverse=True
    )
    class_weights = [_leaf_class_weights(tree) for tree in trees]
    if all(map(_can_be_rebuilt, trees, class_weights)):
        del packed["weight"], packed["impurity"]
        packed["leaf_counts"] = packed.pop("count")[~is_split].astype(np.int64)
        packed["class_weights"] = np.concatenate(class_weights)
    else:
        packed["shares"] = np.concatenate([tree.shares.values for tree in trees])
    return {name: _narrowed(array) for name, array in packed.items()}


def _leaf_class_weights(tree: Tree) -> NDArray[np.float32]:
    """Return the weight of each class in each leaf, in the order of `tree.shares`."""
    weights = tree.shares.values * tree.weight[tree.shares.entry_rows()]
    return weights.clip(max=np.finfo(np.float32).max).astype(np.float32)


def _can_be_rebuilt(tree: Tree, class_weights: NDArray[np.float32]) -> bool:
    """Tell whether a tree's statistics follow exactly from its leaves' class weights.

    That is true of trees grown on a sample, which are the large ones.
    """
    rebuilt = _rebuilt(tree, class_weights)
    if (tree.count % 1).any():  # the counts are saved as integers
        return False
    for name in NODE_DTYPES:
        if not np.array_equal(getattr(tree, name), getattr(rebuilt, name)):
            return False
    return np.array_equal(tree.shares.values, rebuilt.shares.values)


def _rebuilt(tree: Tree, class_weights: NDArray) -> Tree:
    """Return the tree with its nodes' statistics recomputed from those of its leaves.

    `class_weights` has the weight of each class in each leaf, in the order of
    `tree.shares`.
    """
    by_class = tree.shares.labels.argsort(kind="stable")
    return refill(
        tree,
        leaves=tree.shares.entry_rows()[by_class],
        labels=tree.shares.labels[by_class],
        weights=class_weights[by_class].astype(float),
        counts=tree.count,
    )


def _narrowed(array: NDArray) -> NDArray:
    """Return counts or positions in the smallest signed type that holds them.

    An array that is not of signed integers is returned as it is.
    """
    if array.dtype.kind != "i":
        return array
    return array.astype(np.min_scalar_type(-1 - int(array.max(initial=0))))


def unpack_trees(
    packed: Mapping[str, NDArray], n_features: int, n_classes: int
) -> list[Tree]:
    """Return the trees that `pack_trees` packed into these arrays.

    The arrays come from a file, so raise ValueError unless each tree is valid for a
    model with so many features and classes.
    """
    n_nodes = checked(packed, "n_nodes", np.int64, len(packed["n_nodes"])).tolist()
    classes_per_node = checked(packed, "n_classes", np.int32, sum(n_nodes))
    if min(n_nodes) < 1 or classes_per_node.min() < 0 or n_features < 1:
        raise ValueError("a size is out of range")
    all_nodes, class_weights = _unpack_nodes(packed, classes_per_node)
    shares = all_nodes.shares

    trees: list[Tree] = []
    for stop, size in zip(np.cumsum(n_nodes), n_nodes, strict=True):
        start = stop - size
        entry_starts = shares.starts[start : stop + 1]
        entries = slice(entry_starts[0], entry_starts[-1])
        tree_shares = ClassTable(
            entry_starts - entry_starts[0],
            shares.labels[entries],
            shares.values[entries],
        )
        arrays = [getattr(all_nodes, name)[start:stop] for name in NODE_DTYPES]
        tree = Tree._make([*arrays, tree_shares])
        defect = tree.defect(n_features, n_classes)
        if class_weights is not None and not defect:
            tree = _rebuilt(tree, class_weights[entries])
            defect = tree.defect(n_features, n_classes)
        if defect:
            raise ValueError(f"in tree {len(trees)}, {defect}")
        trees.append(tree)
    return trees


def _unpack_nodes(
    packed: Mapping[str, NDArray], classes_per_node: NDArray[np.int32]
) -> tuple[Tree, NDArray[np.float32] | None]:
    """Expand the arrays of packed trees, so that each has an entry for every node.

    Return the nodes of all trees, end to end in one Tree, and the leaves' class weights
    if the nodes' statistics must still be rebuilt from them, or else None.
    """
    packed = dict(packed)
    n_nodes = len(classes_per_node)
    is_split = classes_per_node == 0
    starts = np.append(0, classes_per_node.cumsum(dtype=np.int64))
    n_entries = starts[-1]
    labels = checked(packed, "labels", np.int32, n_entries)
    if "threshold_numbers" in packed:  # which format 1 lacks
        numbers = checked(packed, "threshold_numbers", np.int64, is_split.sum())
        packed["threshold"] = packed["threshold"][numbers]
    class_weights = None
    if "class_weights" in packed:
        class_weights = checked(packed, "class_weights", np.float32, n_entries)
        counts = np.zeros(n_nodes, np.float32)
        counts[~is_split] = checked(packed, "leaf_counts", np.int64, (~is_split).sum())
        zeros = np.zeros(n_nodes)
        packed |= {"count": counts, "weight": zeros, "impurity": zeros}
        packed["shares"] = np.zeros(n_entries)
    shares = ClassTable(starts, labels, checked(packed, "shares", float, n_entries))
    all_nodes = Tree.empty(n_nodes, shares)
    for name, dtype in NODE_DTYPES.items():
        is_saved = is_split if name in SPLITS_ONLY else np.ones(n_nodes, bool)
        saved = checked(packed, name, dtype, is_saved.sum())
        getattr(all_nodes, name)[is_saved] = saved
    return all_nodes, class_weights


def checked(
    arrays: Mapping[str, NDArray], name: str, dtype: type, length: int
) -> NDArray:
    """Return a copy of the saved array `arrays[name]`, as `dtype`.

    Raise ValueError unless it has this length, and this type or narrower integers.
    """
    array = arrays[name]
    may_widen = array.dtype.kind == np.dtype(dtype).kind == "i"
    casting: Literal["safe", "equiv"] = "safe" if may_widen else "equiv"
    if not np.can_cast(array.dtype, dtype, casting) or array.shape != (length,):
        raise ValueError(f"the array {name!r} has the wrong type or shape")
    return np.array(array, dtype)
