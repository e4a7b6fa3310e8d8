"""A table in Dask's collections: its blocks, a census and a fair sample."""

from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from samme._data.arrays import take_rows
from samme._data.target import read_groups, read_target, read_weights
from samme._types import ColumnName, Keys
from samme._warnings import warn
from samme.dask._cluster import Cluster
from samme.dask._pairing import ByRow, Collection, paired


class Block(NamedTuple):
    """One partition's rows, as the user gave them."""

    X: Any
    y: NDArray
    weights: NDArray
    groups: Keys | None = None

    def take(self, rows: NDArray) -> "Block":
        groups = None if self.groups is None else self.groups[rows]
        return Block(take_rows(self.X, rows), self.y[rows], self.weights[rows], groups)

    def weighted(self) -> "Block":
        """Without the rows of weight 0."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    @staticmethod
    def join(blocks: list["Block"]) -> "Block":
        X, y, weights, groups = map(list, zip(*blocks, strict=True))
        keys = None if groups[0] is None else joined(groups)
        return Block(joined(X), joined(y), joined(weights), keys)


def _block(parts: list, names: list | None) -> Block:
    X, y, weights, groups = parts
    if not len(X):
        return Block(X, np.empty(0), np.empty(0))
    if names is not None and list(X.columns) != names:
        raise ValueError(
            f"A partition has the columns {list(X.columns)!s:.300}, but the frame says "
            f"{names!s:.300}. Give every partition the same columns in the same order."
        )
    weights = read_weights(weights, len(X), may_be_zero=True)
    keys = None if groups is None else read_groups(groups, len(X))
    return Block(X, read_target(y).y, weights, keys)


def _census(block: Block) -> tuple[NDArray, NDArray, int]:
    classes, labels = np.unique(block.y, return_inverse=True)
    return (
        classes,
        np.bincount(labels, block.weights),
        int(np.count_nonzero(block.weights)),
    )


def _sample(block: Block, seed: list[int], share: float, needed: NDArray) -> Block:
    chances = np.random.default_rng(seed).random(len(block.y))
    is_drawn = (chances < share) & (block.weights > 0)
    for label in needed:
        own = block.y == label
        is_drawn[np.argmax(own * (1 + (block.weights > 0) + is_drawn))] = True
    return block.take(np.flatnonzero(is_drawn))


def joined(tables: list[Any]) -> Any:
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    whole = pd.concat(tables, ignore_index=True)
    for name, dtype in pd.DataFrame(tables[0]).dtypes.items():
        # Partitions whose categories differ lose that dtype when joined.
        if isinstance(dtype, pd.CategoricalDtype) and whole[name].dtype != "category":
            kind = _common_dtype(name, [t[name].dtype for t in tables])
            whole[name] = whole[name].astype(kind)
    return whole


def _common_dtype(name: ColumnName, dtypes: list) -> pd.CategoricalDtype:
    """All the categories, in an order that keeps that of each ordered dtype."""
    values = pd.concat([dtype.categories.to_series() for dtype in dtypes]).unique()
    if not (orders := [dtype.categories for dtype in dtypes if dtype.ordered]):
        return pd.CategoricalDtype(values)
    sorter: TopologicalSorter = TopologicalSorter(dict.fromkeys(values, ()))
    for order in orders:
        for lower, higher in pairwise(order):
            sorter.add(higher, lower)
    try:
        return pd.CategoricalDtype(list(sorter.static_order()), ordered=True)
    except CycleError:
        warn(
            f"The partitions disagree on the order of the categories in column "
            f"{name!r}, so they are taken as unordered. Give them all one dtype."
        )
        return pd.CategoricalDtype(values)


class Table:
    """Its blocks are lazy, and leave out the partitions with no rows."""

    def __init__(
        self,
        cluster: Cluster,
        X: Collection,
        y: ByRow,
        weights: ByRow,
        groups: ByRow = None,
        suffix: str = "",
    ) -> None:
        if y is None:
            read_target(y)
        self.cluster = cluster
        by_row = {f"y{suffix}": y, f"sample_weight{suffix}": weights, "groups": groups}
        names = list(X.columns) if hasattr(X, "columns") and X.ndim == 2 else None
        read = delayed(partial(_block, names=names))
        blocks = [*map(read, paired(X, cluster, **by_row))]
        counts = cluster.run([*map(delayed(_census), blocks)])
        self.blocks = [b for b, own in zip(blocks, counts, strict=True) if len(own[0])]
        if not any(n for *_, n in counts):
            raise ValueError("X has no rows of positive weight. Give it some.")
        own_classes, totals, sizes = zip(*(c for c in counts if len(c[0])), strict=True)
        self.classes, labels = read_target(np.concatenate(own_classes))
        self.class_weights = np.bincount(labels, np.concatenate(totals))
        self.n_rows = sum(sizes)
        # For each class, the block that has most of its weight.
        homes = np.repeat(np.arange(len(sizes)), list(map(len, totals)))
        order = np.lexsort((-np.concatenate(totals), labels))
        self.homes = homes[order[np.unique(labels[order], return_index=True)[1]]]

    def sample(self, share: float, seed: int, of_every_class: bool = False) -> Block:
        """Each row with one chance, and if asked a row of each class."""
        tasks = [
            delayed(_sample)(
                block,
                [seed, i],
                share,
                self.classes[(self.homes == i) & of_every_class],
            )
            for i, block in enumerate(self.blocks)
        ]
        return Block.join(self.cluster.run(tasks))
