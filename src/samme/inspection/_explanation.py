"""SHAP values of rows that are sparse, or hold words or dates. It needs shap."""

import numpy as np
import shap
from numpy.typing import ArrayLike, NDArray


def as_floats_unless_text(values: NDArray) -> NDArray:
    """Return an array converted to floats, or unchanged if it holds any string."""
    has_text = any(isinstance(value, str) for value in values.flat)
    return values if has_text else values.astype(float)


def index_by_axis(index: object, n_axes: int) -> list:
    """Return a NumPy-style index as a list with an entry for each of `n_axes` axes.

    An ellipsis, and axes that are left out, become full slices. This is needed since
    shap misreads a name after `...`.
    """
    entries = [*index] if isinstance(index, tuple) else [index]
    ellipsis_at = next(
        (i for i, entry in enumerate(entries) if entry is ...), len(entries)
    )
    before = entries[:ellipsis_at]
    after = entries[ellipsis_at + 1 :]
    n_omitted = n_axes - len(before) - len(after)
    return before + [slice(None)] * n_omitted + after


class Explanation(shap.Explanation):  # shap's plots know one by this name
    """A shap Explanation whose data may mix columns of text with columns of numbers.

    Some of shap's tools take only numbers, so they get the numeric columns as floats.
    """

    def __getitem__(self, item: object) -> shap.Explanation:
        """Return a part of the explanation, whose data are floats if none is text."""
        if isinstance(item, tuple):
            item = tuple(index_by_axis(item, len(self.shape)))
        part = super().__getitem__(item)
        if isinstance(part.data, np.ndarray):
            part.data = as_floats_unless_text(part.data)
        part.__class__ = Explanation
        return part

    def cohorts(self, cohorts: int | ArrayLike) -> shap.Cohorts:
        """Split the rows into groups, given each row's group or a number of groups.

        shap finds a number of groups with a tree, which here ignores columns of text.
        """
        if not isinstance(cohorts, int) or self.data.dtype != object:
            return super().cohorts(cohorts)
        numbers = [
            [0 if isinstance(value, str) else value for value in row]
            for row in self.data
        ]
        numeric = shap.Explanation(
            self.values,
            base_values=np.arange(len(numbers)),  # to find the rows again
            data=np.array(numbers, float),
            feature_names=self.feature_names,
        )
        groups = numeric.cohorts(cohorts).cohorts
        return shap.Cohorts(
            **{name: self[group.base_values] for name, group in groups.items()}
        )


class SparseExplanation(shap.Explanation):
    """A shap Explanation with sparse values and data. A slice of it is dense."""

    used: shap.Explanation  # dense, of the columns that the trees split on; for plots
    columns: NDArray  # the positions of those columns
    n_axes = 1  # that run over columns; interactions have two

    def __getitem__(self, item: object) -> shap.Explanation:
        """Return the indexed rows, columns and outputs as a dense Explanation.

        Columns may be given by name. One that no tree splits on has the SHAP value 0.
        """
        # Rows and columns are selected here, with their axes kept. What then remains
        # of the index drops the axis of a single row or column, and selects outputs.
        index = index_by_axis(item, len(self.shape))
        rows = np.arange(self.shape[0])[index[0]]
        index[0] = slice(None) if rows.ndim else 0
        rows = np.atleast_1d(rows)
        values = self.used.values[rows]
        names = np.array(self.feature_names, object)
        for axis in reversed(range(1, 1 + self.n_axes)):
            if np.asarray(index[axis]).dtype.kind == "U":
                index[axis] = np.vectorize(self.feature_names.index)(index[axis])
            columns = np.arange(len(names))[index[axis]]
            index[axis] = slice(None) if columns.ndim else 0
            columns = np.atleast_1d(columns)
            values = values.take(self.columns.searchsorted(columns), axis, mode="clip")
            is_unused = ~np.isin(columns, self.columns)
            np.moveaxis(values, axis, 0)[is_unused] = 0
        part = shap.Explanation(
            values,
            base_values=self.base_values[rows],
            data=self.data[rows][:, columns].toarray(),
            feature_names=names[columns].tolist(),
            output_names=self.used.output_names,
        )
        return part[tuple(index)]
