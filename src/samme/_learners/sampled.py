"""Native members whose splits come from a sample of the rows, drawn by weight."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Member
from samme._algorithm.rules import EPSILON
from samme._algorithm.table import ClassTable
from samme._algorithm.weights import scale_rows
from samme._learners.native import NativeLearner
from samme._trees.growing.tally import Tally
from samme._trees.tree import Tree


class SampledFit(NamedTuple):
    """Like `Fit`, with the rows in blocks that threads can share out."""

    fitted: Tree
    seed: int
    weights: NDArray
    shares: ClassTable
    tally: Tally
    group_rows: NDArray[np.intp]
    group_labels: NDArray[np.int32]

    def share_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.tally.leaves_of(rows)


class SampledLearner(NativeLearner):
    """Leaves, errors and the new weights all follow from one tally of every row."""

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Any:
        is_whole = weights is self.weights and not self.conflicts
        rate = (self.task.sample_size or 0) / (1 if is_whole else weights.sum())
        tree, _ = self.binned.grower.grow(weights, self.settings, seeds[0], rate)
        tally = Tally(self.binned, tree, weights)
        return self._fit(tally.refilled(), seeds[0], weights, tally)

    def recall(self, member: Member) -> Any:
        weights = self.shown(self.weights, [member.seed])
        tally = Tally(self.binned, member.fitted, weights)
        return self._fit(member.fitted, member.seed, weights, tally)

    def _fit(self, tree: Tree, seed: int, weights: NDArray, tally: Tally) -> SampledFit:
        if weights is not self.weights:  # it was shown a subsample
            tally = Tally(self.binned, tree, self.weights)
        groups = tally.groups
        return SampledFit(
            tree, seed, weights, tree.shares, tally, groups.leaves, groups.labels
        )

    def share_of(self, fit: Any, is_chosen: NDArray) -> float:
        totals = fit.tally.groups.weights
        return float((totals * is_chosen).sum() / totals.sum())

    def reweighted(self, fit: Any, factors: NDArray) -> NDArray:
        factors = factors / (fit.tally.groups.weights * factors).sum()
        result = np.empty(len(self.weights))

        def update(block: tuple[NDArray, NDArray, int]) -> None:
            rows, groups, first = block
            scale_rows(self.weights, rows, groups, factors[first:], EPSILON, result)

        self.binned.threads.map(update, fit.tally.blocks)
        return result
