"""Whether a table is read faster as a dense one or as a sparse one."""

import numpy as np
from numpy.typing import NDArray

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
