"""The votes of SAMME and SAMME.R.

The names follow Zhu, Rosset, Zou and Hastie, "Multi-class AdaBoost" (2006).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import log
from typing import ClassVar, Protocol

import numpy as np

from samme._algorithm.coding import n_other_classes, symmetric_code
from samme._algorithm.table import ClassTable

EPSILON = float(np.finfo(np.float64).eps)
ROUNDING = 1e-12
DEFAULT_SMOOTHING = 0.15


class Rule(Protocol):
    __dataclass_fields__: ClassVar[dict]  # its settings, which are saved
    name: ClassVar[str]
    reads_probabilities: ClassVar[bool]
    n_classes: int
    learning_rate: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float | None:
        """How much a member with this weighted error counts; None drops it."""

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """What a member adds to the scores, from its class probabilities."""


@dataclass
class Samme:
    name: ClassVar[str] = "SAMME"
    reads_probabilities: ClassVar[bool] = False
    n_classes: int
    learning_rate: float

    def alpha(self, error: float) -> float:
        odds = (1 - error) / error
        return self.learning_rate * (log(odds) + log(n_other_classes(self.n_classes)))

    def beta(self, alpha: float) -> float:
        return alpha * n_other_classes(self.n_classes) ** 2 / self.n_classes

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float | None:
        if error == 0:  # alpha would be infinite: count half a row of n + 1 as wrong
            return max([self.alpha(0.5 / (n_rows + 1)), *earlier])
        if error >= chance_error(self.n_classes) - ROUNDING:
            return None
        return self.alpha(error)

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        predicted = shares.top_labels()
        return symmetric_code(predicted, self.n_classes, self.beta(member_weight))


@dataclass
class SammeR:
    name: ClassVar[str] = "SAMME.R"
    reads_probabilities: ClassVar[bool] = True
    n_classes: int
    learning_rate: float
    smoothing: float

    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float | None:
        return self.learning_rate

    def votes(self, shares: ClassTable, member_weight: float) -> ClassTable:
        """h = (K - 1) log p, counted from the value for a class that is absent."""
        absent = self.smoothing / self.n_classes
        p = np.maximum((1 - self.smoothing) * shares.values + absent, EPSILON)
        log_p = np.log(p / max(absent, EPSILON))
        return shares.with_values(
            member_weight * n_other_classes(self.n_classes) * log_p
        )


RULES = {rule.name: rule for rule in (Samme, SammeR)}


def chance_error(n_classes: int) -> float:
    return 1 - 1 / n_classes
