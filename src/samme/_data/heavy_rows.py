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

LEAST_RELATIVE_WEIGHT = 1e-100  # so that the square of a weight does not underflow
# As evidence, none of a class's n rows outweighs sqrt(n) / FURTHER_CUT average ones. In
# a small class, it may still outweigh LEAST_LIMIT of them.
FURTHER_CUT = 5
LEAST_LIMIT = 2


class Weighed(NamedTuple):
    """A summary of a table's weights, where each entry is one or more rows of a class.

    At most sqrt(n) of n rows can be capped, so only that many of a class's heaviest
    rows need an entry to themselves.
    """

    labels: Labels
    totals: Floats  # of the weights of each entry's rows
    n_rows: NDArray  # of each entry


def relative(weights: Floats) -> Floats:
    """Return the weights divided by the largest, and kept slightly above 0."""
    return np.maximum(weights / weights.max(), LEAST_RELATIVE_WEIGHT)


def capped(labels: Labels, weights: Floats) -> Floats:
    """Return the weights, with those of outlying heavy rows cut down to a cap.

    A row is cut if it holds over 1 / sqrt(n) of the total weight of the n rows, both in
    the table and in its class.
    """
    if weights.max() <= weights.sum() / sqrt(len(weights)):
        return weights
    caps = caps_by_class(Weighed(labels, weights, n_rows=np.ones(len(labels))))
    return np.minimum(weights, caps[labels])


def caps_by_class(entries: Weighed) -> Floats:
    """Return for each class the largest weight that one of its rows may keep."""
    labels, totals, n_rows = entries
    in_table = _cap(totals, n_rows)
    caps = np.full(labels.max() + 1, in_table)
    for label in np.unique(labels[totals / n_rows > in_table]):
        is_of_class = labels == label
        caps[label] = max(_cap(totals[is_of_class], n_rows[is_of_class]), in_table)
    return caps


def within_classes(labels: Labels, weights: Floats) -> Floats:
    """Return the weights rescaled to a mean of 1 within each class.

    This removes class weights, which say what matters but make no row more or less
    trustworthy as evidence.
    """
    return weights / np.bincount(labels, weights)[labels] * np.bincount(labels)[labels]


def as_evidence(labels: Labels, weights: Floats) -> Floats:
    """Return weights for scoring held-out rows: rescaled within classes, and capped.

    The cap is lower than for training, as a choice between models rests on small
    differences, which a few heavy rows would drown. It is set by the mean before the
    cut, so rows of next to no weight keep next to none.
    """
    weights = within_classes(labels, capped(labels, weights))
    limits = np.maximum(np.sqrt(np.bincount(labels)) / FURTHER_CUT, LEAST_LIMIT)
    return np.minimum(weights, limits[labels])


def effective_size(labels: Labels, weights: Floats) -> float:
    """Return Kish's effective sample size, with the weights rescaled within classes."""
    weights = within_classes(labels, weights)
    return float(len(weights) ** 2 / np.sum(weights**2))


def _cap(totals: Floats, n_rows: NDArray) -> float:
    """Return the weight that is 1 / sqrt(n) of the total of n weights capped at it.

    Entry i stands for `n_rows[i]` rows whose weights sum to `totals[i]`.
    """
    order = np.argsort(totals / n_rows)
    root = sqrt(n_rows.sum())
    # Try each entry as the last that is not cut. The right one gives the lowest cap.
    n_cut = n_rows.sum() - n_rows[order].cumsum()
    is_possible = n_cut < root
    return float(
        np.min(totals[order].cumsum()[is_possible] / (root - n_cut[is_possible]))
    )
