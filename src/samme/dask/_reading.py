"""How every partition turns its rows into what members see."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.columns import Numbers, warn_of_stray_text
from samme._data.containers import Container, as_table, columns_of
from samme._data.dataset import Part
from samme._data.encoder import Encoder
from samme._data.hashing import hash_rows
from samme._data.schema import Schema
from samme._trees.data.binning import Bins
from samme.dask._table import Block, DaskTable


@dataclass
class BlockEncoder:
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


def with_stray_text(schema: Schema, sample: Block, table: DaskTable) -> Schema:
    """Return the schema, with the columns marked whose stray text the sample lacks."""
    if schema.columns is None:
        return schema
    names, doubtful = {}, {}
    for j, cells in enumerate(columns_of(sample.X)):
        column = schema.column(j)
        if (
            cells.kind is None
            and isinstance(column, Numbers)
            and not column.stray_share
        ):
            names[j] = cells.name
            doubtful[j] = replace(column, stray_share=1.0)  # so that it takes any text
    if not doubtful:
        return schema
    find = delayed(partial(_stray_text, columns=doubtful))
    found = table.cluster.run([find(block) for block in table.blocks])
    columns = dict(schema.columns)
    for j, column in doubtful.items():
        if words := [word for in_block in found for word in in_block[j]]:
            warn_of_stray_text(names[j], column.kind, min(words), str(len(words)))
            columns[j] = replace(column, stray_share=len(words) / table.n_rows)
    return Schema(schema.names, columns)


def _stray_text(block: Block, columns: dict[int, Numbers]) -> dict[int, list[str]]:
    table = Container(block.X)
    return {j: column.stray_text(table.column(j)) for j, column in columns.items()}


def summed(parts: list[dict[int, NDArray]]) -> dict[int, Any]:
    return {j: sum(part[j] for part in parts) for j in parts[0]}
