"""An ensemble of the engine's own trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from samme._algorithm.loop import Member
from samme._algorithm.table import ClassTable
from samme._data.arrays import as_float32
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._trees.predicting.predictor import Predictor, Rows, leaves_of
from samme._trees.sklearn_bridge import to_sklearn
from samme._trees.tree import Tree

DESCENTS_PER_TASK = 100_000  # rows times trees: enough to repay starting a thread


@dataclass(eq=False, repr=False)
class NativeEnsemble(Ensemble):
    engine: ClassVar[str] = "native"
    n_features: int
    total_weight: float  # at the root of a member in `estimators_`

    def shares(self, fitted: Tree, X: Any) -> tuple[ClassTable, NDArray[np.intp]]:
        return fitted.shares, leaves_of(fitted, Rows(as_float32(X), self.n_features))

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
        rows, predictor = Rows(as_float32(X), self.n_features), self._predictor
        totals = np.zeros((rows.n_rows, len(self.classes)))
        with Threads(n_jobs) as threads:
            threads.map_ranges(
                lambda start, stop: predictor.add_votes(rows, totals, start, stop),
                rows.n_rows,
                step=max(2048, DESCENTS_PER_TASK // len(self.members)),
            )
        return totals
