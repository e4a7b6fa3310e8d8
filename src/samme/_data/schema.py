"""What a model knows of its columns. Every later input is read against it."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._caching import cached_property
from samme._data.arrays import read_numbers, within_float32, without_duplicates
from samme._data.columns import Categories, Numbers
from samme._data.containers import Cells, Container, as_floats, column_names
from samme._data.declaration import Declaration, declared_positions
from samme._data.derived import Derived, with_derived
from samme._data.inference import infer
from samme._data.precision import needs_a_look, warn_if_sparse_values_merge
from samme._data.text import holds_padded_codes
from samme._data.values import CATEGORY, NUMBER, TIMES
from samme._data.zones import Zone
from samme._layout import as_dense
from samme._types import Floats, Matrix, Table

PLAIN_NUMBERS = Numbers()  # how to read any column that a schema does not list


@dataclass(eq=False)
class Schema:
    """How a model turns the user's columns into the features that its trees read.

    The features are one for each of the user's columns, then the further ones of
    target-encoded categories, and then the derived ones.
    """

    names: list[str | int] | None
    # By position, those that are more than plain numbers; None if the base reads X.
    columns: dict[int, Numbers | Categories] | None
    derived: tuple[Derived, ...] = ()  # after the others; those of times come first

    @classmethod
    def unread(cls, X: Table) -> "Schema":
        """Return a schema of names only, for an X that the base estimator reads."""
        return cls(_plain_names(column_names(X)), columns=None)

    @classmethod
    def learn(
        cls,
        X: Table,
        rows: NDArray,
        categorical: Declaration,
        uses_preprocessing: bool,
        earlier: "Schema | None" = None,
    ) -> tuple["Schema", Matrix]:
        """Return the schema inferred from X's training `rows`, and all of X as numbers.

        In those numbers each category is its ordinal code. `categorical` is the
        `categorical_features` parameter, and `uses_preprocessing` is explained at
        `infer`. A column that is not categorical is read as in the `earlier` schema,
        which the members of a warm start were fitted on.
        """
        table = Container(X)
        names = _plain_names(table.names)
        n_columns = len(names) if names else X.shape[1]
        declared = declared_positions(categorical, names, n_columns)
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

        given = list(table.columns())
        columns = {}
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
        """Return the categorical columns that are not empty, by position."""
        columns = sorted((self.columns or {}).items())
        return {
            j: c for j, c in columns if isinstance(c, Categories) and not c.is_empty
        }

    @cached_property
    def further(self) -> list[int]:
        """Return the position of the source column of each extra categorical feature.

        A categorical column's first feature takes its place, and the rest are extra.
        """
        columns = self.categories.items()
        return [j for j, column in columns for _ in range(column.n_features - 1)]

    @property
    def sources(self) -> list[tuple[int, ...]]:
        """Return the source columns of each feature that follows the user's columns."""
        return [*zip(self.further), *(column.sources for column in self.derived)]

    @property
    def n_added_by_encoding(self) -> int:
        """Return how many features `encoded` adds to the user's columns."""
        return len(self.further) + len(self.timed)

    @cached_property
    def changes_numbers(self) -> bool:
        """Tell whether any column is categorical or ranked, so that numbers change."""
        ranked = (getattr(c, "knots", None) for c in (self.columns or {}).values())
        return bool(self.categories) or any(knots is not None for knots in ranked)

    @cached_property
    def _has_fine_numbers(self) -> bool:
        """Tell whether some column of numbers is ranked, as float32 is too coarse."""
        columns = (self.columns or {}).values()
        numbers = (column for column in columns if isinstance(column, Numbers))
        return any(c.kind == NUMBER and c.knots is not None for c in numbers)

    def check_names(self, X: Table) -> None:
        """Raise ValueError if the column names of X contradict those of training.

        scikit-learn checks only names that are strings.
        """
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
        """Return all the features of new rows X, as the ensemble's members take them.

        If the base estimator reads X itself, X stays in its container.
        """
        return self.completed(self.encoded(X))

    def encoded(self, X: Table) -> Matrix:
        """Return the features of new rows X, except those derived by arithmetic.

        Categories are encoded, and features derived from times are included.
        """
        features = self.features(self._user_columns(X))
        if not (timed := self.timed):
            return features
        times = self.times(X, {j for column in timed for j in column.sources})
        return with_derived(as_dense(features), timed, times)

    def completed(self, encoded: Matrix) -> Matrix:
        """Return the result of `encoded` with the other derived features appended."""
        rest = self.derived[len(self.timed) :]
        return with_derived(as_dense(encoded), rest, {}) if rest else encoded

    @cached_property
    def timed(self) -> list[Derived]:
        """Return the derived features that are computed from columns of times."""
        return [c for c in self.derived if self.column(c.sources[0]).kind in TIMES]

    def times(self, X: Table, positions: Iterable[int]) -> dict[int, Floats]:
        """Return the seconds in each of X's columns at `positions` that holds times."""
        table = Container(X)
        columns = {j: self.column(j) for j in positions}
        return {
            j: column.unranked(table.column(j))
            for j, column in columns.items()
            if isinstance(column, Numbers) and column.kind in TIMES
        }

    def _user_columns(self, X: Table) -> Matrix:
        """Return new rows X as numbers and category codes, and warn of suspect values.

        If the base estimator reads X itself, X stays in its container.
        """
        if self.columns is None:
            return without_duplicates(X)
        table = Container(X)
        if self._takes_whole(table):
            return read_numbers(X, self.names)
        # The quick way loses the dtypes, which say if fine numbers have been rounded.
        if self.categories and not self._has_fine_numbers:
            given = table.quick_columns()
        else:
            given = table.columns()
        return self._stack(
            table, (self.column(j).read(cells) for j, cells in enumerate(given))
        )

    def codes(self, X: Table) -> Matrix:
        """Return X as numbers, with each category as its ordinal code.

        Unlike `read`, this adds no features, and does not warn of suspect values.
        """
        return self._codes(Container(X))

    def features(self, codes: Matrix) -> Matrix:
        """Return a matrix of ordinal `codes` with its categories encoded for the trees.

        A category's first feature replaces its code, and any others are appended.
        """
        if not self.categories:
            return codes
        n_rows, n_columns = codes.shape
        X = np.empty((n_rows, n_columns + len(self.further)), np.float32, order="F")
        X[:, :n_columns] = codes
        for j, column in self.categories.items():
            X.T[self.positions(j, n_columns)] = column.features(codes[:, j])
        return X

    def positions(self, source: int, n_columns: int) -> list[int]:
        """Return the positions of all features of the categorical column at `source`.

        `n_columns` is the number of the user's columns.
        """
        first = n_columns + bisect_left(self.further, source)
        return [source, *range(first, first + self.categories[source].n_features - 1)]

    def with_encodings(self, encodings: Mapping[int, NDArray]) -> "Schema":
        """Return the schema with these target encodings, keyed by column position."""
        new = {
            j: replace(self.categories[j], encodings=encodings[j]) for j in encodings
        }
        return replace(self, columns=(self.columns or {}) | new) if new else self

    def credited(self, amounts: NDArray) -> NDArray:
        """Turn an amount for each feature, such as its importance, into one per column.

        An added feature's amount is shared equally among the user's columns that it is
        made from.
        """
        n_columns = len(amounts) - len(self.sources)
        by_column = amounts[:n_columns].copy()
        for sources, amount in zip(self.sources, amounts[n_columns:], strict=True):
            by_column[list(sources)] += amount / len(sources)
        return by_column

    def column(self, position: int) -> Numbers | Categories:
        """Return how to read the user's column at this position."""
        return (self.columns or {}).get(position, PLAIN_NUMBERS)

    def _takes_whole(self, table: Container) -> bool:
        """Tell whether the table can be converted at once, and not column by column."""
        return not self.changes_numbers and table.is_numeric()

    def _codes(self, table: Container, given: Iterable[Cells] = ()) -> Matrix:
        """Return the table as numbers, with each category as its ordinal code.

        `given` has the table's columns, if they have been taken out already.
        """
        if self._takes_whole(table):
            return read_numbers(table.X, self.names)

        def codes(position: int, cells: Cells) -> NDArray:
            """Return one column's numbers, ranks or category codes."""
            column = self.column(position)
            if isinstance(column, Numbers):
                return column.ranked(column.unranked(cells))
            distinct, positions = cells.factorised()
            return np.array(column.codes(cells, distinct))[positions]

        columns = enumerate(given or table.columns())
        return self._stack(table, (codes(j, cells) for j, cells in columns))

    def _stack(self, table: Container, columns: Iterable[NDArray]) -> NDArray:
        """Return the columns as a float32 array of the table's shape.

        Raise ValueError if it is empty, or a value is too large for float32.
        """
        numbers = np.empty(table.shape, np.float32, order="F")
        with np.errstate(over="ignore", invalid="ignore"):  # refused next, as infinity
            for position, values in enumerate(columns):
                numbers[:, position] = values
        if not numbers.size:
            read_numbers(numbers)  # which refuses it in scikit-learn's words
        return within_float32(numbers, self.names)

    def saved(self) -> Mapping[str, object]:
        """Return the schema as dicts, lists and arrays, which `load` reads back."""
        if self.columns is None:
            return {"names": self.names, "columns": None}
        columns = [{"position": j, **asdict(c)} for j, c in self.columns.items()]
        saved = {"names": self.names, "columns": columns}
        derived = [[column.operation, *column.sources] for column in self.derived]
        zones = [list(map(np.array, column.zone)) for column in self.derived]
        return saved | {"derived": derived, "zones": zones} if derived else saved

    @classmethod
    def load(cls, saved: dict[str, Any], n_columns: int | None) -> "Schema":
        """Return the schema that `saved` describes, or raise ValueError if invalid.

        `n_columns` is the number of features that the model reads, with the added ones,
        or None if that is not known.
        """
        names = saved["names"]
        if saved["columns"] is None:
            return cls(names, columns=None)
        columns = {}
        for fields in map(dict, saved["columns"]):
            position = fields.pop("position")
            column = (Categories if fields["kind"] == CATEGORY else Numbers)(**fields)
            if not (position >= 0 and _is_sound(column)):
                raise ValueError(f"column {position} of its schema is unsound")
            columns[position] = column
        derived = tuple(
            Derived(
                operation=formula[0],
                sources=tuple(formula[1:]),
                zone=Zone(*(tuple(array.tolist()) for array in zone)),
            )
            for formula, zone in zip(
                saved.get("derived", ()), saved.get("zones", ()), strict=True
            )
        )
        schema = cls(names, columns, derived)
        n_given = None if n_columns is None else n_columns - len(schema.sources)
        if n_given is not None and (
            max(columns, default=0) >= n_given or (names and len(names) != n_given)
        ):
            raise ValueError("its columns are miscounted")
        if not all(column.is_sound(n_given or 0) for column in derived):
            raise ValueError("a derived column is unsound")
        if tuple(schema.timed) != derived[: len(schema.timed)]:
            raise ValueError("its derived columns are out of order")
        return schema


def _is_sound(column: Numbers | Categories) -> bool:
    """Tell whether a column that was loaded from a file is valid."""
    if isinstance(column, Categories):
        values = column.values
        encodings = column.encodings
        is_plain = all(isinstance(value, str | int | float) for value in values)
        are_sound = encodings is None or (
            encodings.shape[1:] == (len(values),) and bool(np.isfinite(encodings).all())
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
    """Return column names as Python ints and strings, which a file can hold."""
    if names is None:
        return None
    return [int(n) if isinstance(n, int | np.integer) else str(n) for n in names]
