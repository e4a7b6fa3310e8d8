"""Keep a few heavy rows from outweighing all the others.

A row is one observation, whatever its weight. So where weights are used to learn or to
judge, none of n rows may hold over 1 / sqrt(n) of their total. That is the truncation
of Ionides, "Truncated importance sampling" (2008), with the total taken after the cut.
A row is cut only if it is that heavy both in the table and in its class, so weights by
class stay as they are.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._types import Floats, Labels

LIGHTEST = 1e-100  # of the heaviest weight, so that a square does not underflow
# As evidence, none of a class's n rows outweighs sqrt(n) / FURTHER_CUT average ones. In
# a small class, it may still outweigh LEAST_LIMIT of them.
FURTHER_CUT, LEAST_LIMIT = 5, 2


class Weighed(NamedTuple):
    """Stands for the weights of a table, in entries that are rows or sets of rows.

    The root of the number of rows is the most that can be cut, so only that many of a
    class's heaviest rows need an entry of their own.
    """

    labels: Labels
    totals: Floats  # of the weights of each entry's rows
    n_rows: NDArray  # of each entry


def relative(weights: Floats) -> Floats:
    """Return positive weights as shares of the heaviest."""
    return np.maximum(weights / weights.max(), LIGHTEST)


def capped(labels: Labels, weights: Floats) -> Floats:
    """Return the weights, with those of heavy rows cut down."""
    if weights.max() <= weights.sum() / sqrt(len(weights)):
        return weights
    caps = caps_by_class(Weighed(labels, weights, n_rows=np.ones(len(labels))))
    return np.minimum(weights, caps[labels])


def caps_by_class(entries: Weighed) -> Floats:
    """Return the most that a row of each class may weigh."""
    labels, totals, n_rows = entries
    in_table = _cap(totals, n_rows)
    caps = np.full(labels.max() + 1, in_table)
    for label in np.unique(labels[totals / n_rows > in_table]):
        is_of_class = labels == label
        caps[label] = max(_cap(totals[is_of_class], n_rows[is_of_class]), in_table)
    return caps


def within_classes(labels: Labels, weights: Floats) -> Floats:
    """Return the weights with a mean of 1 in each class, to count evidence by.

    Weights by class say what matters, and make no row more or less trustworthy.
    """
    return weights / np.bincount(labels, weights)[labels] * np.bincount(labels)[labels]


def as_evidence(labels: Labels, weights: Floats) -> Floats:
    """Return weights within classes to judge by, which are cut further than to learn.

    A choice rests on small differences, which a few heavy rows would drown. The limit
    is set by the mean before the cut, so rows of next to no weight keep next to none.
    """
    weights = within_classes(labels, capped(labels, weights))
    limits = np.maximum(np.sqrt(np.bincount(labels)) / FURTHER_CUT, LEAST_LIMIT)
    return np.minimum(weights, limits[labels])


def effective_size(labels: Labels, weights: Floats) -> float:
    """Return Kish's number of equally weighted rows that would be as much evidence."""
    weights = within_classes(labels, weights)
    return float(len(weights) ** 2 / np.sum(weights**2))


def _cap(totals: Floats, n_rows: NDArray) -> float:
    """Return the weight that is 1 / sqrt(n) of the total of n weights capped at it."""
    order, root = np.argsort(totals / n_rows), sqrt(n_rows.sum())
    # Try each entry as the last that is not cut. The right one gives the lowest cap.
    n_cut = n_rows.sum() - n_rows[order].cumsum()
    is_possible = n_cut < root
    return float(
        np.min(totals[order].cumsum()[is_possible] / (root - n_cut[is_possible]))
    )
