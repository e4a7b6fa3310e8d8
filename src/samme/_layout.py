"""Choose between the dense and the sparse layout of a table, and convert it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._types import Matrix

# The share of values other than 0 at which the two layouts take about as much memory.
MOST_STORED = 0.03
N_SAMPLED_VALUES = 20_000  # of a dense array, which are enough to estimate that share


def is_mostly_zero(X: Matrix) -> bool:
    """Tell whether X has so few nonzero values that a sparse layout is smaller.

    A dense array is judged by a sample of its rows.
    """
    if not isinstance(X, np.ndarray):
        return X.nnz < MOST_STORED * X.shape[0] * X.shape[1]
    step = (1 + X.size // N_SAMPLED_VALUES) | 1  # odd, in case rows alternate in kind
    sample = X[::step]
    return bool(np.count_nonzero(sample) < MOST_STORED * sample.size)


def as_dense(X: Matrix) -> NDArray:
    """Return X as a dense array, without a copy if it already is one."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def without_empty_columns(
    X: sparse.csr_array,
) -> tuple[sparse.csr_array, NDArray[np.int32]]:
    """Return X without its all-zero columns, and the kept columns' positions in X.

    Column 0 is always kept, so that the result has at least one column.
    """
    X = X.copy()
    X.eliminate_zeros()
    filled = np.union1d([0], X.indices).astype(np.int32)
    indices = filled.searchsorted(X.indices).astype(X.indices.dtype)
    shape = X.shape[0], len(filled)
    return sparse.csr_array((X.data, indices, X.indptr), shape), filled
