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
    """Return `size` random positions below `n_rows`, sorted, or all if fewer."""
    if n_rows <= size:
        return indices(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))


def chances_by_class(size: int, class_sizes: NDArray) -> Floats:
    """Return for each class the chance that a row is in a sample of about `size` rows.

    A rare class gets a higher one, since its few rows are most of the evidence.
    """
    usual = size / class_sizes.sum()
    room = RARE_CLASS_ROOM * size / np.count_nonzero(class_sizes)
    return np.clip(room / class_sizes.clip(1), usual, 1)


def keeping_rare_classes(
    size: int, labels: Labels, weights: Floats, rng: np.random.Generator
) -> Sample:
    """Return a random sample of about `size` rows that favours those of rare classes.

    Their weights are lowered to match, so each class keeps its expected share.
    """
    rows = at_most(size, len(labels), rng)
    if len(rows) == len(labels):
        return Sample(rows, weights)
    usual = size / len(labels)
    chances = chances_by_class(size, np.bincount(labels))
    is_rare = chances > usual
    rare_rows = np.flatnonzero(is_rare[labels])
    is_drawn = rng.random(len(rare_rows)) < chances[labels[rare_rows]]
    rows = np.sort(np.append(rows[~is_rare[labels[rows]]], rare_rows[is_drawn]))
    return Sample(rows, weights[rows] * (usual / chances)[labels[rows]])
