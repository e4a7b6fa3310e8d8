"""What a model knows of its columns. Every later input is read against it."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._caching import cached_property
from samme._data.arrays import read_numbers, within_float32, without_duplicates
from samme._data.columns import Categories, Numbers
from samme._data.containers import Cells, Container, as_floats, column_names
from samme._data.derived import Derived, with_derived
from samme._data.inference import infer
from samme._data.precision import needs_a_look, warn_if_sparse_values_merge
from samme._data.text import holds_padded_codes
from samme._data.values import CATEGORY, NUMBER, TIMES
from samme._data.zones import Zone
from samme._layout import as_dense
from samme._types import ColumnName, Floats, Matrix, Table

PLAIN_NUMBERS = Numbers()

# `categorical_features`: "from_dtype", names, positions, a boolean for each, or None.
Declaration = str | Iterable[ColumnName] | None


@dataclass(eq=False)
class Schema:
    """The trees read a column for each of the user's, then the further columns of
    categories, and then the derived ones.
    """

    names: list[str | int] | None
    # By position, those that are more than plain numbers; None if the base reads X.
    columns: dict[int, Numbers | Categories] | None
    derived: tuple[Derived, ...] = ()  # after the others; those of times come first

    @classmethod
    def unread(cls, X: Table) -> "Schema":
        return cls(_plain_names(column_names(X)), None)

    @classmethod
    def learn(
        cls,
        X: Table,
        rows: NDArray,
        categorical: Declaration,
        uses_preprocessing: bool,
        earlier: "Schema | None" = None,
    ) -> tuple["Schema", Matrix]:
        """The schema of these rows of a table, and the codes of all its rows.

        Where it is not categories, a column is read as in the `earlier` schema, which
        the members of a warm start were fitted on.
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
        if not (names or declared or table.is_numeric() or holds_padded_codes(X)):
            table = Container(as_floats(X))  # as scikit-learn does
        if not declared and table.is_numeric():
            numbers = read_numbers(table.X, names)
            # Only float64 is sure to hold what the user's values tell apart.
            if not needs_a_look(numbers if numbers.itemsize == 8 else table.X, rows):
                return cls(names, {}), numbers

        given, columns = list(table.columns()), {}
        for position, cells in enumerate(given):
            is_category = (
                cells.is_category if declared is None else position in declared
            )
            column = infer(cells, rows, is_category, uses_preprocessing)
            if earlier and isinstance(column, Numbers):
                column = earlier.column(position)
            if (
                isinstance(column, Categories)
                or column.stray_share
                or column.knots is not None
            ):
                columns[position] = column
        schema = cls(names, columns)
        return schema, schema._codes(table, given)

    @cached_property
    def categories(self) -> dict[int, Categories]:
        """The columns that have any."""
        columns = sorted((self.columns or {}).items())
        return {
            j: c for j, c in columns if isinstance(c, Categories) and not c.is_empty
        }

    @cached_property
    def further(self) -> list[int]:
        """The source of each further column of a category."""
        columns = self.categories.items()
        return [j for j, column in columns for _ in range(column.n_features - 1)]

    @property
    def sources(self) -> list[tuple[int, ...]]:
        """Of each column that the trees read after the user's own."""
        return [*zip(self.further), *(column.sources for column in self.derived)]

    @property
    def n_added_by_encoding(self) -> int:
        return len(self.further) + len(self.timed)

    @cached_property
    def changes_numbers(self) -> bool:
        """Whether even a table of numbers must be read column by column."""
        ranked = (getattr(c, "knots", None) for c in (self.columns or {}).values())
        return bool(self.categories) or any(knots is not None for knots in ranked)

    @cached_property
    def _has_fine_numbers(self) -> bool:
        """Whether some column of numbers is too fine for float32."""
        columns = (self.columns or {}).values()
        numbers = (column for column in columns if isinstance(column, Numbers))
        return any(c.kind == NUMBER and c.knots is not None for c in numbers)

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
        """All columns but those that are derived from numbers."""
        own = self.features(self._own_columns(X))
        if not (timed := self.timed):
            return own
        times = self.times(X, {j for column in timed for j in column.sources})
        return with_derived(as_dense(own), timed, times)

    def completed(self, encoded: Matrix) -> Matrix:
        """With the other derived columns, which follow from the encoded ones."""
        rest = self.derived[len(self.timed) :]
        return with_derived(as_dense(encoded), rest, {}) if rest else encoded

    @cached_property
    def timed(self) -> list[Derived]:
        return [c for c in self.derived if self.column(c.sources[0]).kind in TIMES]

    def times(self, X: Table, positions: Iterable[int]) -> dict[int, Floats]:
        """Those of these columns of X that hold times, in seconds."""
        table, columns = Container(X), {j: self.column(j) for j in positions}
        return {
            j: column.unranked(table.column(j))
            for j, column in columns.items()
            if isinstance(column, Numbers) and column.kind in TIMES
        }

    def _own_columns(self, X: Table) -> Matrix:
        if self.columns is None:
            return without_duplicates(X)
        table = Container(X)
        if self._takes_whole(table):
            return read_numbers(X, self.names)
        # The quick way loses the dtypes, which say if fine numbers have been rounded.
        is_quick = self.categories and not self._has_fine_numbers
        given = table.quick_columns() if is_quick else table.columns()
        return self._stack(
            table, (self.column(j).read(cells) for j, cells in enumerate(given))
        )

    def codes(self, X: Table) -> Matrix:
        """Like `read`, with each category as its code."""
        return self._codes(Container(X))

    def features(self, codes: Matrix) -> Matrix:
        """The result of `codes`, with each category as the trees see it."""
        if not self.categories:
            return codes
        n_rows, n_columns = codes.shape
        X = np.empty((n_rows, n_columns + len(self.further)), np.float32, order="F")
        X[:, :n_columns] = codes
        for j, column in self.categories.items():
            X.T[self.positions(j, n_columns)] = column.features(codes[:, j])
        return X

    def positions(self, source: int, n_columns: int) -> list[int]:
        """Where the trees find the features of a column of categories."""
        first = n_columns + bisect_left(self.further, source)
        return [source, *range(first, first + self.categories[source].n_features - 1)]

    def with_encodings(self, encodings: Mapping[int, NDArray]) -> "Schema":
        new = {
            j: replace(self.categories[j], encodings=encodings[j]) for j in encodings
        }
        return replace(self, columns=(self.columns or {}) | new) if new else self

    def credited(self, amounts: NDArray) -> NDArray:
        """By the user's columns, each with an equal share of those made from it."""
        own = amounts[: len(amounts) - len(self.sources)].copy()
        for sources, amount in zip(self.sources, amounts[len(own) :], strict=True):
            own[list(sources)] += amount / len(sources)
        return own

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
                return column.ranked(column.unranked(cells))
            distinct, positions = cells.factorised()
            return np.array(column.codes(cells, distinct))[positions]

        return self._stack(
            table, (codes(*pair) for pair in enumerate(given or table.columns()))
        )

    def _stack(self, table: Container, columns: Iterable[NDArray]) -> NDArray:
        numbers = np.empty(table.shape, np.float32, order="F")
        with np.errstate(over="ignore", invalid="ignore"):  # refused next, as infinity
            for position, values in enumerate(columns):
                numbers[:, position] = values
        if not numbers.size:
            read_numbers(numbers)  # which refuses it in scikit-learn's words
        return within_float32(numbers, self.names)

    def saved(self) -> dict[str, Any]:
        """As plain data."""
        if self.columns is None:
            return {"names": self.names, "columns": None}
        columns = [{"position": j, **asdict(c)} for j, c in self.columns.items()]
        saved = {"names": self.names, "columns": columns}
        derived = [[column.operation, *column.sources] for column in self.derived]
        zones = [list(map(np.array, column.zone)) for column in self.derived]
        return saved | {"derived": derived, "zones": zones} if derived else saved

    @classmethod
    def load(cls, saved: dict[str, Any], n_columns: int | None) -> "Schema":
        """Raise ValueError unless it is sound."""
        names, columns = saved["names"], {}
        if saved["columns"] is None:
            return cls(names, None)
        for fields in map(dict, saved["columns"]):
            position = fields.pop("position")
            column = (Categories if fields["kind"] == CATEGORY else Numbers)(**fields)
            if not (position >= 0 and _is_sound(column)):
                raise ValueError(f"column {position} of its schema is unsound")
            columns[position] = column
        derived = tuple(
            Derived(own[0], tuple(own[1:]), Zone(*(tuple(a.tolist()) for a in zone)))
            for own, zone in zip(
                saved.get("derived", ()), saved.get("zones", ()), strict=True
            )
        )
        schema = cls(names, columns, derived)
        n_own = None if n_columns is None else n_columns - len(schema.sources)
        if n_own is not None and (
            max(columns, default=0) >= n_own or (names and len(names) != n_own)
        ):
            raise ValueError("its columns are miscounted")
        if not all(column.is_sound(n_own or 0) for column in derived):
            raise ValueError("a derived column is unsound")
        if tuple(schema.timed) != derived[: len(schema.timed)]:
            raise ValueError("its derived columns are out of order")
        return schema


def _is_sound(column: Numbers | Categories) -> bool:
    if isinstance(column, Categories):
        values, numbers = column.values, column.encodings
        is_plain = all(isinstance(value, str | int | float) for value in values)
        are_sound = numbers is None or (
            numbers.shape[1:] == (len(values),) and bool(np.isfinite(numbers).all())
        )
        is_shown = column.n_features > 0
        return is_plain and len(set(values)) == len(values) and are_sound and is_shown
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
