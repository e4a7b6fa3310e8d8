"""The boosting loop, as in the boxes of Zhu, Rosset, Zou and Hastie (2006).

    1. Start with a weight on each row.
    2. In each round:
       (a) fit a member to the weighted rows;
       (b) find its weighted error;
       (c) give it a weight, and with that its votes;
       (d) multiply each row's weight by the loss of those votes on it;
       (e) bring the weights' sum back to 1.
    3. Predict the class with the most votes.

`paper_round` is one round, and `boost` repeats it. SAMME and SAMME.R differ only in
step (c), which is the `Rule`'s. The rows and their weights are a learner's, so they may
be anywhere. `_learners/run.pyx` is the same round, compiled for native trees.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from samme._algorithm.rules import Rule
from samme._algorithm.table import ClassTable
from samme._types import Indices

# One of our trees, or any classifier of the user's. The loop never looks inside it.
Fitted: TypeAlias = Any


class NoBetterThanChance(ValueError):
    """Not even the first member could be kept."""


class Member(NamedTuple):
    """A fitted base estimator, and its part in the ensemble."""

    fitted: Fitted
    weight: float  # the paper's alpha; 0 if it is no better than chance
    error: float  # on the training rows, with the weights of its round
    seed: int


class MemberFit(Protocol):
    """A member that has just been fitted, with its outputs on the training rows."""

    @property
    def fitted(self) -> Fitted:
        """The fitted tree or estimator."""

    @property
    def seed(self) -> int:
        """The seed that it was fitted with."""

    @property
    def shares(self) -> ClassTable:
        """Its distinct outputs, as class probabilities."""

    def share_rows(self, rows: Indices, /) -> Indices:
        """Return where in `shares` these training rows have their outputs."""


Fit = TypeVar("Fit", bound=MemberFit, contravariant=True)


class Round(NamedTuple):
    """What a round has made. A compiled round has no `fit` and no `votes`."""

    number: int  # of members, with this one
    member: Member
    fit: MemberFit | None = None
    votes: ClassTable | None = None  # for each of the fit's distinct outputs


class WeightedRows(Protocol[Fit]):
    """The steps of a round that need the training rows and their weights."""

    n_rows: float

    @property
    def rule(self) -> Rule:
        """The rule that weighs the members."""

    @property
    def members(self) -> list[Member]:
        """The members that have been kept."""

    def error(self, fit: Fit) -> float:
        """Return the share of the weight on the rows that the member gets wrong."""

    def reweight(self, fit: Fit, votes: ClassTable, alpha: float) -> None:
        """Multiply each row's weight by the loss of the votes on it, and normalise."""


def paper_round(rows: WeightedRows[Fit], fit_member: Callable[[], Fit]) -> Round:
    """Take one round of the paper's, in which `fit_member` makes the member.

    A member of weight 0 is no better than chance, and is to be dropped.
    """
    fit = fit_member()  # (a)
    error = rows.error(fit)  # (b)
    earlier_weights = (member.weight for member in rows.members)
    alpha = rows.rule.member_weight(error, earlier_weights, rows.n_rows)  # (c)
    votes = None
    if alpha > 0:
        votes = rows.rule.votes(fit.shares, alpha)
        rows.reweight(fit, votes, alpha)  # (d) and (e)
    member = Member(fitted=fit.fitted, weight=alpha, error=error, seed=fit.seed)
    return Round(number=len(rows.members) + 1, member=member, fit=fit, votes=votes)


class Learner(Protocol):
    """Takes rounds on some rows: by `paper_round`, or compiled for native trees."""

    @property
    def rule(self) -> Rule:
        """The rule that weighs the members."""

    @property
    def members(self) -> list[Member]:
        """Those that have been kept. `boost` appends to this list."""

    @property
    def is_stalled(self) -> bool:
        """Whether further members would leave the weights as they are."""

    def advance(self, n_rounds: int) -> list[Round]:
        """Take at most so many rounds, and return them."""

    def restart(self) -> None:
        """Go back to the starting weights."""


# Is told of each member that is kept, and may return a reason to stop.
Control = Callable[[Round], str | None]


def boost(
    learner: Learner,
    n_rounds: int,
    controls: Sequence[Control],
    is_stepwise: bool = False,
) -> str:
    """Add members until the learner has `n_rounds`, and return the reason for stopping.

    Unless it `is_stepwise`, the weights may be some rounds ahead of the controls.
    """
    members, last_error = learner.members, 1.0
    while len(members) < n_rounds and not learner.is_stalled:
        for done in learner.advance(1 if is_stepwise else n_rounds - len(members)):
            last_error = done.member.error
            if done.member.weight == 0:
                continue
            members.append(done.member)
            answers = [control(done) for control in controls]
            if reason := next(filter(None, answers), None):
                return reason

    if not members:
        raise NoBetterThanChance(
            f"The base estimator is no better than chance: its weighted error is "
            f"{last_error:.4g}, and SAMME needs less than 1 - 1/K = "
            f"{1 - 1 / learner.rule.n_classes:.4g}. Use a stronger estimator, such as "
            "a deeper tree, or features that say more about the class."
        )
    if not learner.is_stalled:
        return "n_estimators"
    return "perfect_fit" if members[-1].error == 0 else "no_progress"
