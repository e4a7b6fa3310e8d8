"""Members that the compiled engine grows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from samme._ensemble import Ensemble, Member
from samme._inputs import as_float32
from samme._learners.protocol import RETRIES_IF_RANDOM, Fit, Learner
from samme._threads import Threads
from samme._trees.leave_one_out import shares_without
from samme._trees.predictor import Predictor, Rows, leaves_of
from samme._trees.prepare import prepare
from samme._trees.settings import read_settings
from samme._trees.sklearn_bridge import to_sklearn
from samme._trees.table import Table
from samme._trees.tree import Tree

DESCENTS_PER_TASK = 100_000  # rows times trees: enough to repay starting a thread


@dataclass(eq=False, repr=False)
class NativeEnsemble(Ensemble):
    engine: ClassVar[str] = "native"
    n_features: int
    total_weight: float  # at the root of a member in `estimators_`

    def shares(self, fitted: Tree, X: Any) -> tuple[Table, NDArray[np.intp]]:
        return fitted.shares, leaves_of(fitted, Rows(X, self.n_features))

    def estimator(self, member: Member) -> Any:
        base = clone(self.base).set_params(random_state=member.seed)
        return to_sklearn(
            member.fitted, base, self.classes, self.n_features, self.total_weight
        )

    def member_importances(self, member: Member) -> NDArray:
        return member.fitted.importances(self.n_features)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(
            [member.fitted for member in self.members],
            [self.rule.votes(m.fitted.shares, m.weight) for m in self.members],
        )

    def totals(self, X: Any, n_jobs: int | None = None) -> NDArray:
        rows, predictor = Rows(X, self.n_features), self._predictor
        totals = np.zeros((rows.n_rows, len(self.classes)))
        with Threads(n_jobs) as threads:
            threads.map_ranges(
                lambda start, stop: predictor.add_votes(rows, totals, start, stop),
                rows.n_rows,
                step=max(2048, DESCENTS_PER_TASK // len(self.members)),
            )
        return totals


class NativeLearner(Learner):
    def __init__(
        self,
        ensemble: NativeEnsemble,
        X: Any,
        labels: NDArray[np.int32],
        counts: NDArray | None,
        max_bins: int | None,
        threads: Threads,
    ) -> None:
        super().__init__(labels, counts)
        self.ensemble, self.X = ensemble, X
        n_classes = len(ensemble.classes)
        self.grower = prepare(X, labels, n_classes, counts, max_bins, threads)
        self.settings = read_settings(ensemble.base, self.n_rows, X.shape[1])
        if self.settings.max_features < X.shape[1]:
            self.retries = RETRIES_IF_RANDOM

    def subsample(self, share: float) -> None:
        super().subsample(share)
        n_seen = self.n_rows * self.n_seen / len(self.labels)
        self.settings = read_settings(self.ensemble.base, n_seen, self.X.shape[1])

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        tree, groups = self.grower.grow(weights, self.settings, seeds[0])
        leaves, labels = tree.shares.entry_rows(), tree.shares.labels
        if self.n_seen < len(weights):  # the grower knows only the rows it saw
            unseen = np.flatnonzero(groups < 0)
            groups[unseen] = len(leaves) + np.arange(len(unseen))
            _, reached = self.ensemble.shares(tree, as_float32(self.X[unseen]))
            leaves = np.append(leaves, reached)
            labels = np.append(labels, self.labels[unseen])
        return Fit(tree, seeds[0], weights, tree.shares, groups, leaves, labels)

    def shares_without(self, fit: Fit, rows: NDArray[np.intp]) -> Table:
        own_weights = self.own_weights(fit, rows)
        leaves = fit.share_rows(rows)
        return shares_without(fit.fitted, leaves, self.labels[rows], own_weights)
