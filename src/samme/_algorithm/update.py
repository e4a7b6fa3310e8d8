"""A member's weighted error and the new weights, for both rules and every learner.

Rows that have one label and get one output from the member form a group. The formulas
work on groups, since a tree has far fewer of those than rows.
"""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import loss_exponent
from samme._algorithm.rules import EPSILON, ROUNDING
from samme._algorithm.table import ClassTable
from samme._algorithm.weights import scale
from samme._threads import Threads
from samme._types import Floats, Indices, Labels


class Block(NamedTuple):
    """Some rows, which one thread can reweight."""

    rows: NDArray[np.int32] | None  # None for all
    groups: NDArray[np.int32]  # of each row, counted from `first`
    first: int = 0


class Grouping(NamedTuple):
    outputs: Indices  # of each group, as a row of the member's table of shares
    labels: Labels
    weights: Floats
    blocks: Sequence[Block] = ()

    @classmethod
    def by_row(cls, outputs: Indices, labels: Labels, weights: Floats) -> Self:
        """With each row as a group of its own."""
        block = Block(None, np.arange(len(labels), dtype=np.int32))
        return cls(outputs, labels, weights, [block])

    def wrong_and_all(self, shares: ClassTable) -> tuple[float, float]:
        """The weight of the rows that the member gets wrong, and of all."""
        is_wrong = shares.top_labels()[self.outputs] != self.labels
        return float((self.weights * is_wrong).sum()), float(self.weights.sum())


class Extent(NamedTuple):
    """What those who hold other rows must know of an update."""

    lowest: float  # of the exponents
    highest: float
    total: float  # of the new weights, divided by exp(highest)


class Update:
    """Multiplies each row's weight by the loss of the member's votes on it."""

    def __init__(self, grouping: Grouping, votes: ClassTable, n_classes: int) -> None:
        outputs, labels, weights, self.blocks = grouping
        own_scores = votes.centred_at(outputs, labels, n_classes)
        exponents = loss_exponent(own_scores, n_classes)
        lowest, highest = float(exponents.min()), float(exponents.max())
        self.factors = np.exp(exponents - highest)  # which cannot overflow
        self.extent = Extent(lowest, highest, float((weights * self.factors).sum()))

    def applied(
        self, weights: Floats, normaliser: float, threads: Threads | None = None
    ) -> Floats:
        """No new weight is below a floor, from which any row can come back."""
        factors, result = normaliser * self.factors, np.empty(len(weights))

        def write(block: Block) -> None:
            rows, groups, first = block
            scale(weights, rows, groups, factors[first:], EPSILON, result)

        (threads or Threads(1)).map(write, self.blocks)
        return result


def normalisers(extents: Sequence[Extent], alpha: float) -> list[float] | None:
    """For each holder of rows, what brings all the new weights to a sum of 1.

    None means that all rows would change alike.
    """
    highest = max(extent.highest for extent in extents)
    if highest - min(extent.lowest for extent in extents) <= ROUNDING * alpha:
        return None
    sizes = [exp(extent.highest - highest) for extent in extents]
    total = sum(size * e.total for size, e in zip(sizes, extents, strict=True))
    return [size / total for size in sizes]
