"""A member's weighted error and the new weights, as `loop.py` needs them.

Rows that have one label and get one output from the member form a group. The formulas
work on groups, since a tree has far fewer of those than rows.
"""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import loss_exponents, moves_weights
from samme._algorithm.rules import EPSILON
from samme._algorithm.table import ClassTable
from samme._types import Floats, Indices, Labels


class Grouping(NamedTuple):
    """The training rows, in groups with one label and one output of a member."""

    outputs: Indices  # of each group, as a row of the member's table of shares
    labels: Labels
    weights: Floats
    of_rows: NDArray[np.int32] | slice = slice(None)  # or else each is its own group

    def wrong_and_all(self, shares: ClassTable) -> tuple[float, float]:
        """Return the weight that a member's outputs get wrong, and the total weight."""
        is_wrong = shares.top_labels()[self.outputs] != self.labels
        return float((self.weights * is_wrong).sum()), float(self.weights.sum())


class Extent(NamedTuple):
    """The range and the total of an update, which holders of other rows must know."""

    lowest: float  # of the exponents
    highest: float
    total: float  # of the new weights, divided by exp(highest)


class Update:
    """Multiplies each row's weight by the loss of the member's votes on it."""

    def __init__(self, grouping: Grouping, votes: ClassTable, n_classes: int) -> None:
        outputs, labels, weights, self.groups = grouping
        true_scores = votes.centred_at(outputs, labels, n_classes)
        exponents = loss_exponents(true_scores, n_classes)
        lowest, highest = float(exponents.min()), float(exponents.max())
        self.factors = np.exp(exponents - highest)  # which cannot overflow
        self.extent = Extent(lowest, highest, float((weights * self.factors).sum()))

    def applied(self, weights: Floats, normaliser: float) -> Floats:
        """Return the rows' new weights, scaled by their holder's normaliser.

        None is below a floor, from which any row can come back.
        """
        return np.maximum(weights * (normaliser * self.factors)[self.groups], EPSILON)


def normalisers(extents: Sequence[Extent], alpha: float) -> list[float] | None:
    """Return for each holder of rows the factor that brings all weights to a sum of 1.

    Return None if a member of weight `alpha` would change all rows alike.
    """
    highest = max(extent.highest for extent in extents)
    if not moves_weights(min(extent.lowest for extent in extents), highest, alpha):
        return None
    sizes = [exp(extent.highest - highest) for extent in extents]
    total = sum(size * e.total for size, e in zip(sizes, extents, strict=True))
    return [size / total for size in sizes]
