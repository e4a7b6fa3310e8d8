"""Turn a pandas or polars frame into numbers, one column for each of the user's."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import check_array


class Column(NamedTuple):
    name: Any
    values: NDArray  # numbers with NaN, or objects with None
    is_category: bool = False  # by its dtype
    order: list | None = None


class Categories:
    """The categories of each column that has them, by position, in their order."""

    def __init__(self, by_column: dict[int, list]) -> None:
        self.by_column = by_column

    @classmethod
    def learn(cls, X: Any, rows: NDArray) -> "Categories":
        by_column = {}
        for position, column in enumerate(_columns(X) if needs_encoding(X) else ()):
            if column.values.dtype != object:
                continue
            try:
                seen = set(column.values[rows].tolist()) - {None}
                has_text = any(isinstance(value, str | bytes) for value in seen)
                if column.is_category or has_text or not seen:
                    order = column.order or sorted(seen)
                    by_column[position] = [value for value in order if value in seen]
            except TypeError as error:
                raise _unreadable(
                    column.name, "values of mixed or nested types"
                ) from error
        return cls(by_column)

    @cached_property
    def _encoders(self) -> dict[int, OrdinalEncoder]:
        columns = {
            j: np.array(seen, object) for j, seen in self.by_column.items() if seen
        }
        return {
            position: OrdinalEncoder(
                categories=[seen],
                handle_unknown="use_encoded_value",
                unknown_value=np.nan,
            )
            .set_output(transform="default")
            .fit(seen[:, None])
            for position, seen in columns.items()
        }

    def encode(self, X: Any) -> Any:
        """A float32 array with unseen categories as NaN; X itself if it is numeric."""
        if not (self.by_column or needs_encoding(X)):
            return X
        if not is_frame(X):
            X = check_array(X, dtype=object, ensure_all_finite=False, input_name="X")
        numbers = np.full(X.shape, np.nan, np.float32, order="F")
        for position, column in enumerate(_columns(X)):
            if position in self._encoders:
                values = column.values.astype(object)[:, None]
                numbers[:, [position]] = self._encoders[position].transform(values)
            elif position not in self.by_column:
                try:
                    with np.errstate(over="ignore"):  # refused later, as infinity
                        numbers[:, position] = column.values
                except (TypeError, ValueError) as error:
                    raise _unreadable(column.name, "more than numbers") from error
        return numbers


def is_frame(X: Any) -> bool:
    return is_polars(X) or (hasattr(X, "columns") and hasattr(X, "iloc"))


def is_polars(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(type(X), "iter_columns")


def needs_encoding(X: Any) -> bool:
    return is_frame(X) and not all(map(_is_numeric, X.dtypes))


def _is_numeric(dtype: Any) -> bool:
    if hasattr(dtype, "kind"):
        return dtype.kind in "biuf"
    return dtype.is_integer() or dtype.is_float()


def _columns(X: Any) -> Iterator[Column]:
    if isinstance(X, np.ndarray):
        return map(Column, range(X.shape[1]), X.T)
    if is_polars(X):
        return map(_polars_column, X.iter_columns())
    return (_pandas_column(series) for _, series in X.items())


def _pandas_column(series: Any) -> Column:
    if series.dtype.kind in "mMc":
        raise _unreadable(series.name, f"values of type {series.dtype}")
    if _is_numeric(series.dtype):
        return Column(series.name, series.to_numpy(float, na_value=np.nan))
    values = series.astype(object).to_numpy(copy=True)
    values[series.isna().to_numpy()] = None
    if series.dtype.name != "category":
        return Column(series.name, values)
    order = series.cat.categories.tolist() if series.cat.ordered else None
    return Column(series.name, values, True, order)


def _polars_column(series: Any) -> Column:
    if series.dtype.is_temporal() or series.dtype.is_nested():
        raise _unreadable(series.name, f"values of type {series.dtype}")
    if series.dtype.is_numeric():
        return Column(series.name, series.cast(float).to_numpy())
    values = np.array(series.to_list(), object)
    if type(series.dtype).__name__ == "Enum":
        return Column(series.name, values, True, series.dtype.categories.to_list())
    return Column(series.name, values)


def _unreadable(name: Any, contents: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {contents}. Convert it to numbers, strings or "
        "categories, the same way for fitting and predicting."
    )
