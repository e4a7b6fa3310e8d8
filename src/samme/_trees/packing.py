"""Lay many trees end to end in a few arrays, and check them when they come back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._trees.tree import NODE_DTYPES, Tree

SPLITS_ONLY = ("left", "feature", "threshold", "missing_left")


def pack_trees(trees: Sequence[Tree]) -> dict[str, NDArray]:
    # A node with no classes is a split.
    sizes = np.concatenate([np.diff(tree.shares.starts) for tree in trees])
    packed: dict[str, NDArray] = {
        "n_nodes": np.array([len(tree.left) for tree in trees], np.int64),
        "n_classes": sizes,
        "labels": np.concatenate([tree.shares.labels for tree in trees]),
        "shares": np.concatenate([tree.shares.values for tree in trees]),
    }
    for name in NODE_DTYPES:
        values = np.concatenate([getattr(tree, name) for tree in trees])
        packed[name] = values[sizes == 0] if name in SPLITS_ONLY else values
    return {name: _narrowed(array) for name, array in packed.items()}


def _narrowed(array: NDArray) -> NDArray:
    """Counts and positions, in the smallest signed type that holds them."""
    if array.dtype.kind != "i":
        return array
    return array.astype(np.min_scalar_type(-1 - int(array.max(initial=0))))


def unpack_trees(
    packed: Mapping[str, Any], n_features: int, n_classes: int
) -> list[Tree]:
    """Raise ValueError unless every tree is safe to walk."""
    n_nodes = checked(packed, "n_nodes", np.int64, len(packed["n_nodes"])).tolist()
    sizes = checked(packed, "n_classes", np.int32, sum(n_nodes))
    if min(n_nodes) < 1 or sizes.min() < 0 or n_features < 1:
        raise ValueError("a size is out of range")
    starts = np.append(0, sizes.cumsum(dtype=np.int64))
    shares = ClassTable(
        starts,
        checked(packed, "labels", np.int32, starts[-1]),
        checked(packed, "shares", np.float64, starts[-1]),
    )
    forest = Tree.empty(len(sizes), shares)
    for name, dtype in NODE_DTYPES.items():
        nodes = sizes == 0 if name in SPLITS_ONLY else sizes >= 0
        getattr(forest, name)[nodes] = checked(packed, name, dtype, nodes.sum())

    trees: list[Tree] = []
    for stop, size in zip(np.cumsum(n_nodes), n_nodes, strict=True):
        own = starts[stop - size : stop + 1]
        entries = slice(own[0], own[-1])
        table = ClassTable(own - own[0], shares.labels[entries], shares.values[entries])
        arrays = [array[stop - size : stop] for array in forest[:-1]]
        tree = Tree._make([*arrays, table])
        if defect := tree.defect(n_features, n_classes):
            raise ValueError(f"in tree {len(trees)}, {defect}")
        trees.append(tree)
    return trees


def checked(arrays: Mapping[str, Any], name: str, dtype: type, length: int) -> NDArray:
    """A copy of a saved array, which must have this length and fit this type."""
    array = arrays[name]
    may_widen = array.dtype.kind == np.dtype(dtype).kind == "i"
    casting: Any = "safe" if may_widen else "equiv"
    if not np.can_cast(array.dtype, dtype, casting) or array.shape != (length,):
        raise ValueError(f"the array {name!r} has the wrong type or shape")
    return np.array(array, dtype)
