"""An ensemble of the engine's own trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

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

DESCENTS_PER_TASK = 100_000  # rows times trees: enough to repay starting a thread


@dataclass(eq=False, repr=False)
class NativeEnsemble(Ensemble):
    engine: ClassVar[str] = "native"
    n_features: int
    total_weight: float  # at the root of a member in `estimators_`

    def shares(self, fitted: Tree, X: Any) -> tuple[ClassTable, NDArray[np.intp]]:
        return fitted.shares, Router(fitted).leaves(Rows(X, self.n_features))

    def leaves(self, X: Any) -> NDArray[np.intp]:
        rows = Rows(X, self.n_features)
        return np.column_stack([Router(m.fitted).leaves(rows) for m in self.members])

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
            len(self.classes),
        )

    def staged_totals(self, X: Any, stages: Sequence[int] = ()) -> Iterator[NDArray]:
        """After these numbers of members, or else after each."""
        rows = Rows(X, self.n_features)
        totals = np.zeros((X.shape[0], len(self.classes)))
        n = len(self.members)
        for first, last in pairwise([0, *(stages or range(1, n + 1))]):
            self._predictor.add_votes(rows, totals, first, min(last, n))
            yield totals.copy()

    def totals(self, X: Any, n_jobs: int | None = None) -> NDArray:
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
