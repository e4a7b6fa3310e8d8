"""Tell a frame from an array or a sparse matrix, and take out its columns."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import Series
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._data.arrays import check_size, without_views
from samme._data.iso_times import parse_datetime
from samme._data.records import are_dicts, as_structured
from samme._data.values import (
    DATETIME,
    DURATION,
    EXACT_IN_FLOAT64,
    NUMBER,
    ZONED,
    Plain,
    Time,
    is_rounded,
    plain,
    seconds,
)
from samme._types import ColumnName, Indices, Table

ROW_TYPES = list, tuple, np.ndarray


class UnreadableValue(ValueError, TypeError):
    """A value of X is no date, string or real number.

    It is also a TypeError, because scikit-learn's estimator checks expect one.
    """


class Cells(NamedTuple):
    """One column of the user's table, in a form that no longer depends on its library.

    For a numeric or temporal dtype, `values` holds the numbers, or the times in
    seconds. For any other, it holds each row's position in `distinct`.
    """

    name: ColumnName
    kind: str | None  # NUMBER, one of TIMES, or None for a column of objects
    values: NDArray  # one for each row
    distinct: Sequence[Plain] = ()  # the distinct objects, if `kind` is None
    is_category: bool = False  # whether its dtype is categorical
    order: Sequence[object] | None = None  # the levels of an ordered dtype

    def factorised(self) -> tuple[Sequence[Plain], Indices]:
        """Return the column's distinct values, and each row's position among them."""
        if self.kind is None:
            return self.distinct, self.values
        distinct, positions = np.unique(self.values, return_inverse=True)
        values: list = [plain(value) for value in distinct.tolist()]
        if self.kind != NUMBER:
            values = [v if v is None else Time(self.kind, v) for v in values]
        return values, positions


class Container:
    """One interface to the columns of a frame, an array or a sparse matrix.

    `frame` is X in narwhals, or None if X is no frame. Asking narwhals is slow, so it
    is asked once. `names` is None if the columns have none.
    """

    def __init__(self, X: Table) -> None:
        self.X = X
        self.frame = as_frame(X)
        self.names: list | None
        if self.frame is not None:
            self.names = self.frame.columns
        else:
            fields = getattr(getattr(X, "dtype", None), "names", None)
            self.names = None if fields is None else list(fields)

    @property
    def shape(self) -> tuple[int, int]:
        """Return (rows, columns), where a structured array's fields are columns."""
        X = self.X
        return X.shape if len(X.shape) == 2 else (len(X), len(X.dtype))

    def is_sparse(self) -> bool:
        """Tell whether X is a sparse matrix, or a sparse pandas frame that omits 0."""
        if hasattr(self.X, "sparse"):
            fills = (getattr(dtype, "fill_value", None) for dtype in self.X.dtypes)
            return all(plain(fill) == 0 for fill in fills)
        return sparse.issparse(self.X)

    def is_numeric(self) -> bool:
        """Tell whether all columns are numbers, so that X can be converted at once."""
        if self.frame is None:
            return self.X.dtype.kind in "biufc"
        dtypes = self.frame.schema.values()
        return all(map(_is_number, dtypes)) or self.is_sparse()

    def columns(self) -> Iterator[Cells]:
        """Return an iterator over the table's columns, from left to right."""
        if self.frame is not None:
            return map(_from_series, self.frame.iter_columns())
        if self.names:
            return (_from_array(name, self.X[name]) for name in self.names)
        X = self.X.toarray() if sparse.issparse(self.X) else self.X
        return map(_from_array, range(X.shape[1]), X.T)

    def column(self, position: int) -> Cells:
        """Return the table's column at this position."""
        if self.frame is not None:
            return _from_series(self.frame[:, position])
        return next(islice(self.columns(), position, None))

    def zone(self, position: int) -> dt.tzinfo:
        """Return the time zone of the first zoned date in the given column."""
        values: Iterable
        if self.frame is not None:
            values = self.frame[:, position].drop_nulls()
        else:
            values = self.X[self.names[position]] if self.names else self.X[:, position]
        dates = (parse_datetime(v) if isinstance(v, str) else v for v in values)
        return next(filter(None, (getattr(date, "tzinfo", None) for date in dates)))

    def quick_columns(self) -> Iterator[Cells]:
        """Return an iterator over the columns that is faster for a frame of one row.

        Such a frame is read all at once as Python objects, which loses its dtypes.
        """
        if self.frame is not None and len(self.frame) == 1:
            row = self.frame.row(0)
            if not any(map(is_rounded, row)):  # pandas may have made it all floats
                return map(_from_objects, self.names or (), zip(row))
        return self.columns()


def as_frame(X: Table) -> nw.DataFrame | None:
    """Return X as a narwhals DataFrame, or None if it is no frame."""
    if isinstance(X, np.ndarray):
        return None
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame. Collect or compute it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def column_names(X: Table) -> list | None:
    """Return the column names of a frame or structured array, and otherwise None."""
    return Container(X).names


