"""Encode every partition's rows alike, as the numbers that members are fitted on."""

from dataclasses import dataclass, replace
from functools import partial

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
    """The preprocessing that every worker applies to its partitions' rows.

    The statistics for target encoding come from all rows, and the rest from a sample.
    """

    encoder: Encoder
    classes: NDArray
    bins: Bins | None = None  # if partitions are to keep only their bin codes

    def category_totals(self, block: Block) -> dict[int, NDArray]:
        """Return one partition's sums for target encoding, by position of the column.

        They are to be added up over the partitions. One with no weight gives zeros.
        """
        block = block.weighted()
        if len(block.y) == 0:
            return dict.fromkeys(self.encoder.axes, np.zeros(1))
        return self.encoder.totals_of(self._ordinal_encoded(block))

    def training_rows(self, block: Block) -> Block:
        """Return a block's rows encoded for fitting, with class indices as `y`.

        The target encoding is cross-fitted, so no row's features use its label. The
        block must have no rows of weight 0.
        """
        rows = self.encoder.training_rows(self._ordinal_encoded(block))
        return Block(X=rows.X, y=rows.labels, weights=rows.weights)

    def _ordinal_encoded(self, block: Block) -> Part:
        """Return a block's rows with their categories and labels as integer codes.

        Each row's key, which picks its fold for target encoding, is its group or else
        a hash of its values.
        """
        schema = self.encoder.schema
        X = block.X if schema.columns is None else schema.codes(as_table(block.X))
        labels = np.searchsorted(self.classes, block.y)
        keys = block.groups
        if keys is None and self.encoder.axes:
            keys = hash_rows(X)
        return Part.whole(X, X, labels, block.weights)._replace(keys=keys)


def with_stray_text(schema: Schema, sample: Block, table: DaskTable) -> Schema:
    """Return the schema of a sample, corrected for stray text in the whole table.

    Stray text is a mark such as "?" in a column of numbers that are written as text.
    A column that has some only outside the sample gets a warning, and is set to read
    it as missing.
    """
    if schema.columns is None:
        return schema
    names = {}
    suspects = {}
    for j, cells in enumerate(columns_of(sample.X)):
        column = schema.column(j)
        may_hold_text = cells.kind is None
        if may_hold_text and isinstance(column, Numbers) and not column.stray_share:
            names[j] = cells.name
            suspects[j] = replace(column, stray_share=1.0)  # so that it takes any text
    if not suspects:
        return schema

    find = delayed(partial(_stray_text, columns=suspects))
    text_by_block = table.cluster.run([find(block) for block in table.blocks])
    columns = dict(schema.columns)
    for j, column in suspects.items():
        words = [word for text in text_by_block for word in text[j]]
        if words:
            warn_of_stray_text(names[j], column.kind, min(words), str(len(words)))
            columns[j] = replace(column, stray_share=len(words) / table.n_rows)
    return Schema(schema.names, columns)


def _stray_text(block: Block, columns: dict[int, Numbers]) -> dict[int, list[str]]:
    """Return the text that is not a number in each of these columns of a block.

    Both `columns` and the result are keyed by a column's position.
    """
    table = Container(block.X)
    return {j: column.stray_text(table.column(j)) for j, column in columns.items()}


def summed(parts: list[dict[int, NDArray]]) -> dict[int, NDArray]:
    """Return the sum of several partitions' target-encoding totals, for each column."""
    return {j: np.asarray(sum(part[j] for part in parts)) for j in parts[0]}
