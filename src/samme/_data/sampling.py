"""Draw samples of rows, for work that need not see them all."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices
from samme._types import Floats, Indices, Labels

# However rare a class is, a sample has room for this much of an even share of it.
RARE_CLASS_ROOM = 0.25


class Sample(NamedTuple):
    """Some rows, with weights that make up for unequal chances of being drawn."""

    rows: Indices
    weights: Floats


def at_most(size: int, n_rows: int, rng: np.random.Generator) -> Indices:
    """Draw this many of the rows, or all if they are fewer, and keep their order."""
    if n_rows <= size:
        return indices(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))


def chances_by_class(size: int, class_sizes: NDArray) -> Floats:
    """Return the chance of each class's rows to be in a sample of about this size.

    A rare class gets a higher one, since its few rows are most of the evidence.
    """
    usual = size / class_sizes.sum()
    room = RARE_CLASS_ROOM * size / np.count_nonzero(class_sizes)
    return np.clip(room / class_sizes.clip(1), usual, 1)


def keeping_rare_classes(
    size: int, labels: Labels, weights: Floats, rng: np.random.Generator
) -> Sample:
    """Draw about this many rows, with the chances of `chances_by_class`."""
    rows = at_most(size, len(labels), rng)
    if len(rows) == len(labels):
        return Sample(rows, weights)
    usual, chances = size / len(labels), chances_by_class(size, np.bincount(labels))
    is_rare = chances > usual
    rare_rows = np.flatnonzero(is_rare[labels])
    is_drawn = rng.random(len(rare_rows)) < chances[labels[rare_rows]]
    rows = np.sort(np.append(rows[~is_rare[labels[rows]]], rare_rows[is_drawn]))
    return Sample(rows, weights[rows] * (usual / chances)[labels[rows]])