def is_numeric(X: Table) -> bool:
    """Tell whether all columns of X have a numeric dtype."""
    return Container(X).is_numeric()


def columns_of(X: Table) -> Iterator[Cells]:
    """Return an iterator over the columns of X, from left to right."""
    return Container(X).columns()


def as_table(X: Table) -> Table:
    """Return X as a table that `Container` can read, or raise ValueError.

    A frame, sparse matrix or structured array keeps its type. A list of dicts becomes a
    structured array, and anything else a 2-D array.
    """
    check_size(getattr(X, "shape", ()))
    if sparse.issparse(X) or column_names(X) is not None:
        return without_views(X)
    if are_dicts(X):
        return as_structured(X, list(X[0]))
    if isinstance(X, np.ma.MaskedArray):
        missing = np.nan if X.dtype.kind in "biuf" else np.array(None)
        X = np.where(np.ma.getmaskarray(X), missing, X.data)
    # Unasked, numpy would turn the numbers of a list into text if it met any.
    array = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if array.ndim == 1 and any(isinstance(row, ROW_TYPES) for row in array[:1]):
        raise ValueError("The rows of X differ in length. Fill their gaps with None.")
    if array.ndim < 2 and array.size:
        raise ValueError(
            f"Expected a 2D array, got a {array.ndim}D {type(X).__name__}. Reshape "
            "your data: pass one row as [row], and columns as a frame."
        )
    if array.dtype == object:  # text is for the schema to read
        array = as_floats(array, unless=(str, bytes))
    if array.ndim != 2 or not array.size or array.dtype.kind == "c":
        check_array(np.zeros_like(array, complex if array.dtype.kind == "c" else float))
    return array


def as_floats(array: NDArray, unless: tuple[type, ...] = ()) -> NDArray:
    """Return an array of objects or text as floats, or unchanged if that is unsafe.

    It stays unchanged if any value is no number, is a time, is too large for float64 to
    hold exactly, or has one of the types in `unless`.
    """
    kept = (np.datetime64, np.timedelta64, *unless)  # numpy would make numbers of them
    if any(issubclass(kind, kept) for kind in set(map(type, array.flat))):
        return array
    try:
        floats = array.astype(float)
    except (OverflowError, TypeError, ValueError):
        return array
    return array if (abs(floats) >= EXACT_IN_FLOAT64).any() else floats


def _from_objects(name: ColumnName, objects: Sequence[object]) -> Cells:
    """Return the column `name` as Cells, from one Python object for each row."""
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
    return Cells(name, kind=None, values=positions, distinct=list(map(plain, places)))


def _first_unreadable(objects: Sequence[object]) -> object:
    """Return the first complex or unhashable object, as an example for an error."""
    odd = (v for v in objects if isinstance(v, complex) or type(v).__hash__ is None)
    return next(odd, objects[0])


def _from_array(name: ColumnName, values: NDArray) -> Cells:
    """Return the column `name` as Cells, from a 1-D array of any dtype."""
    if values.dtype.kind in "biuf":
        return Cells(name, NUMBER, values)
    if values.dtype.kind == "m":
        return Cells(name, DURATION, seconds(values))
    if values.dtype.kind == "M":
        return Cells(name, DATETIME, seconds(values))
    return _from_objects(name, values.tolist())


def _is_number(dtype: nw.dtypes.DType) -> bool:
    """Tell whether a narwhals dtype is a float, or an integer of at most 64 bits."""
    is_wide = dtype in (nw.Int128, nw.UInt128)
    return (dtype.is_integer() and not is_wide) or dtype.is_float()


def _from_series(series: Series) -> Cells:
    """Return a column of a frame as Cells, with its levels if they are ordered."""
    name = series.name
    dtype = series.dtype
    if getattr(dtype, "time_zone", None):
        # As numbers, since Arrow may find no table of zones on Windows.
        return Cells(name, ZONED, series.dt.timestamp("us").to_numpy() / 1e6)
    if _is_number(dtype) or dtype.is_temporal() or dtype == nw.Boolean:
        values = series.to_numpy()
        # Gaps turn integers into floats, which lose the last digits of long ones.
        became_floats = dtype.is_integer() and values.dtype.kind == "f"
        if not (became_floats and (abs(values) >= EXACT_IN_FLOAT64).any()):
            return _from_array(name, values)
    cells = _from_objects(name, series.to_list())
    if isinstance(dtype, nw.Enum):
        return cells._replace(is_category=True, order=dtype.categories)
    if dtype != nw.Categorical:
        return cells
    return cells._replace(is_category=True, order=_arrow_order(series))


def _arrow_order(series: Series) -> list | None:
    """Return the levels of an ordered Arrow dictionary, or None for any other column.

    narwhals gives such a column the dtype of an unordered category.
    """
    if hasattr(getattr(series.to_native(), "dtype", None), "pyarrow_dtype"):
        series = nw.from_native(series.to_frame().to_arrow())[series.name]
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list()
    return None
