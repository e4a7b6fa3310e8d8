"""How SAMME and SAMME.R weigh a member, and what it adds to the scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from samme._algorithm.coding import symmetric_code
from samme._algorithm.formulas import samme_alpha, samme_beta, samme_r_votes
from samme._algorithm.table import ClassTable

EPSILON = float(np.finfo(np.float64).eps)
DEFAULT_SMOOTHING = 0.15


class Rule(Protocol):
    __dataclass_fields__: ClassVar[dict]  # its settings, which are saved
    name: ClassVar[str]
    reads_probabilities: ClassVar[bool]
    n_classes: int
    learning_rate: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        """How much a member with this weighted error counts; 0 drops it."""

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """What a member adds to the scores, from its class probabilities."""


@dataclass
class Samme:
    name: ClassVar[str] = "SAMME"
    reads_probabilities: ClassVar[bool] = False
    perfect_weight: ClassVar[float] = 0  # in place of the formula's
    n_classes: int
    learning_rate: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        if error == 0 and self.perfect_weight:
            return self.perfect_weight
        heaviest = max(earlier, default=0) if error == 0 else 0
        return samme_alpha(error, heaviest, n_rows, self.n_classes, self.learning_rate)

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        beta = samme_beta(member_weight, self.n_classes)
        return symmetric_code(shares.top_labels(), self.n_classes, beta)


@dataclass
class SammeR:
    name: ClassVar[str] = "SAMME.R"
    reads_probabilities: ClassVar[bool] = True
    n_classes: int
    learning_rate: float
    smoothing: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float:
        return self.learning_rate

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        settings = member_weight, self.n_classes, self.smoothing
        return shares.with_values(samme_r_votes(shares.values, *settings))


RULES = {rule.name: rule for rule in (Samme, SammeR)}
