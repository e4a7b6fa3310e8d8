"""An ensemble of the engine's own trees."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from samme._algorithm.loop import Member
from samme._algorithm.table import ClassTable
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._trees.predicting.predictor import Predictor, Router, Rows
from samme._trees.sklearn_bridge import to_sklearn
from samme._trees.tree import Tree
from samme._types import Estimator, Table

DESCENTS_PER_TASK = 100_000  # rows times trees: enough to repay starting a thread


@dataclass(eq=False, repr=False)
class NativeEnsemble(Ensemble):
    engine: ClassVar[str] = "native"
    n_features: int
    total_weight: float  # at the root of a member in `estimators_`
    _cache: tuple = field(default=(None, None), init=False)

    def shares(self, fitted: Tree, X: Table) -> tuple[ClassTable, NDArray[np.intp]]:
        return fitted.shares, Router(fitted).leaves(Rows(X, self.n_features))

    def leaves(self, X: Table) -> NDArray[np.intp]:
        rows = Rows(X, self.n_features)
        return np.column_stack([Router(m.fitted).leaves(rows) for m in self.members])

    def estimator(self, member: Member) -> Estimator:
        base = clone(self.base).set_params(random_state=member.seed)
        return to_sklearn(
            member.fitted, base, self.classes, self.n_features, self.total_weight
        )

    def member_importances(self, member: Member) -> NDArray:
        return member.fitted.importances(self.n_features)

    @property
    def _predictor(self) -> Predictor:
        """Made again only if the members have changed, as they do during a fit."""
        last, predictor = self._cache
        if last is not self.members[-1]:
            predictor = Predictor(
                [member.fitted for member in self.members],
                [self.rule.votes(m.fitted.shares, m.weight) for m in self.members],
                len(self.classes),
            )
            self._cache = self.members[-1], predictor
        return predictor

    def staged_totals(self, X: Table) -> Iterator[NDArray]:
        rows, predictor = Rows(X, self.n_features), self._predictor
        totals = np.zeros((X.shape[0], len(self.classes)))
        for number in range(len(self.members)):
            predictor.add_votes(rows, totals, number, number + 1)
            yield totals.copy()

    def totals(self, X: Table, n_jobs: int | None = None) -> NDArray:
        predictor, n_members = self._predictor, len(self.members)
        totals = np.zeros((X.shape[0], len(self.classes)))

        def add_votes(start: int, stop: int) -> None:
            rows = Rows(
                X if stop - start == len(totals) else X[start:stop], self.n_features
            )
            predictor.add_votes(rows, totals[start:stop], 0, n_members)

        with Threads(n_jobs) as threads:
            step = max(2048, DESCENTS_PER_TASK // n_members)
            threads.map_ranges(add_votes, len(totals), step)
        return totals
