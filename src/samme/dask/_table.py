"""Read a Dask table as lazy blocks of rows, total its classes and sample it."""

from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from samme._data.arrays import take_rows
from samme._data.heavy_rows import Weighed, caps_by_class
from samme._data.sampling import chances_by_class
from samme._data.target import read_groups, read_target, read_weights
from samme._types import ColumnName, Floats, Indices, Keys, Labels, Table
from samme._warnings import warn
from samme.dask._cluster import Cluster
from samme.dask._pairing import ByRow, Collection, paired

# The most rows of a block whose weights the client learns one by one, in order to cap
# them. Fewer than sqrt(n) of n rows are ever capped, so this serves for a million rows
# even if all the heavy ones are in one block.
MOST_HEAVY = 1000


class Block(NamedTuple):
    """Rows in memory, such as one partition's, with labels, weights and groups."""

    X: Table
    y: NDArray  # the user's labels, or class indices once the rows are encoded
    weights: NDArray
    groups: Keys | None = None

    def take(self, rows: NDArray) -> "Block":
        """Return a block of the rows at these positions."""
        return Block(
            X=take_rows(self.X, rows),
            y=self.y[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def weighted(self) -> "Block":
        """Return the block without its rows of weight 0."""
        if self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    @staticmethod
    def join(blocks: list["Block"]) -> "Block":
        """Return one block with the rows of all these blocks, in order."""
        groups = None
        if blocks[0].groups is not None:
            groups = _concatenate([block.groups for block in blocks])
        return Block(
            X=_concatenate([block.X for block in blocks]),
            y=_concatenate([block.y for block in blocks]),
            weights=_concatenate([block.weights for block in blocks]),
            groups=groups,
        )


def _read_block(partition: list, column_names: list[ColumnName] | None) -> Block:
    """Validate one partition's `[X, y, weights, groups]`, and return it as a block.

    `column_names` are those that the Dask frame declares, or None for an array.
    """
    X, y, weights, groups = partition
    if len(X) == 0:
        return Block(X, y=np.empty(0), weights=np.empty(0))
    if column_names is not None and list(X.columns) != column_names:
        raise ValueError(
            f"A partition has the columns {list(X.columns)!s:.300}, but the frame says "
            f"{column_names!s:.300}. Give every partition the same columns in the same "
            "order."
        )
    weights = read_weights(weights, len(X), may_be_zero=True)
    keys = None if groups is None else read_groups(groups, len(X))
    return Block(X, y=read_target(y).y, weights=weights, groups=keys)


class WeightSummary(NamedTuple):
    """One block's sample weights, in few enough entries to send to the client.

    There is an entry for the light rows of each class, and then one for each heavy row.
    """

    classes: NDArray  # that occur in the block
    entries: Weighed  # whose labels are positions in `classes`


def _summarise_weights(block: Block) -> WeightSummary:
    """Return a block's heaviest weights one by one, and the others' totals by class."""
    classes, labels = np.unique(block.y, return_inverse=True)
    weights = block.weights
    is_heavy = np.zeros(len(labels), bool)
    if len(labels) > 0:
        last_light = max(len(labels) - MOST_HEAVY - 1, 0)
        is_heavy = weights > np.partition(weights, last_light)[last_light]
    is_light = ~is_heavy & (weights > 0)
    light_totals = np.bincount(labels, np.where(is_light, weights, 0.0))
    light_counts = np.bincount(labels, is_light)
    entries = Weighed(
        labels=np.append(np.arange(len(classes)), labels[is_heavy]),
        totals=np.append(light_totals, weights[is_heavy]),
        n_rows=np.append(light_counts, np.ones(is_heavy.sum())),
    )
    return WeightSummary(classes, entries)


def _block_of_heaviest_entry(
    summaries: list[WeightSummary], labels: Labels, totals: Floats
) -> Indices:
    """Return, for each class, the number of the block that has its heaviest entry.

    `labels` and `totals` are the class indices and weights of the entries of all the
    blocks' `summaries`, end to end.
    """
    n_entries = [len(summary.entries.labels) for summary in summaries]
    block_of_entry = np.repeat(np.arange(len(summaries)), n_entries)
    order = np.lexsort((-totals, labels))  # by class, and then heaviest first
    _, first_of_class = np.unique(labels[order], return_index=True)
    return block_of_entry[order[first_of_class]]


def _cap_weights(block: Block, classes: NDArray, caps: Floats) -> Block:
    """Return the block with no weight above its class's cap, one for each class."""
    limits = caps[classes.searchsorted(block.y)]
    return block._replace(weights=np.minimum(block.weights, limits))


def _sample_block(
    block: Block, seed: list[int], classes: NDArray, chances: Floats, needed: NDArray
) -> Block:
    """Return a random sample of a block's rows, weighted to undo unequal chances.

    `chances` has the probability of drawing a row of each of `classes`. Each class in
    `needed` gets at least one row.
    """
    chance_of_row = chances[classes.searchsorted(block.y)]
    has_weight = block.weights > 0
    uniform = np.random.default_rng(seed).random(len(block.y))
    is_drawn = (uniform < chance_of_row) & has_weight
    for label in needed:
        is_of_class = block.y == label
        if is_drawn[is_of_class].any():
            continue
        is_eligible = is_of_class & has_weight
        if not is_eligible.any():  # the model must still know of the class
            is_eligible = is_of_class
        is_drawn[np.argmax(is_eligible)] = True
    weights = block.weights * (chances.min() / chance_of_row)
    return block._replace(weights=weights).take(np.flatnonzero(is_drawn))


def _concatenate(tables: list[Table]) -> Table:
    """Return the rows of several arrays or frames as one, with categoricals kept."""
    if isinstance(tables[0], np.ndarray):
        return np.concatenate(tables)
    whole = pd.concat(tables, ignore_index=True)
    for name, dtype in pd.DataFrame(tables[0]).dtypes.items():
        # Partitions whose categories differ lose that dtype when joined.
        if isinstance(dtype, pd.CategoricalDtype) and whole[name].dtype != "category":
            common = _common_dtype(name, [table[name].dtype for table in tables])
            whole[name] = whole[name].astype(common)
    return whole


def _common_dtype(
    name: ColumnName, dtypes: list[pd.CategoricalDtype]
) -> pd.CategoricalDtype:
    """Return a dtype with all the categories that a column has in any partition.

    It keeps the order of every ordered one of `dtypes`. If their orders conflict, it
    is unordered, and a warning names the column.
    """
    categories = pd.concat([dtype.categories.to_series() for dtype in dtypes]).unique()
    orders = [dtype.categories for dtype in dtypes if dtype.ordered]
    if not orders:
        return pd.CategoricalDtype(categories)
    sorter: TopologicalSorter = TopologicalSorter(dict.fromkeys(categories, ()))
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
        return pd.CategoricalDtype(categories)


class DaskTable:
    """Labelled rows on a cluster, as a lazy `Block` for each partition that has rows.

    Making one takes a pass over the data, which validates it and finds `classes`, each
    class's total weight and number of rows, and `n_rows`. Rows of weight 0 are not
    counted. `suffix` ends the arguments' names in errors, as in "y_val".
    """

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
            read_target(y)  # raises the same error as a local fit
        self.cluster = cluster
        column_names = None
        if hasattr(X, "columns") and X.ndim == 2:
            column_names = list(X.columns)
        read = delayed(partial(_read_block, column_names=column_names))
        by_row = {f"y{suffix}": y, f"sample_weight{suffix}": weights, "groups": groups}
        blocks = [read(partition) for partition in paired(X, cluster, **by_row)]

        summarise = delayed(_summarise_weights)
        summaries = cluster.run([summarise(block) for block in blocks])
        has_rows = [len(summary.classes) > 0 for summary in summaries]
        self.blocks = list(compress(blocks, has_rows))
        summaries = list(compress(summaries, has_rows))
        if not any(summary.entries.n_rows.any() for summary in summaries):
            raise ValueError("X has no rows of positive weight. Give it some.")

        entry_y = [summary.classes[summary.entries.labels] for summary in summaries]
        self.classes, labels = read_target(np.concatenate(entry_y))
        totals = np.concatenate([summary.entries.totals for summary in summaries])
        n_rows = np.concatenate([summary.entries.n_rows for summary in summaries])
        self.class_weights = np.bincount(labels, totals)
        self.class_sizes = np.bincount(labels, n_rows)
        self.n_rows = int(n_rows.sum())
        # The block that must supply a row of each class, if a sample needs one.
        self._block_of_class = _block_of_heaviest_entry(summaries, labels, totals)
        is_filled = n_rows > 0
        self._entries = Weighed(labels[is_filled], totals[is_filled], n_rows[is_filled])

    def cap_heavy_rows(self) -> None:
        """Cap the sample weights of rows that would outweigh the others, in place.

        The caps are those of a local fit with the default tree.
        """
        labels, totals, n_rows = self._entries
        caps = caps_by_class(self._entries)
        limits = caps[labels] * n_rows
        if not (totals > limits).any():
            return
        # The last classes have no cap yet if all their rows have weight 0.
        caps = np.append(caps, np.zeros(len(self.classes) - len(caps)))
        cap = delayed(partial(_cap_weights, classes=self.classes, caps=caps))
        self.blocks = [cap(block) for block in self.blocks]
        self.class_weights = np.bincount(
            labels, np.minimum(totals, limits), minlength=len(self.classes)
        )

    def sample(
        self, size: int, seed: int, favours_rare: bool, of_every_class: bool = False
    ) -> Block:
        """Return about `size` random rows of the table, in its order, in memory.

        With `favours_rare`, rare classes keep more of their rows, at a lower weight.
        With `of_every_class`, each class has at least one row.
        """
        if favours_rare:
            chances = chances_by_class(size, self.class_sizes)
        else:
            chances = np.full(len(self.classes), size / self.n_rows)
        tasks = []
        for number, block in enumerate(self.blocks):
            needed = self.classes[:0]
            if of_every_class:
                needed = self.classes[self._block_of_class == number]
            draw = partial(
                _sample_block,
                seed=[seed, number],
                classes=self.classes,
                chances=chances,
                needed=needed,
            )
            tasks.append(delayed(draw)(block))
        return Block.join(self.cluster.run(tasks))
