"""Native members whose splits come from a sample of the rows, drawn by weight."""

from samme._algorithm.loop import Member
from samme._algorithm.update import Block, Grouping
from samme._learners.base import Fit
from samme._learners.native import NativeLearner
from samme._trees.growing.tally import Tally
from samme._trees.tree import Tree
from samme._types import Floats


class SampledLearner(NativeLearner):
    """Leaves, errors and the new weights all follow from one tally of every row."""

    def fit_member(self, weights: Floats, seeds: list[int]) -> Fit:
        is_whole = weights is self.weights and not self.conflicts
        rate = (self.task.sample_size or 0) / (1 if is_whole else weights.sum())
        tree, _ = self.binned.grower.grow(weights, self.settings, seeds[0], rate)
        tally = Tally(self.binned, tree, weights)
        tree = self.settings.constraints.enforced(tally.refilled())
        return self._fit(tree, seeds[0], weights, tally)

    def recall(self, member: Member) -> Fit:
        weights = self.shown(self.weights, [member.seed])
        tally = Tally(self.binned, member.fitted, weights)
        return self._fit(member.fitted, member.seed, weights, tally)

    def _fit(self, tree: Tree, seed: int, weights: Floats, tally: Tally) -> Fit:
        if weights is not self.weights:  # it was shown a subsample
            tally = Tally(self.binned, tree, self.weights)
        grouping = Grouping(*tally.groups[:3], [Block(*own) for own in tally.blocks])
        return Fit(tree, seed, tree.shares, grouping, tally.leaves_of)
