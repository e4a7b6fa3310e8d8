"""What a model knows of its columns. Every later input is read against it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import read_numbers, without_duplicates
from samme._data.columns import Categories, Numbers
from samme._data.containers import Cells, Container, as_floats, column_names
from samme._data.derived import Derived, with_derived
from samme._data.inference import (
    holds_codes,
    infer,
    needs_a_look,
    warn_if_sparse_values_merge,
)
from samme._data.values import CATEGORY, NUMBER, TIMES
from samme._types import ColumnName, Floats, Matrix, Table

PLAIN_NUMBERS = Numbers()

# `categorical_features`: "from_dtype", names, positions, a boolean for each, or None.
Declaration = str | Iterable[ColumnName] | None


@dataclass(eq=False)
class Schema:
    names: list[str | int] | None
    # By position, those that are more than plain numbers; None if the base reads X.
    columns: dict[int, Numbers | Categories] | None
    derived: tuple[Derived, ...] = ()  # after the others; those of times come first

    @classmethod
    def unread(cls, X: Table) -> "Schema":
        return cls(_plain_names(column_names(X)), None)

    @classmethod
    def learn(
        cls, X: Table, rows: NDArray, categorical: Declaration, is_automatic: bool
    ) -> tuple["Schema", Matrix]:
        """The schema of these rows of a table, and the codes of all its rows.

        `is_automatic` says that it is for the default tree.
        """
        table = Container(X)
        names = _plain_names(table.names)
        declared = _declared(categorical, names, len(names) if names else X.shape[1])
        if table.is_sparse():
            if declared:
                raise ValueError(
                    "categorical_features needs a dense X. Leave it out for one-hot "
                    "columns, which need no declaring."
                )
            numbers = read_numbers(X, names)
            warn_if_sparse_values_merge(X, names)
            return cls(names, {}), numbers
        if not (names or declared):
            if not (table.is_numeric() or holds_codes(X)):
                table = Container(as_floats(X))  # as scikit-learn does
            if table.is_numeric():
                numbers = read_numbers(table.X)
                if not needs_a_look(table.X, rows):
                    return cls(names, {}), numbers

        given, columns = list(table.columns()), {}
        for position, cells in enumerate(given):
            is_category = (
                cells.is_category if declared is None else position in declared
            )
            column = infer(cells, rows, is_category, is_automatic)
            if (
                isinstance(column, Categories)
                or column.missing
                or column.knots is not None
            ):
                columns[position] = column
        schema = cls(names, columns)
        return schema, schema._codes(table, given)

    @cached_property
    def categories(self) -> dict[int, Categories]:
        """The columns that have any."""
        columns = (self.columns or {}).items()
        return {
            j: c for j, c in columns if isinstance(c, Categories) and not c.is_empty
        }

    @cached_property
    def changes_numbers(self) -> bool:
        """Whether even a table of numbers must be read column by column."""
        ranked = (getattr(c, "knots", None) for c in (self.columns or {}).values())
        return bool(self.categories) or any(knots is not None for knots in ranked)

    def check_names(self, X: Table) -> None:
        """scikit-learn checks only names that are strings."""
        names = _plain_names(column_names(X))
        if self.names is None or names is None:
            return
        old, new = (list(map(str, given)) for given in (self.names, names))
        have_none = list(range(len(names))) in (names, self.names)
        if old != new and (set(old) & set(new) or not have_none):
            raise ValueError(
                "The feature names should match those passed during fit, in the same "
                f"order. Expected {self.names!s:.500}, got {names!s:.500}."
            )

    def read(self, X: Table) -> Matrix:
        """X as the members take it. If the base reads X, it stays in its container."""
        return self.completed(self.encoded(X))

    def encoded(self, X: Table) -> Matrix:
        """A column for each of X's, and then those derived from its times."""
        own = self._own_columns(X)
        if not (timed := self.timed):
            return own
        times = self.times(X, {j for column in timed for j in column.sources})
        return with_derived(_dense(own), timed, times)

    def completed(self, encoded: Matrix) -> Matrix:
        """With the other derived columns, which follow from the encoded ones."""
        rest = self.derived[len(self.timed) :]
        return with_derived(_dense(encoded), rest, {}) if rest else encoded

    @cached_property
    def timed(self) -> list[Derived]:
        return [c for c in self.derived if self.column(c.sources[0]).kind in TIMES]

    def times(self, X: Table, positions: Iterable[int]) -> dict[int, Floats]:
        """These columns of X, in seconds."""
        table, columns = Container(X), {j: self.column(j) for j in positions}
        return {
            j: column.unranked(table.column(j))
            for j, column in columns.items()
            if isinstance(column, Numbers)
        }

    def _own_columns(self, X: Table) -> Matrix:
        if self.columns is None:
            return without_duplicates(X)
        table = Container(X)
        if self._takes_whole(table):
            return read_numbers(X, self.names)
        given = table.quick_columns() if self.categories else table.columns()
        return self._stack(
            table, (self.column(j).read(cells) for j, cells in enumerate(given))
        )

    def codes(self, X: Table) -> Matrix:
        """Like `read`, with each category as its code."""
        return self._codes(Container(X))

    def numbers(self, codes: Matrix) -> Matrix:
        """Finish the result of `codes`, in place."""
        for position, column in self.categories.items():
            codes[:, position] = column.numbers(codes[:, position])
        return codes

    def with_places(self, places: Mapping[int, NDArray | None]) -> "Schema":
        placed = {j: replace(self.categories[j], places=places[j]) for j in places}
        return Schema(self.names, (self.columns or {}) | placed)

    def filled_columns(self, X: Table, rows: NDArray) -> list[ColumnName]:
        """Those that were empty in training, and have values in these rows of X."""
        empty = (self.columns or {}).keys() - self.categories.keys()
        empty = {j for j in empty if self.column(j).kind == CATEGORY}
        filled = []
        for position, cells in enumerate(Container(X).columns() if empty else ()):
            if position in empty:
                distinct, positions = cells.factorised()
                if any(distinct[i] is not None for i in np.unique(positions[rows])):
                    filled.append(cells.name)
        return filled

    def column(self, position: int) -> Numbers | Categories:
        return (self.columns or {}).get(position, PLAIN_NUMBERS)

    def _takes_whole(self, table: Container) -> bool:
        return not self.changes_numbers and table.is_numeric()

    def _codes(self, table: Container, given: Iterable[Cells] = ()) -> Matrix:
        """`given` has the table's columns, if they have been taken out already."""
        if self._takes_whole(table):
            return read_numbers(table.X, self.names)

        def codes(position: int, cells: Cells) -> NDArray:
            column = self.column(position)
            if isinstance(column, Numbers):
                return column.read(cells)
            distinct, positions = cells.factorised()
            return np.array(column.codes(cells.name, distinct))[positions]

        return self._stack(
            table, (codes(*pair) for pair in enumerate(given or table.columns()))
        )

    def _stack(self, table: Container, columns: Iterable[NDArray]) -> NDArray:
        numbers = np.empty(table.shape, np.float32, order="F")
        with np.errstate(over="ignore", invalid="ignore"):  # refused next, as infinity
            for position, values in enumerate(columns):
                numbers[:, position] = values
        return read_numbers(numbers, self.names)

    def saved(self) -> dict[str, Any]:
        """As plain data."""
        if self.columns is None:
            return {"names": self.names, "columns": None}
        columns = [{"position": j, **asdict(c)} for j, c in self.columns.items()]
        saved = {"names": self.names, "columns": columns}
        derived = [[column.operation, *column.sources] for column in self.derived]
        return saved | {"derived": derived} if derived else saved

    @classmethod
    def load(cls, saved: dict[str, Any], n_columns: int | None) -> "Schema":
        """Raise ValueError unless it is sound."""
        names, columns = saved["names"], {}
        derived = tuple(Derived(d[0], tuple(d[1:])) for d in saved.get("derived", ()))
        n_columns = n_columns and n_columns - len(derived)
        if not all(column.is_sound(n_columns or 0) for column in derived):
            raise ValueError("a derived column is unsound")
        if names is not None and n_columns not in (None, len(names)):
            raise ValueError("its columns are miscounted")
        if saved["columns"] is None:
            return cls(names, None)
        for fields in map(dict, saved["columns"]):
            position = fields.pop("position")
            column = (Categories if fields["kind"] == CATEGORY else Numbers)(**fields)
            if not (0 <= position < (n_columns or position + 1) and _is_sound(column)):
                raise ValueError(f"column {position} of its schema is unsound")
            columns[position] = column
        schema = cls(names, columns, derived)
        if tuple(schema.timed) != derived[: len(schema.timed)]:
            raise ValueError("its derived columns are out of order")
        return schema


