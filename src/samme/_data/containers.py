"""Take the columns out of a frame, an array or a list of rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._data.arrays import check_size
from samme._data.values import (
    DATETIME,
    DURATION,
    EXACT_IN_FLOAT64,
    NUMBER,
    ZONED,
    Plain,
    Time,
    plain,
    seconds,
)

ROW = list, tuple, np.ndarray


class UnreadableValue(ValueError, TypeError):
    """scikit-learn's checks ask for the second kind."""


class Cells(NamedTuple):
    """A column as given: numbers or seconds, or else positions in `distinct`."""

    name: Any
    kind: str | None  # None with `distinct`
    values: NDArray
    distinct: Sequence[Plain] = ()
    is_category: bool = False  # by its dtype
    order: Sequence[Any] | None = None

    def factorised(self) -> tuple[Sequence[Plain], NDArray[np.intp]]:
        """The distinct values, and each row's position among them."""
        if self.kind is None:
            return self.distinct, self.values
        distinct, positions = np.unique(self.values, return_inverse=True)
        values: list = [plain(value) for value in distinct.tolist()]
        if self.kind != NUMBER:
            values = [v if v is None else Time(self.kind, v) for v in values]
        return values, positions


def as_frame(X: Any) -> Any:
    """X in narwhals, or None if it is no frame."""
    if isinstance(X, np.ndarray):
        return None
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect or compute it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def column_names(X: Any) -> list | None:
    if (frame := as_frame(X)) is not None:
        return frame.columns
    fields = getattr(getattr(X, "dtype", None), "names", None)
    return fields and list(fields)


def as_table(X: Any) -> Any:
    """A frame, sparse matrix or structured array as it is; all else as a 2-D array."""
    check_size(getattr(X, "shape", ()))
    if sparse.issparse(X) or column_names(X) is not None:
        return X
    if isinstance(X, np.ma.MaskedArray):
        gap: Any = np.nan if X.dtype.kind in "biuf" else None
        X = np.where(np.ma.getmaskarray(X), gap, X.data)
    # Unasked, numpy would turn the numbers of a list into text if it met any.
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if array.ndim == 1 and any(isinstance(row, ROW) for row in array[:1]):
        raise ValueError("The rows of X differ in length. Fill their gaps with None.")
    if array.dtype == object:  # text is for the schema to read
        array = as_floats(array, unless=(str, bytes))
    if array.ndim != 2 or not array.size or array.dtype.kind == "c":
        check_array(np.zeros_like(array, complex if array.dtype.kind == "c" else float))
    return array


def as_floats(array: NDArray, unless: tuple[type, ...] = ()) -> NDArray:
    """Objects or text, if they are all exact numbers and none is of these types."""
    kept = (np.datetime64, np.timedelta64, *unless)  # numpy would make numbers of them
    if any(issubclass(kind, kept) for kind in set(map(type, array.flat))):
        return array
    try:
        floats = array.astype(float)
    except (TypeError, ValueError):
        return array
    return array if (abs(floats) >= EXACT_IN_FLOAT64).any() else floats


def is_sparse(X: Any) -> bool:
    """A sparse matrix, or a pandas frame that leaves out zeros as one does."""
    if hasattr(X, "sparse"):
        return all(plain(getattr(t, "fill_value", None)) == 0 for t in X.dtypes)
    return sparse.issparse(X)


def is_numeric(X: Any) -> bool:
    """Whether scikit-learn can convert the whole table at once."""
    if (frame := as_frame(X)) is None:
        return X.dtype.kind in "biufc"
    dtypes = frame.schema.values()
    return all(t.is_integer() or t.is_float() for t in dtypes) or is_sparse(X)


def columns_of(X: Any) -> Iterator[Cells]:
    if (frame := as_frame(X)) is not None:
        return map(_from_series, frame.iter_columns())
    if names := column_names(X):
        return (_from_array(name, X[name]) for name in names)
    X = X.toarray() if sparse.issparse(X) else X
    return map(_from_array, range(X.shape[1]), X.T)


def from_objects(name: Any, objects: Sequence[Any]) -> Cells:
    try:
        places = {value: i for i, value in enumerate(dict.fromkeys(objects))}
        if any(isinstance(value, complex) for value in places):
            raise TypeError("complex")
    except TypeError as error:
        raise UnreadableValue(
            f"Column {name!r} holds values such as {_first_unreadable(objects)!r:.60}. "
            "Each value of the X argument must be a date, a string or a real number: "
            "convert that column, or drop it."
        ) from error
    positions = np.fromiter(map(places.__getitem__, objects), np.intp, len(objects))
    return Cells(name, None, positions, list(map(plain, places)))


def _first_unreadable(objects: Sequence[Any]) -> Any:
    odd = (v for v in objects if isinstance(v, complex) or type(v).__hash__ is None)
    return next(odd, objects[0])


def _from_array(name: Any, values: NDArray, is_zoned: bool = False) -> Cells:
    if values.dtype.kind in "biuf":
        return Cells(name, NUMBER, values)
    if values.dtype.kind == "m":
        return Cells(name, DURATION, seconds(values))
    if values.dtype.kind == "M":
        return Cells(name, ZONED if is_zoned else DATETIME, seconds(values))
    return from_objects(name, values.tolist())


def _from_series(series: Any) -> Cells:
    name, dtype = series.name, series.dtype
    is_wide = dtype in (nw.Int128, nw.UInt128)
    is_number = (dtype.is_integer() and not is_wide) or dtype.is_float()
    if is_number or dtype.is_temporal() or dtype == nw.Boolean:
        values = series.to_numpy()
        # Gaps turn integers into floats, which lose the last digits of long ones.
        is_rounded = dtype.is_integer() and values.dtype.kind == "f"
        if not (is_rounded and (abs(values) >= EXACT_IN_FLOAT64).any()):
            return _from_array(name, values, bool(getattr(dtype, "time_zone", None)))
    cells = from_objects(name, series.to_list())
    if dtype == nw.Enum:
        return cells._replace(is_category=True, order=dtype.categories)
    if dtype != nw.Categorical:
        return cells
    return cells._replace(is_category=True, order=_arrow_order(series))


def _arrow_order(series: Any) -> list | None:
    """narwhals takes an ordered Arrow dictionary for a plain category."""
    if hasattr(getattr(series.to_native(), "dtype", None), "pyarrow_dtype"):
        series = nw.from_native(series.to_frame().to_arrow())[series.name]
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list()
    return None
