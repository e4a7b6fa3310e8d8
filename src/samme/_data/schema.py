"""Turn a table into numbers, one column for each of the user's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from samme._data.arrays import read_numbers


class Column(NamedTuple):
    name: Any
    values: NDArray  # numbers with NaN, or objects with None
    is_category: bool = False  # by its dtype
    order: list | None = None


class Schema:
    """The categories of each column that has them, by position, in their order."""

    def __init__(self, categories: dict[int, list]) -> None:
        self.categories = categories

    @classmethod
    def learn(cls, X: Any, rows: NDArray) -> "Schema":
        categories = {}
        for position, column in enumerate(_columns(X) if needs_encoding(X) else ()):
            if column.values.dtype != object:
                continue
            try:
                seen = set(column.values[rows].tolist()) - {None}
                has_text = any(isinstance(value, str | bytes) for value in seen)
                if column.is_category or has_text or not seen:
                    order = column.order or sorted(seen)
                    categories[position] = [value for value in order if value in seen]
            except TypeError as error:
                raise _unreadable(column.name, "mixed or nested values") from error
        return cls(categories)

    def read(self, X: Any) -> Any:
        """X as `read_numbers` gives it, with unseen categories as NaN."""
        if not (self.categories or needs_encoding(X)):
            return read_numbers(X)
        if as_frame(X) is None:
            X = check_array(X, dtype=object, ensure_all_finite=False, input_name="X")
        numbers = np.empty(X.shape, np.float32, order="F")
        for position, (name, values, *_) in enumerate(_columns(X)):
            try:
                if position in self.categories:
                    codes = {v: i for i, v in enumerate(self.categories[position])}
                    values = np.array([codes.get(value, np.nan) for value in values])
                with np.errstate(over="ignore"):  # refused later, as infinity
                    numbers[:, position] = values
            except (TypeError, ValueError) as error:
                raise _unreadable(name, "more than numbers") from error
        return read_numbers(numbers)


def as_frame(X: Any) -> nw.DataFrame | None:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def needs_encoding(X: Any) -> bool:
    frame = as_frame(X)
    return frame is not None and not all(t.is_numeric() for t in frame.schema.values())


def _columns(X: Any) -> Iterator[Column]:
    if (frame := as_frame(X)) is None:
        return map(Column, range(X.shape[1]), X.T)
    return map(_column, frame.iter_columns())


def _column(series: Any) -> Column:
    if series.dtype.is_temporal() or series.dtype.is_nested():
        raise _unreadable(series.name, f"values of type {series.dtype}")
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return Column(series.name, series.cast(nw.Float64).to_numpy())
    values = np.fromiter(series.to_list(), object)
    values[series.is_null().to_numpy()] = None
    order = list(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else None
    return Column(series.name, values, series.dtype in (nw.Categorical, nw.Enum), order)


def _unreadable(name: Any, contents: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {contents}. Convert it to numbers, strings or "
        "categories, the same way for fitting and predicting."
    )