def _dense(X: Matrix) -> NDArray:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _is_sound(column: Numbers | Categories) -> bool:
    if isinstance(column, Categories):
        values, places = column.values, column.places
        is_plain = all(isinstance(value, str | int | float) for value in values)
        are_placed = places is None or (
            places.shape == (len(values),) and bool(np.isfinite(places).all())
        )
        return is_plain and len(set(values)) == len(values) and are_placed
    if column.knots is None:
        return column.kind == NUMBER
    pairs = np.array([column.knots, column.ranks])
    return (
        column.kind in (NUMBER, *TIMES)
        and pairs.size > 0
        and bool(np.isfinite(pairs).all() and (np.diff(pairs) > 0).all())
    )


def _plain_names(names: list | None) -> list[str | int] | None:
    return names and [
        int(n) if isinstance(n, int | np.integer) else str(n) for n in names
    ]


def _declared(
    categorical: Declaration, names: list | None, n_columns: int
) -> set[int] | None:
    """The positions that `categorical_features` names; None leaves it to the dtypes."""
    if isinstance(categorical, str):
        return None
    given = np.asarray([] if categorical is None else list(categorical))
    if given.dtype == bool and given.shape == (n_columns,):
        return set(np.flatnonzero(given).tolist())
    known: Sequence[ColumnName] = names or ()
    if given.dtype.kind in "iu":
        are_names = all(item in known for item in given.tolist())
        if not are_names:
            known = range(n_columns)
        elif {*given} <= {*range(n_columns)} and {known[i] for i in given} != {*given}:
            raise ValueError(
                f"categorical_features={given.tolist()} could be names or positions of "
                "X's columns. Give one boolean for each column."
            )
    unknown = [item for item in given.tolist() if item not in known]
    if given.dtype == bool or unknown:
        raise ValueError(
            f"categorical_features must hold names of X's columns, positions from 0 to "
            f"{n_columns - 1}, or one boolean for each column. Got "
            f"{unknown or given!r}."
        )
    return {known.index(item) for item in given.tolist()}
