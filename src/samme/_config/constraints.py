"""Read `monotonic_cst` and `interaction_cst` against the columns of a table."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from samme._config.config import Config
from samme._config.kinds import is_listing
from samme._data.dataset import Dataset
from samme._data.schema import Schema
from samme._trees.growing.constraints import Constraints, Sets
from samme._types import ColumnName, Directions
from samme._warnings import warn

MOST_ON_PATH = {"no_interactions": 1, "pairwise": 2}


def with_constraints(config: Config, data: Dataset) -> Config:
    """Return the config, with the constraints that the engine is to keep."""
    monotonic, interactions = config.directions, config.interaction_cst
    if monotonic is None and interactions is None:
        return config
    columns = Columns(data.schema, data.train.X.shape[1])
    directions = _directions(monotonic, columns, len(data.classes))
    if directions is not None:
        _require_order(directions, columns, config.base.uses_preprocessing)
    if interactions is None or isinstance(interactions, str):
        constraints = Constraints(directions, MOST_ON_PATH.get(interactions or "", 0))
    else:
        constraints = Constraints(directions, sets=_sets(interactions, columns))
    return replace(config, constraints=constraints)


def with_monotone_levels(data: Dataset, constraints: Constraints) -> Dataset:
    """Return the data, with the ordered categories marked that have a direction."""
    schema, directions = data.schema, constraints.directions
    marked = {
        j: replace(column, is_monotone=True)
        for j, column in schema.categories.items()
        if column.is_ordered and directions is not None and directions[j]
    }
    if not marked:
        return data
    return data._replace(
        schema=replace(schema, columns=(schema.columns or {}) | marked)
    )


class Columns:
    """The columns of X, which a constraint may give by name or by position."""

    def __init__(self, schema: Schema, n_columns: int) -> None:
        self.schema, self.count = schema, n_columns
        self.by_name: dict = {name: j for j, name in enumerate(schema.names or ())}

    def position(self, column: ColumnName, parameter: str) -> int:
        """Return the position of a column that the user gave in this parameter."""
        number = int(column) if isinstance(column, Integral) else -1
        is_position = 0 <= number < self.count and not isinstance(column, bool)
        named = self.by_name.get(column, self.by_name.get(str(column)))
        if is_position and named not in (None, number):
            raise ValueError(
                f"In {parameter}, {column} could be the name of one of X's columns or "
                "the position of another. Give the columns names that are strings."
            )
        if named is None and not is_position:
            names = f"one of the names {self.schema.names!s:.300}"
            if not self.by_name:
                names = (
                    "pass X as a frame, since it has no names (in a Pipeline, call "
                    'set_output(transform="pandas"))'
                )
            raise ValueError(
                f"{parameter} names {column!r}, which is not a column of X. Give a "
                f"position from 0 to {self.count - 1}, or {names}."
            )
        return number if named is None else named


def _directions(
    given: Directions, columns: Columns, n_classes: int
) -> NDArray[np.int8] | None:
    """Return `monotonic_cst` as 1, -1 or 0 for each column, or None if all are 0."""
    if given is None:
        return None
    by_column = getattr(given, "items", None)  # of a dict or a pandas Series
    if not by_column and len(given) != columns.count:
        raise ValueError(
            f"monotonic_cst has {len(given)} entries, but X has {columns.count} "
            "columns. Give one for each column, with 0 for no constraint."
        )
    directions = np.zeros(columns.count, np.int8)
    for column, value in by_column() if by_column else enumerate(given):
        if not (isinstance(value, Real) and value in (-1, 0, 1)):
            raise ValueError(
                f"monotonic_cst has {value!r} for column {column!r}. Use 1 if the "
                "second class may only get likelier as the column rises, -1 for the "
                "reverse, and 0 for no constraint."
            )
        position = columns.position(column, "monotonic_cst") if by_column else column
        if directions[position] not in (0, value):
            raise ValueError(
                f"monotonic_cst gives column {column!r} two directions, by its name "
                "and by its position. Keep one."
            )
        directions[position] = float(value)
    if directions.any() and n_classes > 2:
        raise ValueError(
            f"monotonic_cst needs two classes, and y has {n_classes}. Merge them into "
            "two, fit a model for each with OneVsRestClassifier, or leave it out."
        )
    return directions if directions.any() and n_classes == 2 else None


def _require_order(directions: NDArray, columns: Columns, is_strict: bool) -> None:
    """Refuse a direction for unordered categories, or unless `is_strict`, warn of it.

    It is strict for the default tree. The user's own gets categories in sorted order,
    which may be the order that they intend.
    """
    schema = columns.schema
    for j, column in schema.categories.items():
        if directions[j] and not column.is_ordered:
            problem = (
                f"monotonic_cst gives a direction to column "
                f"{schema.names[j] if schema.names else j!r}, whose categories have no "
                "order. Make it an ordered category, or leave it out of monotonic_cst."
            )
            if is_strict:
                raise ValueError(problem)
            warn(problem)


def _lists_columns(value: Iterable) -> bool:
    """Tell whether the value is a collection of names or positions of columns."""
    is_listed = is_listing(value) and isinstance(value, Collection)
    return is_listed and all(isinstance(column, Hashable) for column in value)


def _sets(given: Collection[Iterable[ColumnName]], columns: Columns) -> Sets:
    """Return `interaction_cst` by position. Columns that it omits form one more set."""
    if wrong := [entry for entry in given if not _lists_columns(entry)]:
        raise ValueError(
            f"interaction_cst must be a list of lists of columns, but holds "
            f"{wrong[0]!r}. Write [[a, b], [c]] to let a and b interact, but not c."
        )
    sets = [{columns.position(c, "interaction_cst") for c in entry} for entry in given]
    return Sets.of([*sets, set(range(columns.count)).difference(*sets)])
