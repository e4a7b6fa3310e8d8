"""Choose between the dense and the sparse layout of a table, and convert it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._types import Matrix

# The share of values other than 0 at which the two layouts take about as much memory.
MOST_STORED = 0.03


def is_mostly_zero(X: Matrix) -> bool:
    """Of an array, some rows are enough to tell."""
    if not isinstance(X, np.ndarray):
        return X.nnz < MOST_STORED * X.shape[0] * X.shape[1]
    sample = X[:: 1 + X.size // 20_000 | 1]
    return bool(np.count_nonzero(sample) < MOST_STORED * sample.size)


def as_dense(X: Matrix) -> NDArray:
    return X if isinstance(X, np.ndarray) else X.toarray()


def without_empty_columns(
    X: sparse.csr_array,
) -> tuple[sparse.csr_array, NDArray[np.int32]]:
    """Return the columns that are not all 0, and their positions in X.

    Column 0 is always among them, so that there is one.
    """
    X = X.copy()
    X.eliminate_zeros()
    filled = np.union1d([0], X.indices).astype(np.int32)
    indices = filled.searchsorted(X.indices).astype(X.indices.dtype)
    shape = X.shape[0], len(filled)
    return sparse.csr_array((X.data, indices, X.indptr), shape), filled
