"""The fitted model: from the totals of votes to scores, probabilities and classes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samme._coding import centre, log_probabilities, prior_shift
from samme._ensemble import Ensemble
from samme._frames import Categories


@dataclass(eq=False, repr=False)
class Model:
    ensemble: Ensemble
    categories: Categories | None  # None if X reaches the members as it is
    temperatures: NDArray  # one for each stage
    log_class_weights: NDArray
    # Where we report the scores f, scikit-learn reports f / T, and once added to that.
    tempers_decision: bool = False
    decision_offset: float = 0.0

    def shift(self, stage: int = -1) -> NDArray:
        return prior_shift(self.log_class_weights, self.temperatures[stage])

    def scores(self, totals: NDArray, stage: int = -1) -> NDArray:
        scores = centre(totals)
        scores += self.shift(stage)
        return scores

    def decision(self, totals: NDArray, stage: int = -1) -> NDArray:
        scores = self.scores(totals, stage)
        if self.tempers_decision:
            scores = scores / self.temperatures[stage] + self.decision_offset
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def log_probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return log_probabilities(self.scores(totals, stage), self.temperatures[stage])

    def probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return np.exp(self.log_probabilities(totals, stage))

    def predicted(self, totals: NDArray, stage: int = -1) -> NDArray:
        return self.ensemble.classes[self.scores(totals, stage).argmax(axis=1)]
