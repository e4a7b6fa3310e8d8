"""Members that the compiled engine grows."""

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._learners.base import RETRIES_IF_RANDOM, Fit, LocalLearner, Task
from samme._model.native import NativeEnsemble
from samme._threads import Threads
from samme._trees.growing.prepare import prepare
from samme._trees.growing.settings import n_drawn_features, read_settings
from samme._trees.predicting.leave_one_out import shares_without


class NativeLearner(LocalLearner):
    def __init__(
        self,
        ensemble: NativeEnsemble,
        task: Task,
        max_bins: int | None,
        threads: Threads,
    ) -> None:
        base, n_features = ensemble.base, ensemble.n_features
        draws = n_drawn_features(base.max_features, n_features) < n_features
        super().__init__(ensemble, task, RETRIES_IF_RANDOM if draws else 0)
        self.grower = prepare(
            self.X, self.labels, len(ensemble.classes), self.counts, max_bins, threads
        )
        n_seen = self.n_rows * self.n_seen / len(self.labels)
        self.settings = read_settings(base, n_seen, n_features)

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        tree, groups = self.grower.grow(weights, self.settings, seeds[0])
        leaves, labels = tree.shares.entry_rows(), tree.shares.labels
        if self.n_seen < len(weights):  # the grower knows only the rows it saw
            unseen = np.flatnonzero(groups < 0)
            groups[unseen] = len(leaves) + np.arange(len(unseen))
            _, reached = self.ensemble.shares(tree, self.X[unseen])
            leaves = np.append(leaves, reached)
            labels = np.append(labels, self.labels[unseen])
        return Fit(tree, seeds[0], weights, tree.shares, groups, leaves, labels)

    def shares_without(self, fit: Fit, rows: NDArray[np.intp]) -> ClassTable:
        own_weights = self.own_weights(fit, rows)
        leaves = fit.share_rows(rows)
        return shares_without(fit.fitted, leaves, self.labels[rows], own_weights)
