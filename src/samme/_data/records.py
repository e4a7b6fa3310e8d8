"""Read a list of dicts, as a JSON request gives them, as a table."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from samme._types import Table


def are_dicts(X: Table) -> bool:
    """Tell whether X is a list or tuple whose first row is a mapping."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def are_records(X: Table) -> bool:
    """Tell whether X lists rows that name their values, such as dicts or Series."""
    if are_dicts(X):
        return True
    if not (isinstance(X, list | tuple) and X and hasattr(X[0], "keys")):
        return False
    return str in map(type, X[0].keys())


def as_structured(rows: Sequence, names: Sequence[object]) -> NDArray:
    """Return dict-like rows as a structured array of objects, with a field per name.

    Raise ValueError unless every row has exactly these names as its keys.
    """
    keys = list(map(str, names))
    expected = set(keys)
    table = []
    for number, given in enumerate(rows):
        if not hasattr(given, "items"):
            raise ValueError(f"Row {number} of X is no dict, as the first row is.")
        row = {str(key): value for key, value in given.items()}
        if row.keys() != expected:
            raise _other_keys(number, list(row), keys)
        table.append(tuple(map(row.__getitem__, keys)))
    return np.array(table, [(key, object) for key in keys])


def _other_keys(number: int, given: list[str], expected: list[str]) -> ValueError:
    """Return the error for row `number` of X, whose keys are not those expected."""
    problems = {
        "lacks the keys": [key for key in expected if key not in given],
        "has the unknown keys": [key for key in given if key not in expected],
    }
    found = (f"{words} {keys!s:.300}" for words, keys in problems.items() if keys)
    return ValueError(
        f"Row {number} of X {', and '.join(found)}. Give every row a key for each "
        "column, with None for a missing value."
    )
