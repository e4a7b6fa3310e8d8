"""Tell whether two fits had the same data, without keeping it."""

import re
import zlib

import numpy as np
from scipy import sparse

from samme._data.arrays import row_count, take_rows
from samme._selection.prepared import Problem
from samme._types import Table

VALUES_AT_ONCE = 2**18  # so that no large table is copied whole


def fingerprint(problem: Problem) -> int:
    """Return a number that changes with any of the data that `fit` was given."""
    data, hint = problem.rows.ordinal_encoded, problem.rows.hint
    parameters = problem.config.fit_parameters
    tables: list = [data.classes.tolist()]
    for part in filter(None, (data.train, data.validation)):
        tables += [part.positions, part.X, part.labels, part.weights]
    if problem.config.base.uses_preprocessing:  # whose learner has these rows
        tables += [problem.rows.distinct.positions, problem.rows.distinct.weights]
    if hint.groups is not None:
        tables.append((hint.groups >> np.uint64(40)).astype(float))
    tables += [rows for split in hint.splits or () for rows in split]
    for name, value in sorted(parameters.values.items()):
        tables += [[name], value if row_count(value) else [describe(value)]]
    return _crc_of(*tables)


def describe(value: object) -> str:
    """Return a parameter's value as text that is the same in every process."""
    if hasattr(value, "get_params"):  # its parameters are listed on their own
        return type(value).__name__
    if isinstance(value, np.generic):
        value = value.item()
    return re.sub(r" at 0x\w+", "", repr(value))


def _crc_of(*tables: Table) -> int:
    """Return the CRC-32 of the tables' values, whatever their layout or dtype."""
    crc = 0
    for table in tables:
        if sparse.issparse(table):
            table = table.tocsr()
            parts = _crc_of(table.data, table.indices, table.indptr)
            crc = zlib.crc32(repr(parts).encode(), crc)
            continue
        n_rows = row_count(table) or 0
        step = 1 + VALUES_AT_ONCE // int(np.prod(getattr(table, "shape", ())[1:]) or 1)
        for start in range(0, n_rows, step):
            rows = take_rows(table, np.arange(start, min(start + step, n_rows)))
            crc = zlib.crc32(_as_bytes(rows), crc)
    return crc


def _as_bytes(rows: Table) -> bytes:
    """Return a few rows as bytes: numbers as float32, and all else as text."""
    if not isinstance(rows, list):
        rows = np.asarray(rows)
        if rows.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                return rows.astype("<f4", copy=False).tobytes()
        rows = rows.tolist()
    return ascii(rows).encode()
