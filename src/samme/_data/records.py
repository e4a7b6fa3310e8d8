"""Read a list of dicts, as a JSON request gives them, as a table."""

import datetime as dt
import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from samme._data.values import DATETIME, DURATION, ZONED
from samme._types import Table

ISO_DURATION = re.compile(
    r"-?P(?=.*\d)(?:(?P<weeks>\d+)W)?(?:(?P<days>-?\d+)D)?"  # pandas signs the days
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>[\d.]+)S)?)?"
)


def are_dicts(X: Table) -> bool:
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def are_records(X: Table) -> bool:
    """Dicts, or other rows that name their values, such as pandas' Series."""
    has_keys = isinstance(X, list | tuple) and X and hasattr(X[0], "keys")
    return are_dicts(X) or bool(has_keys and str in map(type, X[0].keys()))


def as_structured(
    rows: Sequence, names: Sequence[object], times: Mapping[int, str] | None = None
) -> NDArray:
    """With a field for each name. `times` has the kind of the columns of times."""
    keys, table = list(map(str, names)), []
    expected = set(keys)
    for number, given in enumerate(rows):
        if not hasattr(given, "items"):
            raise ValueError(f"Row {number} of X is no dict, as the first row is.")
        row = {str(key): value for key, value in given.items()}
        if row.keys() != expected:
            raise _other_keys(number, list(row), keys)
        for j, kind in (times or {}).items():
            if isinstance(text := row[keys[j]], str):
                row[keys[j]] = _parsed(text, kind, keys[j])
        table.append(tuple(map(row.__getitem__, keys)))
    return np.array(table, [(key, object) for key in keys])


def _parsed(text: str, kind: str, name: str) -> object:
    try:
        if kind != DURATION:
            return dt.datetime.fromisoformat(text)
        if parts := ISO_DURATION.fullmatch(text):
            amounts = {name: float(n) for name, n in parts.groupdict("0").items()}
            return dt.timedelta(**amounts) * (-1 if text[0] == "-" else 1)
        return dt.time.fromisoformat(text)
    except (OverflowError, ValueError):
        example = {
            DATETIME: "2024-03-01T12:30",
            ZONED: "2024-03-01T12:30+01:00",
            DURATION: "P1DT2H30M",
        }[kind]
        raise ValueError(
            f"Column {name!r} held {kind}s in training, but now holds {text!r:.60}. "
            f"Give ISO text such as {example!r}, or None for a missing value."
        ) from None


def _other_keys(number: int, given: list[str], expected: list[str]) -> ValueError:
    problems = {
        "lacks the keys": [key for key in expected if key not in given],
        "has the unknown keys": [key for key in given if key not in expected],
    }
    found = (f"{words} {keys!s:.300}" for words, keys in problems.items() if keys)
    return ValueError(
        f"Row {number} of X {', and '.join(found)}. Give every row a key for each "
        "column, with None for a missing value."
    )
