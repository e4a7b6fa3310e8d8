"""How every partition turns its rows into what members see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.columns import Numbers
from samme._data.containers import as_table, columns_of
from samme._data.hashing import hash_rows
from samme._data.inference import warn_of_gap_words
from samme._data.schema import Schema
from samme._data.values import NUMBER, as_number
from samme._selection.folds import N_PARTS, Runs
from samme._selection.placement import Placement, Rows
from samme._trees.data.binning import Bins
from samme._types import Matrix
from samme.dask._table import Block, Table

Stretch = tuple[float, float]  # of the table, as shares of the way through it


@dataclass
class Reader:
    """The categories' totals come from all rows, and everything else from a sample.

    Blocks come without their rows of weight 0.
    """

    schema: Schema
    classes: NDArray
    runs: Runs
    mean_weight: float
    placement: Placement | None = None
    bins: Bins | None = None  # if partitions are to keep only their codes

    def labels(self, block: Block) -> NDArray[np.int32]:
        return np.searchsorted(self.classes, block.y).astype(np.int32)

    def category_totals(self, block: Block, stretch: Stretch) -> dict[int, NDArray]:
        assert self.placement
        if not len((block := block.weighted()).y):
            return dict.fromkeys(self.placement.axes, np.zeros(1))
        return self.placement.counted(self._rows(block, stretch)).totals

    def training_rows(self, block: Block, stretch: Stretch = (0, 1)) -> Matrix:
        """Like the schema's `read`, with no use of a row's own label."""
        if self.schema.columns is None:
            return block.X
        if self.placement:
            return self.placement.for_training(self._rows(block, stretch))
        return self.schema.numbers(self.schema.codes(as_table(block.X)))

    def _rows(self, block: Block, stretch: Stretch) -> Rows:
        X, labels = self.schema.codes(as_table(block.X)), self.labels(block)
        if (keys := block.groups) is None:
            shares = np.linspace(*stretch, len(labels), endpoint=False)
            keys, turns = hash_rows(X), self.runs.turns(shares, labels)
        else:
            turns = keys / 2.0**64
        parts = (turns * N_PARTS).astype(np.intp)
        return Rows.of(X, labels, block.weights / self.mean_weight, keys, parts)


def with_all_gap_words(schema: Schema, sample: Block, table: Table) -> Schema:
    """A word among numbers stands for a gap, and the sample may lack a rare one."""
    if schema.columns is None:
        return schema
    names = {
        j: cells.name
        for j, cells in enumerate(columns_of(sample.X))
        if cells.kind is None and schema.column(j).kind == NUMBER
    }
    if not names:
        return schema
    found = table.cluster.run(
        [delayed(_gap_words)(b, list(names)) for b in table.blocks]
    )
    columns: dict[int, Any] = dict(schema.columns)
    for j, name in names.items():
        if words := sorted(set().union(*(own[j] for own in found))):
            column = columns.get(j, Numbers())
            if not column.missing:  # or else the sample has given its warning
                warn_of_gap_words(name, words[0], "a few")
            columns[j] = replace(column, missing=words)
    return Schema(schema.names, columns)


def _gap_words(block: Block, positions: list[int]) -> dict[int, set[str]]:
    return {
        j: {v for v in cells.distinct if isinstance(v, str) and as_number(v) is None}
        for j, cells in enumerate(columns_of(block.X))
        if j in positions
    }


def summed(parts: list[dict[int, NDArray]]) -> dict[int, Any]:
    return {j: sum(part[j] for part in parts) for j in parts[0]}
