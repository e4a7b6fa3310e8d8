"""How every partition turns its rows into what members see."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._data.containers import as_table
from samme._data.hashing import hash_rows
from samme._data.placement import Axis
from samme._data.schema import Schema
from samme._trees.data.binning import Bins
from samme.dask._table import Block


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


def summed(parts: list[dict[int, NDArray]]) -> dict[int, Any]:
    return {j: sum(part[j] for part in parts) for j in parts[0]}
