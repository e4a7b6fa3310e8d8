"""How every partition turns its rows into what members see."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.columns import Numbers
from samme._data.containers import as_table, columns_of
from samme._data.hashing import hash_rows
from samme._data.inference import warn_of_marks
from samme._data.schema import Schema
from samme._data.values import NUMBER, as_number
from samme._selection.placement import Axis
from samme._trees.data.binning import Bins
from samme.dask._table import Block, Table


@dataclass
class Reader:
    """The schema and the axes come from a sample, and the totals from all rows."""

    schema: Schema
    classes: NDArray
    axes: dict[int, Axis] = field(default_factory=dict)
    totals: dict[int, NDArray] = field(default_factory=dict)
    bins: Bins | None = None  # if partitions are to keep only their codes

    def labels(self, block: Block) -> NDArray[np.int32]:
        return np.searchsorted(self.classes, block.y).astype(np.int32)

    def category_totals(self, block: Block) -> dict[int, NDArray]:
        block = block.take(np.flatnonzero(block.weights))
        if not len(block.y):
            return dict.fromkeys(self.axes, np.zeros(1))
        codes, labels = self.schema.codes(as_table(block.X)), self.labels(block)
        keys, totals = hash_rows(codes), {}
        for j, axis in self.axes.items():
            rows, n = codes[:, j] >= 0, len(self.schema.categories[j].values)
            totals[j] = axis.totals(codes[rows, j], labels[rows], keys[rows], n)
        return totals

    def training_rows(self, X: Any) -> Any:
        """Like the schema's `read`, with no use of a row's own label."""
        if self.schema.columns is None:
            return X
        X = self.schema.codes(as_table(X))
        keys = hash_rows(X) if self.axes else np.empty(0)
        codes = {j: X[:, j].copy() for j in self.axes}
        self.schema.numbers(X)
        for j, axis in self.axes.items():
            rows = codes[j] >= 0
            X[rows, j] = axis.out_of_fold(self.totals[j], codes[j][rows], keys[rows])
        return X


def with_all_marks(schema: Schema, sample: Block, table: Table) -> Schema:
    """Text among numbers marks a gap, and a rare mark may not be in the sample."""
    if schema.columns is None:
        return schema
    names = {
        j: cells.name
        for j, cells in enumerate(columns_of(sample.X))
        if cells.kind is None and schema.column(j).kind == NUMBER
    }
    if not names:
        return schema
    found = table.cluster.run([delayed(_marks)(b, list(names)) for b in table.blocks])
    columns: dict[int, Any] = dict(schema.columns)
    for j, name in names.items():
        if marks := sorted(set().union(*(own[j] for own in found))):
            column = columns.get(j, Numbers())
            if not column.missing:  # or else the sample has given its warning
                warn_of_marks(name, marks[0], "a few")
            columns[j] = replace(column, missing=marks)
    return Schema(schema.names, columns)


def _marks(block: Block, positions: list[int]) -> dict[int, set[str]]:
    return {
        j: {v for v in cells.distinct if isinstance(v, str) and as_number(v) is None}
        for j, cells in enumerate(columns_of(block.X))
        if j in positions
    }


def summed(parts: list[dict[int, NDArray]]) -> dict[int, Any]:
    return {j: sum(part[j] for part in parts) for j in parts[0]}
