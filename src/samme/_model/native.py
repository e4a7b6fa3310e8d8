"""An ensemble of the engine's own trees."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from samme._algorithm.loop import Member
from samme._algorithm.table import ClassTable
from samme._model.ensemble import Adder, Ensemble
from samme._threads import Threads
from samme._trees.predicting.routing import Router, Rows
from samme._trees.predicting.voting import Voter, add_votes
from samme._trees.sklearn_bridge import to_sklearn
from samme._trees.tree import Tree
from samme._types import Estimator, Table

DESCENTS_PER_TASK = 100_000  # rows times trees: enough to repay starting a thread
FEWEST_ROWS_PER_TASK = 2048  # so that a tree serves many rows while it is in the cache


@dataclass(eq=False, repr=False)
class NativeEnsemble(Ensemble):
    """An ensemble whose members are `Tree`s, which compiled code predicts with."""

    engine: ClassVar[str] = "native"
    n_features: int
    total_weight: float  # at the root of a member in `estimators_`
    _packed: list[tuple[Member, Voter]] = field(default_factory=list, init=False)

    def member_proba(
        self, fitted: Tree, X: Table
    ) -> tuple[ClassTable, NDArray[np.intp]]:
        """Return the class shares of a tree's nodes, and the leaf of each row of X."""
        leaves = Router(fitted).leaves(Rows(X, self.n_features))
        return fitted.shares, leaves.astype(np.intp)

    def leaves(self, X: Table) -> NDArray[np.intp]:
        """Return each row's leaf in each tree."""
        rows = Rows(X, self.n_features)
        by_member = [Router(member.fitted).leaves(rows) for member in self.members]
        return np.stack(by_member, axis=1, dtype=np.intp)

    def estimator(self, member: Member) -> Estimator:
        """Return a copy of the member as a fitted scikit-learn tree."""
        base = clone(self.base).set_params(random_state=member.seed)
        return to_sklearn(
            member.fitted, base, self.classes, self.n_features, self.total_weight
        )

    def member_importances(self, member: Member) -> NDArray:
        """Return each column's share of the fall in impurity in one tree."""
        return member.fitted.importances(self.n_features)

    def _voters(self, wanted: slice) -> list[Voter]:
        """Return this slice of the members in the form that predicts fastest.

        Each is packed once. A fit adds members, and may take the last ones away.
        """
        packed, members = self._packed, self.members
        n = min(len(packed), len(members))
        n = n if n and packed[n - 1][0] is members[n - 1] else 0
        packed[n:] = [(member, self._voter(member)) for member in members[n:]]
        return [voter for _, voter in packed[wanted]]

    def _voter(self, member: Member) -> Voter:
        """Return the member's tree, packed together with its leaves' votes."""
        votes = self.rule.votes(member.fitted.shares, member.weight)
        return Voter(member.fitted, votes, len(self.classes))

    def adder(self, X: Table) -> Adder:
        """Return a function that adds a slice of the members' votes on X to totals."""
        rows = Rows(X, self.n_features)
        return lambda totals, members: add_votes(self._voters(members), rows, totals)

    def totals(self, X: Table, n_jobs: int | None = 1) -> NDArray:
        """Return the sum of all trees' votes on X, whose rows the threads share out."""
        voters, totals = self._voters(slice(None)), self.no_votes(X)

        def add(start: int, stop: int) -> None:
            """Add all votes on this range of X's rows to their totals."""
            some = X if stop - start == len(totals) else X[start:stop]
            add_votes(voters, Rows(some, self.n_features), totals[start:stop])

        step = max(FEWEST_ROWS_PER_TASK, DESCENTS_PER_TASK // len(voters))
        with Threads(n_jobs, n_useful=len(totals) // step) as threads:
            threads.map_ranges(add, len(totals), step)
        return totals
