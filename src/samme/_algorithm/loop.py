"""The round loop, for every rule and every learner."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from samme._algorithm.rules import Rule, chance_error
from samme._algorithm.table import ClassTable


class NoBetterThanChance(ValueError):
    """Not even the first member could be kept."""


class Member(NamedTuple):
    fitted: Any  # one of our trees, or a scikit-learn estimator
    weight: float
    error: float
    seed: int


class Learner(Protocol):
    """Holds the training rows and their weights, which the loop never sees."""

    n_rows: float

    @property
    def is_stalled(self) -> bool:
        """Whether further members would leave the weights as they are."""

    def fit(self) -> Any:
        """A member's `fitted`, `seed` and class `shares`; None once stalled."""

    def error(self, fit: Any) -> float: ...

    def reweight(self, fit: Any, votes: ClassTable, alpha: float) -> None: ...

    def restart(self) -> None:
        """Go back to the starting weights."""


class Round(NamedTuple):
    number: int
    member: Member
    fit: Any
    votes: ClassTable


# Called after each round. It may return a reason to stop.
Control = Callable[[Round], str | None]


def boost(
    members: list[Member],
    rule: Rule,
    learner: Learner,
    n_rounds: int,
    controls: Sequence[Control],
) -> str:
    """Add members until there are `n_rounds`, and return the reason for stopping."""
    while len(members) < n_rounds and (fit := learner.fit()):
        error = learner.error(fit)
        alpha = rule.member_weight(error, (m.weight for m in members), learner.n_rows)
        if alpha is None:
            continue
        votes = rule.votes(fit.shares, alpha)
        learner.reweight(fit, votes, alpha)

        members.append(Member(fit.fitted, alpha, error, fit.seed))
        done = Round(len(members), members[-1], fit, votes)
        if reasons := [reason for control in controls if (reason := control(done))]:
            return reasons[0]

    if not members:
        raise NoBetterThanChance(
            f"The base estimator is no better than chance: its weighted error is "
            f"{error:.4g}, and SAMME needs less than 1 - 1/K = "
            f"{chance_error(rule.n_classes):.4g}. Use a stronger estimator, such as a "
            "deeper tree, or features that say more about the class."
        )
    if not learner.is_stalled:
        return "n_estimators"
    return "perfect_fit" if members[-1].error == 0 else "no_progress"
