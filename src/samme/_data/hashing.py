"""Keys that are equal for equal rows, on any machine and in any layout."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads
from samme._types import Keys, Matrix, Table

# Dense rows are hashed in blocks of about this many values, to keep temporaries small.
VALUES_PER_BLOCK = 2**16


def scramble(values: NDArray) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each integer, by SplitMix64's output step. 0 stays 0."""
    z = values.astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    return z ^ (z >> np.uint64(31))


def hash_rows(X: Matrix, threads: Threads | None = None) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row of X, from its values as float32.

    Zeros add nothing, so a row has the same hash whether X is dense or sparse.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X)
        sums = np.append(np.uint64(0), (_bits(X.data) * _factors(X.indices)).cumsum())
        return scramble(np.diff(sums[X.indptr]))
    factors = _factors(np.arange(X.shape[1]))
    step = 1 + VALUES_PER_BLOCK // max(X.shape[1], 1)
    parts = (threads or Threads(1)).map(
        lambda start: _bits(X[start : start + step]) @ factors, range(0, len(X), step)
    )
    return scramble(np.concatenate(parts))


def has_repeats(keys: Keys) -> bool:
    """Tell whether any key occurs more than once."""
    return not np.diff(np.sort(keys)).all()  # np.unique is far slower


def _factors(columns: NDArray) -> NDArray[np.uint64]:
    """Return an odd pseudo-random multiplier for each of these column positions."""
    return scramble(columns + 1) | np.uint64(1)


def _bits(values: NDArray) -> NDArray[np.uint64]:
    """Return an integer for each value, equal for values that are equal as float32."""
    if values.dtype == np.uint8:
        return values.astype(np.uint64)
    with np.errstate(over="ignore", invalid="ignore"):
        values = values.astype(np.float32) + np.float32(0)  # turns -0.0 into 0.0
    values[np.isnan(values)] = np.nan  # which has many forms
    bits = values.view(np.uint32)
    return (bits ^ (bits >> 16)).astype(np.uint64)  # round numbers end in zeros


def as_matrix(X: Table) -> Matrix:
    """Return any X as a numeric matrix whose rows are equal where those of X are.

    It is for finding duplicates. If some values are not numbers, all are hashed.
    """
    if sparse.issparse(X):
        return X
    if isinstance(X, list | tuple):
        is_flat = (
            isinstance(X[0], list | tuple | np.ndarray) and len({*map(len, X)}) == 1
        )
        X = np.array(X if is_flat else np.fromiter(X, object), object)
    cells = np.asarray(X).reshape(len(X), -1)
    try:
        return cells if cells.dtype.kind == "f" else cells.astype(float)
    except (TypeError, ValueError):
        keys = hash_values(cells.flat) >> np.uint64(40)  # float32 holds 24 bits
        return keys.astype(float).reshape(cells.shape)


def hash_values(values: Iterable[object]) -> Keys:
    """Return a 64-bit hash of each object's repr, which is the same in any process."""
    digests = (blake2b(ascii(v).encode(), digest_size=8).digest() for v in values)
    return np.fromiter(map(int.from_bytes, digests), np.uint64)
