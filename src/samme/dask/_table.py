"""A table in Dask's collections: its blocks, a census and a fair sample."""

from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from samme._data.arrays import take_rows
from samme._data.heavy_rows import Weighed, caps_by_class
from samme._data.sampling import chances_by_class
from samme._data.target import read_groups, read_target, read_weights
from samme._types import ColumnName, Floats, Keys
from samme._warnings import warn
from samme.dask._cluster import Cluster
from samme.dask._pairing import ByRow, Collection, paired

MOST_HEAVY = 1000  # rows of a block, whose weights the client learns one by one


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


class Census(NamedTuple):
    """The weights of one block. The labels are positions among its own classes."""

    classes: NDArray
    entries: Weighed


def _census(block: Block) -> Census:
    classes, labels = np.unique(block.y, return_inverse=True)
    weights, n_classes = block.weights, len(classes)
    is_heavy = np.zeros(len(labels), bool)
    if len(labels):
        n_light = max(len(labels) - MOST_HEAVY - 1, 0)
        is_heavy = weights > np.partition(weights, n_light)[n_light]
    is_light = ~is_heavy & (weights > 0)
    # An entry for each class's light rows, and then one for each heavy row.
    entries = Weighed(
        labels=np.append(np.arange(n_classes), labels[is_heavy]),
        totals=np.append(np.bincount(labels, weights * is_light), weights[is_heavy]),
        n_rows=np.append(np.bincount(labels, is_light), np.ones(is_heavy.sum())),
    )
    return Census(classes, entries)


def _capped(block: Block, classes: NDArray, caps: Floats) -> Block:
    limits = caps[classes.searchsorted(block.y)]
    return block._replace(weights=np.minimum(block.weights, limits))


def _sample(
    block: Block, seed: list[int], classes: NDArray, chances: Floats, needed: NDArray
) -> Block:
    """Draw each class's rows with its chance, and one row of each `needed` class."""
    chance_of_row = chances[classes.searchsorted(block.y)]
    is_drawn = np.random.default_rng(seed).random(len(block.y)) < chance_of_row
    is_drawn &= block.weights > 0
    for label in needed:  # a row that is drawn anyway, or else one that has weight
        merits = (block.y == label) * (1 + (block.weights > 0) + is_drawn)
        is_drawn[np.argmax(merits)] = True
    weights = block.weights * (chances.min() / chance_of_row)
    return block._replace(weights=weights).take(np.flatnonzero(is_drawn))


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


class DaskTable:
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
        found = cluster.run([*map(delayed(_census), blocks)])
        has_rows = [len(census.classes) > 0 for census in found]
        self.blocks = list(compress(blocks, has_rows))
        found = list(compress(found, has_rows))
        if not any(census.entries.n_rows.any() for census in found):
            raise ValueError("X has no rows of positive weight. Give it some.")
        self.classes, labels = read_target(
            np.concatenate([census.classes[census.entries.labels] for census in found])
        )
        totals = np.concatenate([census.entries.totals for census in found])
        n_rows = np.concatenate([census.entries.n_rows for census in found])
        self.class_weights = np.bincount(labels, totals)
        self.class_sizes = np.bincount(labels, n_rows)
        self.n_rows = int(n_rows.sum())
        # For each class, the block of its heaviest entry.
        sizes = [len(census.entries.labels) for census in found]
        order = np.lexsort((-totals, labels))
        firsts = order[np.unique(labels[order], return_index=True)[1]]
        self.homes = np.repeat(np.arange(len(found)), sizes)[firsts]
        is_filled = n_rows > 0
        self._entries = Weighed(labels[is_filled], totals[is_filled], n_rows[is_filled])

    def cap_heavy_rows(self) -> None:
        """Cut down the weights of heavy rows, as the default tree does locally."""
        labels, totals, n_rows = self._entries
        caps = caps_by_class(self._entries)
        limits = caps[labels] * n_rows
        if (totals > limits).any():
            caps = np.append(caps, np.zeros(len(self.classes) - len(caps)))
            cap = delayed(partial(_capped, classes=self.classes, caps=caps))
            self.blocks = [cap(block) for block in self.blocks]
            totals = np.minimum(totals, limits)
            self.class_weights = np.bincount(labels, totals, len(self.classes))

    def sample(
        self, size: int, seed: int, favours_rare: bool, of_every_class: bool = False
    ) -> Block:
        """Draw about this many rows, and if asked, one of each class at least.

        If it `favours_rare` classes, they keep more rows, at a lower weight.
        """
        chances = np.full(len(self.classes), size / self.n_rows)
        if favours_rare:
            chances = chances_by_class(size, self.class_sizes)
        tasks = []
        for number, block in enumerate(self.blocks):
            draw = partial(
                _sample,
                seed=[seed, number],
                classes=self.classes,
                chances=chances,
                needed=self.classes[(self.homes == number) & of_every_class],
            )
            tasks.append(delayed(draw)(block))
        return Block.join(self.cluster.run(tasks))
