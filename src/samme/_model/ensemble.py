"""The fitted members, and the sum of their votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Member
from samme._algorithm.rules import Rule
from samme._algorithm.table import ClassTable
from samme._data.arrays import row_count
from samme._types import Estimator, Table

# Adds the votes of some members on some rows to their totals.
Adder = Callable[[NDArray, slice], None]


@dataclass(eq=False, repr=False)
class Ensemble(ABC):
    engine: ClassVar[str]
    rule: Rule
    classes: NDArray
    base: Estimator  # the unfitted estimator that members are copies of
    members: list[Member]

    @abstractmethod
    def member_proba(
        self, fitted: Any, X: Table
    ) -> tuple[ClassTable, NDArray[np.intp]]:
        """A member's class probabilities, and the row of them for each row of X."""

    @abstractmethod
    def leaves(self, X: Table) -> NDArray[np.intp]:
        """By row and member, if the members are trees."""

    @abstractmethod
    def estimator(self, member: Member) -> Estimator:
        """The member as a scikit-learn estimator."""

    @abstractmethod
    def member_importances(self, member: Member) -> NDArray: ...

    def votes(self, member: Member, X: Table) -> NDArray:
        shares, rows = self.member_proba(member.fitted, X)
        votes = np.zeros((len(rows), len(self.classes)))
        self.rule.votes(shares, member.weight).add_to(votes, rows)
        return votes

    def adder(self, X: Table) -> Adder:
        def add(totals: NDArray, members: slice) -> None:
            for member in self.members[members]:
                totals += self.votes(member, X)

        return add

    def staged_totals(self, X: Table) -> Iterator[NDArray]:
        add, totals = self.adder(X), self.no_votes(X)
        for number in range(len(self.members)):
            add(totals, slice(number, number + 1))
            yield totals.copy()

    def no_votes(self, X: Table) -> NDArray:
        return np.zeros((row_count(X) or 0, len(self.classes)))

    def totals(self, X: Table, n_jobs: int | None = None) -> NDArray:
        """The votes of all members, of which there must be at least one."""
        return sum((self.votes(member, X) for member in self.members), np.zeros(1))

    def totals_so_far(self, X: Table) -> NDArray:
        """Like `totals`, for an ensemble that may be empty and may still grow."""
        return self.totals(X) if self.members else self.no_votes(X)

    def widest_gap(self) -> float:
        """The most by which the members together can prefer one class to another."""
        certain = ClassTable.one_per_row(np.zeros(1), 1.0)
        return sum(self.rule.votes(certain, m.weight).values[0] for m in self.members)

    def importances(self) -> NDArray:
        total = sum(m.weight * self.member_importances(m) for m in self.members)
        return np.asarray(total) / sum(m.weight for m in self.members)

    def first(self, n_members: int) -> Self:
        """A copy, which can grow without changing this one."""
        return replace(self, members=self.members[:n_members])


class Estimators(Sequence):
    """A read-only sequence of an ensemble's members as scikit-learn estimators."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def __len__(self) -> int:
        return len(self._ensemble.members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return self._ensemble.estimator(self._ensemble.members[index])

    def __repr__(self) -> str:
        return f"<{len(self)} fitted {type(self._ensemble.base).__name__} members>"
