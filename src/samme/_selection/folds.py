"""Choose the rows to hold out."""

from math import ceil
from numbers import Integral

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


def validation_rows(labels: NDArray, held_out: float, seed: int) -> NDArray:
    is_count = isinstance(held_out, Integral)
    size = int(held_out) if is_count else ceil(held_out * len(labels))
    rows = stratified_part(labels, size, np.random.default_rng(seed))
    if not len(rows) or (is_count and size >= len(labels)):
        raise ValueError(
            f"validation_fraction={held_out} cannot be taken from {len(labels)} rows "
            "while each class keeps one to train on. Lower it, pass X_val and y_val, "
            "or set early_stopping=False."
        )
    return rows
