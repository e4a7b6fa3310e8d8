"""The round loop, for every rule and every learner."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from samme._algorithm.rules import Rule
from samme._algorithm.table import ClassTable


class NoBetterThanChance(ValueError):
    """Not even the first member could be kept."""


class Member(NamedTuple):
    fitted: Any  # one of our trees, or a scikit-learn estimator
    weight: float
    error: float
    seed: int


class Round(NamedTuple):
    number: int
    member: Member
    # The member's outputs on the training rows, unless a compiled run made it.
    fit: Any = None
    votes: ClassTable | None = None


class Learner(Protocol):
    """Holds the training rows and their weights, which the loop never sees."""

    n_rows: float

    @property
    def rule(self) -> Rule: ...

    def error(self, fit: Any) -> float: ...

    def reweight(self, fit: Any, votes: ClassTable, alpha: float) -> None: ...


def paper_round(members: Sequence[Member], learner: Learner, fit: Any) -> Round:
    """One round as the paper has it, after a member is fitted to the weights.

    A member of weight 0 is no better than chance, and is to be dropped.
    """
    rule, error = learner.rule, learner.error(fit)
    alpha = rule.member_weight(error, (m.weight for m in members), learner.n_rows)
    member, votes = Member(fit.fitted, alpha, error, fit.seed), None
    if alpha:
        votes = rule.votes(fit.shares, alpha)
        learner.reweight(fit, votes, alpha)
    return Round(len(members) + 1, member, fit, votes)


class Rounds(Protocol):
    """Makes rounds: by `paper_round`, or compiled for native trees."""

    @property
    def rule(self) -> Rule: ...

    @property
    def is_stalled(self) -> bool:
        """Whether further members would leave the weights as they are."""

    def advance(self, n_rounds: int) -> list[Round]:
        """At most so many."""

    def restart(self) -> None:
        """Go back to the starting weights."""


# Told of each round. It may return a reason to stop.
Control = Callable[[Round], str | None]


def boost(
    members: list[Member],
    learner: Rounds,
    n_rounds: int,
    controls: Sequence[Control],
    is_stepwise: bool = False,
) -> str:
    """Add members until there are `n_rounds`, and return the reason for stopping.

    Unless it `is_stepwise`, the weights may be some rounds ahead of the controls.
    """
    error = 1.0
    while len(members) < n_rounds and not learner.is_stalled:
        for done in learner.advance(1 if is_stepwise else n_rounds - len(members)):
            error = done.member.error
            if not done.member.weight:
                continue
            members.append(done.member)
            if reasons := [reason for control in controls if (reason := control(done))]:
                return reasons[0]

    if not members:
        raise NoBetterThanChance(
            f"The base estimator is no better than chance: its weighted error is "
            f"{error:.4g}, and SAMME needs less than 1 - 1/K = "
            f"{1 - 1 / learner.rule.n_classes:.4g}. Use a stronger estimator, such as "
            "a deeper tree, or features that say more about the class."
        )
    if not learner.is_stalled:
        return "n_estimators"
    return "perfect_fit" if members[-1].error == 0 else "no_progress"
