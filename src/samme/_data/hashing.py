"""Keys that are equal for equal rows, on any machine and in any layout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads


def scramble(values: NDArray) -> NDArray[np.uint64]:
    """The output step of the SplitMix64 generator. 0 stays 0."""
    z = values.astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    return z ^ (z >> np.uint64(31))


def hash_rows(X: Any, threads: Threads | None = None) -> NDArray[np.uint64]:
    """Of the values as float32. Zeros add nothing, as in a sparse matrix."""
    if sparse.issparse(X):
        X = X.tocsr()
        sums = np.append(np.uint64(0), (_bits(X.data) * _factors(X.indices)).cumsum())
        return scramble(np.diff(sums[X.indptr]))
    factors, step = _factors(np.arange(X.shape[1])), 1 + 2**16 // (X.shape[1] or 1)
    parts = (threads or Threads(1)).map(
        lambda start: _bits(X[start : start + step]) @ factors, range(0, len(X), step)
    )
    return scramble(np.concatenate(parts))


def _factors(columns: NDArray) -> NDArray[np.uint64]:
    return scramble(columns + 1) | np.uint64(1)


def _bits(values: NDArray) -> NDArray[np.uint64]:
    if values.dtype == np.uint8:
        return values.astype(np.uint64)
    with np.errstate(over="ignore", invalid="ignore"):
        values = values.astype(np.float32) + np.float32(0)  # turns -0.0 into 0.0
    values[np.isnan(values)] = np.nan  # which has many forms
    bits = values.view(np.uint32)
    return (bits ^ (bits >> 16)).astype(np.uint64)  # round numbers end in zeros
