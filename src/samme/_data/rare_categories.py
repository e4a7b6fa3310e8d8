"""Count a category that only copies of one row have as a category of one row.

Such categories share one code, and are not saved. If oversampling gave some of them
codes of their own, the code would tell the trees which class was oversampled.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import UNSEEN, Categories
from samme._data.dataset import Dataset, Part
from samme._data.inference import kind_of_omitted
from samme._types import Indices


def recounted(data: Dataset, distinct_rows: Indices) -> Dataset:
    """Return the data without the categories that only one distinct row has.

    `distinct_rows` are the positions of the training rows that remain once duplicates
    are merged. The schema and the codes in X are both updated.
    """
    columns = {}
    new_codes = {}
    for j, column in data.schema.categories.items():
        if column.omitted and column.values:
            codes = data.train.X[distinct_rows, j]
            known = codes[codes >= 0].astype(np.intp)
            counts = np.bincount(known, minlength=len(column.values))
            if (counts == 1).any():
                n_unseen = int(np.sum(codes == UNSEEN))
                columns[j], new_codes[j] = _without_single(column, counts, n_unseen)
    if not columns:
        return data

    def recoded(rows: Part) -> Part:
        """Return the rows with each category's old code replaced by its new one."""
        X = np.array(rows.X)
        for j, by_old_code in new_codes.items():
            known = np.flatnonzero(X[:, j] >= 0)
            X[known, j] = by_old_code[X[known, j].astype(np.intp)]
        return rows._replace(X=X)

    return data._replace(
        schema=replace(data.schema, columns=(data.schema.columns or {}) | columns),
        train=recoded(data.train),
        validation=recoded(data.validation) if data.validation else None,
    )


def _without_single(
    column: Categories, counts: NDArray, n_unseen: int
) -> tuple[Categories, Indices]:
    """Return the column without its one-row categories, and each old code's new code.

    `counts` has the number of rows of each category, and `n_unseen` the number of rows
    whose category was already left out. A dropped category's new code is UNSEEN.
    """
    kept = np.argsort(-counts, kind="stable")[: np.sum(counts > 1)]
    new_codes = np.full(len(counts), UNSEEN)
    new_codes[kept] = np.arange(len(kept))
    dropped = [column.values[code] for code in np.flatnonzero(counts == 1)]
    has_text = isinstance(column.values[0], str)
    is_same_kind = kind_of_omitted(dropped, has_text) == column.omitted
    smaller = replace(
        column,
        values=[column.values[code] for code in kept],
        novelty=(n_unseen + len(dropped)) / (n_unseen + int(counts.sum())),
        omitted=column.omitted if is_same_kind else "mixed",
    )
    return smaller, new_codes
