"""SHAP values of rows that are sparse, or hold words or dates. It needs shap."""

from typing import Any

import numpy as np
import shap
from numpy.typing import ArrayLike, NDArray


def simplest(values: NDArray) -> NDArray:
    """Objects as floats, unless there is text among them."""
    has_text = any(isinstance(value, str) for value in values.flat)
    return values if has_text else values.astype(float)


def without_ellipsis(item: Any, n_axes: int) -> list:
    """Return an index with an entry for each axis. shap misreads a name after `...`."""
    items = [*item] if isinstance(item, tuple) else [item]
    at = next((i for i, entry in enumerate(items) if entry is ...), len(items))
    before, after = items[:at], items[at + 1 :]
    return [*before, *[slice(None)] * (n_axes - len(before) - len(after)), *after]


class Explanation(shap.Explanation):  # shap's plots know one by this name
    """Some of shap's tools take only numbers, so they get the numeric columns."""

    def __getitem__(self, item: object) -> shap.Explanation:
        if isinstance(item, tuple):
            item = tuple(without_ellipsis(item, len(self.shape)))
        part = super().__getitem__(item)
        if isinstance(part.data, np.ndarray):
            part.data = simplest(part.data)
        part.__class__ = Explanation
        return part

    def cohorts(self, cohorts: int | ArrayLike) -> shap.Cohorts:
        if not isinstance(cohorts, int) or self.data.dtype != object:
            return super().cohorts(cohorts)
        numbers = [[0 if isinstance(v, str) else v for v in row] for row in self.data]
        numbered = shap.Explanation(
            self.values,
            base_values=np.arange(len(numbers)),  # to find the rows again
            data=np.array(numbers, float),
            feature_names=self.feature_names,
        )
        found = numbered.cohorts(cohorts).cohorts.items()
        return shap.Cohorts(**{name: self[part.base_values] for name, part in found})


class SparseExplanation(shap.Explanation):
    """Its values and data are sparse, and any part that is taken out of it is dense."""

    used: shap.Explanation  # of the columns that the trees split on, for plots
    columns: NDArray  # their positions
    n_axes = 1  # of columns; interactions have two

    def __getitem__(self, item: Any) -> shap.Explanation:
        items = without_ellipsis(item, len(self.shape))
        rows = np.arange(self.shape[0])[items[0]]
        items[0], rows = slice(None) if rows.ndim else 0, np.atleast_1d(rows)
        values, names = self.used.values[rows], np.array(self.feature_names, object)
        for axis in reversed(range(1, 1 + self.n_axes)):
            if np.asarray(items[axis]).dtype.kind == "U":
                items[axis] = np.vectorize(self.feature_names.index)(items[axis])
            columns = np.arange(len(names))[items[axis]]
            items[axis] = slice(None) if columns.ndim else 0
            columns = np.atleast_1d(columns)
            values = values.take(self.columns.searchsorted(columns), axis, mode="clip")
            np.moveaxis(values, axis, 0)[~np.isin(columns, self.columns)] = 0
        data, names = self.data[rows][:, columns].toarray(), names[columns].tolist()
        part = shap.Explanation(
            values,
            self.base_values[rows],
            data,
            feature_names=names,
            output_names=self.used.output_names,
        )
        return part[tuple(items)]
