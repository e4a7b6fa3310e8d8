"""The fitted members, and the sum of their votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Fitted, Member
from samme._algorithm.rules import Rule
from samme._algorithm.table import ClassTable
from samme._data.arrays import row_count
from samme._types import Estimator, Table

# Adds the votes of some members on some rows to their totals.
Adder = Callable[[NDArray, slice], None]


class Voting(Protocol):
    """An ensemble, or a member of another kind that a mix can hold."""

    def totals(self, X: Table) -> NDArray:
        """Return the sum of its votes on X, by row and class."""


@dataclass(eq=False, repr=False)
class Ensemble(ABC):
    """Members that were boosted by one rule. X is as the model's schema gives it."""

    engine: ClassVar[str]
    rule: Rule
    classes: NDArray
    base: Estimator  # the unfitted estimator that members are copies of
    members: list[Member]

    @abstractmethod
    def member_proba(
        self, fitted: Fitted, X: Table
    ) -> tuple[ClassTable, NDArray[np.intp]]:
        """Return a member's distinct class probabilities, and each row's among them."""

    @abstractmethod
    def leaves(self, X: Table) -> NDArray[np.intp]:
        """Return each row's leaf in each member, or raise unless they are trees."""

    @abstractmethod
    def estimator(self, member: Member) -> Estimator:
        """Return the member as a scikit-learn estimator."""

    @abstractmethod
    def member_importances(self, member: Member) -> NDArray | float:
        """Return one member's importance of each column, or 0 if it uses none."""

    def votes(self, member: Member, X: Table) -> NDArray:
        """Return one member's votes on X, by row and class."""
        shares, rows = self.member_proba(member.fitted, X)
        votes = np.zeros((len(rows), len(self.classes)))
        self.rule.votes(shares, member.weight).add_to(votes, rows)
        return votes

    def adder(self, X: Table) -> Adder:
        """Return a function that adds a slice of the members' votes on X to totals."""

        def add(totals: NDArray, members: slice) -> None:
            """Add these members' votes on X to the totals."""
            for member in self.members[members]:
                totals += self.votes(member, X)

        return add

    def staged_totals(self, X: Table) -> Iterator[NDArray]:
        """Yield the totals of the votes on X after each member."""
        add, totals = self.adder(X), self.no_votes(X)
        for number in range(len(self.members)):
            add(totals, slice(number, number + 1))
            yield totals.copy()

    def no_votes(self, X: Table) -> NDArray:
        """Return totals of 0 for each row of X and each class."""
        return np.zeros((row_count(X) or 0, len(self.classes)))

    def totals(self, X: Table, n_jobs: int | None = 1) -> NDArray:
        """Return the sum of all members' votes on X. There must be a member."""
        return sum((self.votes(member, X) for member in self.members), np.zeros(1))

    def totals_so_far(self, X: Table) -> NDArray:
        """Return the sum of the votes on X, which is 0 if there is no member yet."""
        return self.totals(X) if self.members else self.no_votes(X)

    def widest_gap(self) -> float:
        """Return the most by which all votes together can favour one class."""
        certain = ClassTable.one_per_row(np.zeros(1), 1.0)
        return sum(self.rule.votes(certain, m.weight).values[0] for m in self.members)

    def importances(self) -> NDArray:
        """Return the columns' importances, averaged by the weights of the members."""
        total = sum(m.weight * self.member_importances(m) for m in self.members)
        return np.asarray(total) / sum(m.weight for m in self.members)

    def first(self, n_members: int) -> Self:
        """Return an ensemble of the first members, with a list of its own."""
        return replace(self, members=self.members[:n_members])


class Estimators(Sequence):
    """A read-only sequence of an ensemble's members as scikit-learn estimators."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def __len__(self) -> int:
        return len(self._ensemble.members)

    def __getitem__(self, index: int | slice) -> Estimator:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return self._ensemble.estimator(self._ensemble.members[index])

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self._ensemble.base).__name__} members>"
