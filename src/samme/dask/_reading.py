"""How every partition turns its rows into what members see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.columns import Numbers, checksum
from samme._data.containers import as_table, columns_of
from samme._data.dataset import Part
from samme._data.encoder import Encoder
from samme._data.hashing import hash_rows
from samme._data.inference import warn_of_gap_words
from samme._data.schema import Schema
from samme._data.values import NUMBER, as_number
from samme._trees.data.binning import Bins
from samme.dask._table import Block, Table


@dataclass
class Reader:
    """The categories' totals come from all rows, and everything else from a sample.

    Blocks come without their rows of weight 0.
    """

    encoder: Encoder
    classes: NDArray
    bins: Bins | None = None  # if partitions are to keep only their codes

    def category_totals(self, block: Block) -> dict[int, NDArray]:
        if not len((block := block.weighted()).y):
            return dict.fromkeys(self.encoder.axes, np.zeros(1))
        return self.encoder.totals_of(self._rows(block))

    def training_rows(self, block: Block) -> Block:
        """As members take them, with no use of a row's own label."""
        rows = self.encoder.training_rows(self._rows(block))
        return Block(rows.X, rows.labels, rows.weights)

    def _rows(self, block: Block) -> Part:
        schema, keys = self.encoder.schema, block.groups
        X = block.X if schema.columns is None else schema.codes(as_table(block.X))
        rows = Part.whole(X, X, np.searchsorted(self.classes, block.y), block.weights)
        if keys is None and self.encoder.axes:
            keys = hash_rows(X)
        return rows._replace(keys=keys)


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
            columns[j] = replace(column, missing=[*map(checksum, words)])
    return Schema(schema.names, columns)


def _gap_words(block: Block, positions: list[int]) -> dict[int, set[str]]:
    return {
        j: {v for v in cells.distinct if isinstance(v, str) and as_number(v) is None}
        for j, cells in enumerate(columns_of(block.X))
        if j in positions
    }


def summed(parts: list[dict[int, NDArray]]) -> dict[int, Any]:
    return {j: sum(part[j] for part in parts) for j in parts[0]}
