"""How SAMME and SAMME.R weigh a member, and what it adds to the scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from samme._algorithm.coding import symmetric_code
from samme._algorithm.formulas import samme_alpha, samme_beta, samme_r_votes
from samme._algorithm.table import ClassTable

EPSILON = float(np.finfo(np.float64).eps)
DEFAULT_SMOOTHING = 0.15  # without any, one absent class drops a leaf from training


class Rule(Protocol):
    """Step (c) of the loop. A rule is a dataclass, whose fields are saved."""

    __dataclass_fields__: ClassVar[dict]
    name: ClassVar[str]
    reads_probabilities: ClassVar[bool]  # or else only a member's predicted class
    n_classes: int
    learning_rate: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        """Return how much a member with this weighted error counts; 0 drops it.

        `earlier` has the weights of the members before it, on `n_rows` training rows.
        """

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """Return what a member adds to the scores, from its class probabilities."""


@dataclass
class Samme:
    """Each member votes for one class, with a weight that its error earns."""

    name: ClassVar[str] = "SAMME"
    reads_probabilities: ClassVar[bool] = False
    perfect_weight: ClassVar[float] = 0  # if set, of a member with no error
    n_classes: int
    learning_rate: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        """Return the paper's alpha for a member with this weighted error.

        One with no error weighs no less than the `earlier` members' weights, and as if
        it had half of one of the `n_rows` wrong.
        """
        if error == 0 and self.perfect_weight:
            return self.perfect_weight
        heaviest = max(earlier, default=0) if error == 0 else 0
        return samme_alpha(error, heaviest, n_rows, self.n_classes, self.learning_rate)

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """Return the vote for the likeliest class of each of a member's outputs."""
        beta = samme_beta(member_weight, self.n_classes)
        return symmetric_code(shares.top_labels(), self.n_classes, beta)


@dataclass
class SammeR:
    """Each member votes with the logarithms of its smoothed class probabilities."""

    name: ClassVar[str] = "SAMME.R"
    reads_probabilities: ClassVar[bool] = True
    n_classes: int
    learning_rate: float
    smoothing: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        """Return the learning rate, since every member counts alike."""
        return self.learning_rate

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """Return the paper's h for each output, times the member's weight."""
        votes = samme_r_votes(
            shares.values, member_weight, self.n_classes, self.smoothing
        )
        return shares.with_values(votes)


RULES = {rule.name: rule for rule in (Samme, SammeR)}  # by the name that files hold
# Those that `_learners/run.pyx` implements. Any other boosts scikit-learn's trees.
COMPILED_RULES = Samme.name, SammeR.name
