"""Members that the compiled engine grows."""

import numpy as np
from numpy.typing import NDArray

from samme._learners.base import RETRIES_IF_RANDOM, Fit, LocalLearner, Task
from samme._learners.conflicts import Conflicts
from samme._model.native import NativeEnsemble
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import n_drawn_features, read_settings
from samme._trees.tree import Tree


class NativeLearner(LocalLearner):
    def __init__(
        self, ensemble: NativeEnsemble, task: Task, binned: BinnedTable
    ) -> None:
        base, n_features = ensemble.base, ensemble.n_features
        draws = n_drawn_features(base.max_features, n_features) < n_features
        draws |= base.splitter == "random" or bool(task.sample_size)
        super().__init__(ensemble, task, RETRIES_IF_RANDOM if draws else 0)
        self.binned = binned
        n = len(self.labels)
        n_seen = self.n_seen * (1 if self.counts is None else self.counts.sum() / n)
        self.settings = read_settings(base, n_seen, n_features, binned.is_exact)
        if task.bounds_conflicts:
            self.conflicts = Conflicts.among(binned, self.labels, self.weights)

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        tree, groups = self.binned.grower.grow(weights, self.settings, seeds[0])
        leaves, labels = tree.shares.entry_rows(), tree.shares.labels
        if self.n_seen < len(weights):  # the grower knows only the rows it saw
            unseen = np.flatnonzero(groups < 0)
            groups[unseen] = len(leaves) + np.arange(len(unseen))
            _, reached = self.ensemble.shares(tree, self.X[unseen])
            leaves = np.append(leaves, reached)
            labels = np.append(labels, self.labels[unseen])
        return Fit(tree, seeds[0], weights, tree.shares, groups, leaves, labels)

    def leaves(self, fit: Fit, rows: NDArray[np.intp]) -> tuple[Tree, NDArray]:
        return fit.fitted, fit.share_rows(rows)
