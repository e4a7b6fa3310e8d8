"""Lay many trees end to end in a few arrays, and check them when they come back."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._trees.growing.refill import refill
from samme._trees.tree import NODE_DTYPES, Tree

SPLITS_ONLY = ("left", "feature", "threshold", "missing_left")


def pack_trees(trees: Sequence[Tree]) -> dict[str, NDArray]:
    # A node with no classes is a split.
    sizes = np.concatenate([np.diff(tree.shares.starts) for tree in trees])
    packed: dict[str, NDArray] = {
        "n_nodes": np.array([len(tree.left) for tree in trees], np.int64),
        "n_classes": sizes,
        "labels": np.concatenate([tree.shares.labels for tree in trees]),
    }
    for name in NODE_DTYPES:
        values = np.concatenate([getattr(tree, name) for tree in trees])
        packed[name] = values[sizes == 0] if name in SPLITS_ONLY else values
    packed["threshold"], packed["threshold_numbers"] = np.unique(
        packed["threshold"], return_inverse=True
    )
    weights = [_class_weights(tree) for tree in trees]
    if all(map(_follows_from, trees, weights)):
        del packed["weight"], packed["impurity"]
        packed["leaf_counts"] = packed.pop("count")[sizes > 0].astype(np.int64)
        packed["class_weights"] = np.concatenate(weights)
    else:
        packed["shares"] = np.concatenate([tree.shares.values for tree in trees])
    return {name: _narrowed(array) for name, array in packed.items()}


def _class_weights(tree: Tree) -> NDArray[np.float32]:
    weights = tree.shares.values * tree.weight[tree.shares.entry_rows()]
    return weights.clip(max=np.finfo(np.float32).max).astype(np.float32)


def _follows_from(tree: Tree, class_weights: NDArray[np.float32]) -> bool:
    """True of trees grown on a sample, which are the large ones."""
    rebuilt = _refilled(tree, class_weights)
    pairs: list = [*zip(tree[:-1], rebuilt[:-1], strict=True)]
    pairs += [(tree.shares.values, rebuilt.shares.values)]
    return not (tree.count % 1).any() and all(np.array_equal(*pair) for pair in pairs)


def _refilled(tree: Tree, class_weights: NDArray) -> Tree:
    order = tree.shares.labels.argsort(kind="stable")
    leaves, labels = tree.shares.entry_rows()[order], tree.shares.labels[order]
    return refill(tree, leaves, labels, class_weights[order].astype(float), tree.count)


def _narrowed(array: NDArray) -> NDArray:
    """Counts and positions, in the smallest signed type that holds them."""
    if array.dtype.kind != "i":
        return array
    return array.astype(np.min_scalar_type(-1 - int(array.max(initial=0))))


def unpack_trees(
    packed: Mapping[str, NDArray], n_features: int, n_classes: int
) -> list[Tree]:
    """Raise ValueError unless every tree is safe to walk."""
    n_nodes = checked(packed, "n_nodes", np.int64, len(packed["n_nodes"])).tolist()
    sizes = checked(packed, "n_classes", np.int32, sum(n_nodes))
    if min(n_nodes) < 1 or sizes.min() < 0 or n_features < 1:
        raise ValueError("a size is out of range")
    starts = np.append(0, sizes.cumsum(dtype=np.int64))
    labels = checked(packed, "labels", np.int32, starts[-1])
    packed, is_split = dict(packed), sizes == 0
    if "threshold_numbers" in packed:  # which format 1 lacks
        numbers = checked(packed, "threshold_numbers", np.int64, is_split.sum())
        packed["threshold"] = packed["threshold"][numbers]
    class_weights = None
    if "class_weights" in packed:
        class_weights = checked(packed, "class_weights", np.float32, starts[-1])
        counts = np.zeros(len(sizes), np.float32)
        counts[~is_split] = checked(packed, "leaf_counts", np.int64, (~is_split).sum())
        zeros = np.zeros(len(sizes))
        packed |= {"count": counts, "weight": zeros, "impurity": zeros}
        packed["shares"] = np.zeros(starts[-1])
    shares = ClassTable(starts, labels, checked(packed, "shares", float, starts[-1]))
    forest = Tree.empty(len(sizes), shares)
    for name, dtype in NODE_DTYPES.items():
        nodes = is_split if name in SPLITS_ONLY else sizes >= 0
        getattr(forest, name)[nodes] = checked(packed, name, dtype, nodes.sum())

    trees: list[Tree] = []
    for stop, size in zip(np.cumsum(n_nodes), n_nodes, strict=True):
        own = starts[stop - size : stop + 1]
        entries = slice(own[0], own[-1])
        table = ClassTable(own - own[0], shares.labels[entries], shares.values[entries])
        arrays = [array[stop - size : stop] for array in forest[:-1]]
        tree = Tree._make([*arrays, table])
        defect = tree.defect(n_features, n_classes)
        if class_weights is not None and not defect:
            tree = _refilled(tree, class_weights[entries])
            defect = tree.defect(n_features, n_classes)
        if defect:
            raise ValueError(f"in tree {len(trees)}, {defect}")
        trees.append(tree)
    return trees


def checked(
    arrays: Mapping[str, NDArray], name: str, dtype: type, length: int
) -> NDArray:
    """A copy of a saved array, which must have this length and fit this type."""
    array = arrays[name]
    may_widen = array.dtype.kind == np.dtype(dtype).kind == "i"
    casting: Literal["safe", "equiv"] = "safe" if may_widen else "equiv"
    if not np.can_cast(array.dtype, dtype, casting) or array.shape != (length,):
        raise ValueError(f"the array {name!r} has the wrong type or shape")
    return np.array(array, dtype)
