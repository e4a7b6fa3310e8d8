"""Choose rows."""

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices


def stratified_part(labels: NDArray, size: int, rng: np.random.Generator) -> NDArray:
    """Up to `size` rows, with classes in proportion, that leave each class a row."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    class_sizes = np.bincount(labels)
    sizes = class_sizes[labels[order]]
    ranks = indices(len(labels)) - (class_sizes.cumsum() - class_sizes)[labels[order]]
    may_leave = ranks < sizes - 1
    turns = ((ranks + 0.5) / sizes)[may_leave]
    return np.sort(order[may_leave][np.argsort(turns, kind="stable")[:size]])


def at_most(size: int, n_rows: int, rng: np.random.Generator) -> NDArray[np.intp]:
    if n_rows <= size:
        return indices(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))
