"""Tell whether two fits had the same data, without keeping it."""

import re
import zlib
from typing import Any

import numpy as np
from scipy import sparse

from samme._data.arrays import row_count, take_rows
from samme._selection.problem import Problem


def fingerprint(problem: Problem) -> int:
    data, hint, parameters = problem.read, problem.hint, problem.config.fit_parameters
    tables: list = [data.classes.tolist()]
    for part in filter(None, (data.train, data.validation)):
        tables += [part.positions, part.X, part.labels, part.weights]
    if problem.config.base.uses_preprocessing:  # whose learner has these rows
        tables += [problem.distinct.positions, problem.distinct.weights]
    if hint.groups is not None:
        tables.append((hint.groups >> np.uint64(40)).astype(float))
    tables += [rows for split in hint.splits or () for rows in split]
    for name, value in sorted(parameters.values.items()):
        tables += [[name], value if row_count(value) else [describe(value)]]
    return _checksum(*tables)


def describe(value: Any) -> str:
    if hasattr(value, "get_params"):  # its parameters are listed on their own
        return type(value).__name__
    if isinstance(value, np.generic):
        value = value.item()
    return re.sub(r" at 0x\w+", "", repr(value))


def _checksum(*tables: Any) -> int:
    """A checksum of the values, whatever their layout or numeric type."""
    checksum = 0
    for table in tables:
        if sparse.issparse(table):
            table = table.tocsr()
            parts = _checksum(table.data, table.indices, table.indptr)
            checksum = zlib.crc32(repr(parts).encode(), checksum)
            continue
        n_rows = row_count(table) or 0
        step = 1 + 2**18 // int(np.prod(getattr(table, "shape", ())[1:]) or 1)
        for start in range(0, n_rows, step):
            rows = take_rows(table, np.arange(start, min(start + step, n_rows)))
            checksum = zlib.crc32(_as_bytes(rows), checksum)
    return checksum


def _as_bytes(rows: Any) -> bytes:
    if not isinstance(rows, list):
        rows = np.asarray(rows)
        if rows.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                return rows.astype("<f4", copy=False).tobytes()
        rows = rows.tolist()
    return ascii(rows).encode()
