"""A table in Dask's collections: its partitions, a census and a fair sample."""

from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from samme._data.arrays import take_rows
from samme._data.target import as_labels, read_target, read_weights
from samme.dask._cluster import Cluster


class Block(NamedTuple):
    """One partition's rows, as the user gave them."""

    X: Any
    y: NDArray
    weights: NDArray

    def take(self, rows: NDArray) -> "Block":
        return Block(*(take_rows(field, rows) for field in self))


def partitions(X: Any) -> list:
    """Whole rows each."""
    if isinstance(X, dd.DataFrame | dd.Series):
        return X.to_delayed()
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X is a {type(X).__name__}, and samme.dask fits Dask arrays and frames. "
            "For data in memory, use the estimator of the same name in samme."
        )
    if X.ndim != 2 or not isinstance(X._meta, np.ndarray):
        raise ValueError("X must be a Dask frame, or a dense Dask array of rows.")
    return X.rechunk({1: -1}).to_delayed().ravel().tolist()


def lengths(X: Any) -> tuple:
    """Of the partitions; NaN where it would take a pass to know."""
    return X.chunks[0] if isinstance(X, da.Array) else (np.nan,) * X.npartitions


def aligned(values: Any, X: Any, name: str, cluster: Cluster) -> list:
    """A value for each row, in partitions like X's."""
    if values is None or np.isscalar(values):
        return [values] * len(lengths(X))
    if not isinstance(values, da.Array | dd.Series | dd.DataFrame):
        values = da.from_array(as_labels(values, name), name=False, chunks=-1)
    parts, sizes = list(np.ravel(_delayed(values))), lengths(X)
    if len(parts) == len(sizes):
        differences = np.nan_to_num(np.subtract(sizes, lengths(values)))
        if not differences.any():
            return parts
    bounds, own = (
        np.cumsum([0, *cluster.run([*map(delayed(len), items)])])
        for items in (partitions(X), parts)
    )
    if bounds[-1] != own[-1]:
        raise ValueError(f"X has {bounds[-1]:,} rows, but {name} has {own[-1]:,}.")
    arrays = [*map(delayed(np.asarray), parts)]

    def pieces(start: int, stop: int) -> list:
        overlapping = np.flatnonzero((own[:-1] < stop) & (start < own[1:]))
        return [arrays[i][max(start - own[i], 0) : stop - own[i]] for i in overlapping]

    return [delayed(_joined)(pieces(*pair)) for pair in pairwise(bounds)]


def _delayed(values: Any) -> NDArray:
    parts = values.to_delayed()
    return parts if isinstance(parts, np.ndarray) else np.fromiter(parts, object)


def _joined(parts: list[NDArray]) -> NDArray:
    return np.concatenate(parts) if parts else np.empty(0)


def _block(X: Any, y: Any, weights: Any) -> Block:
    if len(X) != len(y):
        raise ValueError(
            f"A partition of X has {len(X):,} rows, and that of y {len(y):,}. Take "
            "both from one frame, or give them the same chunks."
        )
    if not len(X):
        return Block(X, np.empty(0), np.empty(0))
    return Block(X, read_target(y), read_weights(weights, len(X), may_be_zero=True))


def _census(block: Block) -> tuple[NDArray, NDArray, Any]:
    classes, labels = np.unique(block.y, return_inverse=True)
    return classes, np.bincount(labels, block.weights), np.count_nonzero(block.weights)


def drawn_rows(block: Block, seed: list[int], share: float) -> NDArray[np.bool_]:
    return (np.random.default_rng(seed).random(len(block.y)) < share) & (
        block.weights > 0
    )


def _sample(block: Block, seed: list[int], share: float, needed: NDArray) -> Block:
    is_drawn = drawn_rows(block, seed, share)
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
            values = pd.concat([t[name].cat.categories.to_series() for t in tables])
            kind = pd.CategoricalDtype(values.unique(), dtype.ordered)
            whole[name] = whole[name].astype(kind)
    return whole


class Table:
    """Its blocks are lazy, and leave out the partitions with no rows."""

    def __init__(self, X: Any, y: Any, weights: Any, cluster: Cluster) -> None:
        if y is None:
            read_target(y)
        self.cluster = cluster
        fields = partitions(X), aligned(y, X, "y", cluster)
        blocks = list(
            map(delayed(_block), *fields, aligned(weights, X, "sample_weight", cluster))
        )
        counts = cluster.run([*map(delayed(_census), blocks)])
        self.blocks = [b for b, own in zip(blocks, counts, strict=True) if len(own[0])]
        if not any(n for *_, n in counts):
            raise ValueError("X has no rows of positive weight. Give it some.")
        own_classes, totals, sizes = zip(*(c for c in counts if len(c[0])), strict=True)
        self.classes, labels = np.unique(
            read_target(np.concatenate(own_classes)), return_inverse=True
        )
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
        parts = self.cluster.run(tasks)
        return Block(*(joined(list(field)) for field in zip(*parts, strict=True)))
