"""Members that the compiled engine grows."""

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.update import Block, Grouping
from samme._learners.base import RETRIES_IF_RANDOM, Fit, LocalLearner, Task
from samme._learners.conflicts import Conflicts
from samme._model.native import NativeEnsemble
from samme._trees.growing.constraints import Constraints
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import n_drawn_features, read_settings
from samme._trees.tree import Tree
from samme._types import Indices, Labels


class NativeLearner(LocalLearner):
    def __init__(
        self,
        ensemble: NativeEnsemble,
        task: Task,
        binned: BinnedTable,
        constraints: Constraints,
    ) -> None:
        base, n_features = ensemble.base, ensemble.n_features
        draws = n_drawn_features(base.max_features, n_features) < n_features
        draws |= base.splitter == "random" or bool(task.sample_size)
        super().__init__(ensemble, task, RETRIES_IF_RANDOM if draws else 0)
        self.binned, self.threads = binned, binned.light_threads
        self.settings = read_settings(
            base, self.n_seen, n_features, binned.is_exact, constraints
        )
        if task.bounds_conflicts:
            self.conflicts = Conflicts.among(binned, self.labels, self.weights)

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        tree, groups = self.binned.grower.grow(weights, self.settings, seeds[0])
        entries = tree.shares.entry_rows(), tree.shares.labels
        tree = self.settings.constraints.enforced(tree)
        return self._grouped(tree, seeds[0], groups, *entries)

    def evaluate(self, fitted: Tree, seed: int, weights: NDArray) -> Fit:
        """With the groups that the grower gave, so that sums are rounded alike."""
        seen, n_classes = np.flatnonzero(weights), len(self.ensemble.classes)
        keys = self.ensemble.shares(fitted, self.X)[1] * n_classes + self.labels
        groups = np.full(len(weights), -1, np.int32)
        keys, groups[seen] = np.unique(keys[seen], return_inverse=True)
        leaves, labels = np.divmod(keys, n_classes)
        entries = leaves, labels.astype(np.int32)
        return self._grouped(fitted, seed, groups, *entries)

    def _grouped(
        self,
        tree: Tree,
        seed: int,
        groups: NDArray[np.int32],
        leaves: Indices,
        labels: Labels,
    ) -> Fit:
        if self.n_seen < len(groups):  # the grower knows only the rows it saw
            unseen = np.flatnonzero(groups < 0)
            groups[unseen] = len(leaves) + np.arange(len(unseen))
            _, reached = self.ensemble.shares(tree, self.X[unseen])
            leaves = np.append(leaves, reached)
            labels = np.append(labels, self.labels[unseen])
        totals: NDArray = np.bincount(groups, self.weights, len(leaves))
        grouping = Grouping(leaves, labels, totals, [Block(None, groups)])
        return Fit(tree, seed, tree.shares, grouping, lambda r: leaves[groups[r]])
