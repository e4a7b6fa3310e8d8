"""The fitted model: from the totals of votes to scores, probabilities and classes."""

from dataclasses import dataclass

from numpy.typing import NDArray

from samme._algorithm.coding import (
    centre,
    log_probabilities,
    prior_shift,
    probabilities,
)
from samme._data.schema import Schema
from samme._model.ensemble import Ensemble


@dataclass(eq=False, repr=False)
class Model:
    ensemble: Ensemble
    schema: Schema
    temperatures: NDArray  # one for each stage
    log_class_weights: NDArray

    def shift(self, stage: int = -1) -> NDArray:
        return prior_shift(self.log_class_weights, self.temperatures[stage])

    def scores(self, totals: NDArray, stage: int = -1) -> NDArray:
        scores = centre(totals)
        if self.log_class_weights.any():
            scores += self.shift(stage)
        return scores

    def log_probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return log_probabilities(self.scores(totals, stage), self.temperatures[stage])

    def probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return probabilities(self.scores(totals, stage), self.temperatures[stage])

    def predicted(self, totals: NDArray, stage: int = -1) -> NDArray:
        return self.ensemble.classes[self.scores(totals, stage).argmax(axis=1)]
