"""The fitted model: from the totals of votes to scores, probabilities and classes."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import (
    centre,
    log_probabilities,
    n_other_classes,
    prior_shift,
    probabilities,
)
from samme._data.schema import Schema
from samme._model.ensemble import Ensemble


class Calibration(NamedTuple):
    """By stage, what the sum of the members' votes is multiplied by and moved by."""

    scales: NDArray
    intercepts: NDArray  # also by class


@dataclass(eq=False, repr=False)
class Model:
    ensemble: Ensemble
    schema: Schema
    temperatures: NDArray  # one for each stage
    log_class_weights: NDArray
    calibration: Calibration | None = None  # of the default tree

    def with_classes_ruled_out(self) -> Self:
        """A class of weight 0 must lose whatever the members say."""
        shift = self.log_class_weights.copy()
        if (is_ruled_out := shift <= np.log(np.finfo(float).tiny)).any():
            widest = self.ensemble.widest_gap()
            if calibration := self.calibration:
                widest = widest * calibration.scales.max() + np.ptp(calibration[1])
            widest /= n_other_classes(len(shift)) * self.temperatures.min()
            shift[is_ruled_out] += shift[~is_ruled_out].min(initial=0) - 2 * widest - 50
        return replace(self, log_class_weights=shift)

    def first(self, n_members: int) -> Self:
        """As it was after so many rounds."""
        own = self.calibration
        return replace(
            self,
            ensemble=self.ensemble.first(n_members),
            temperatures=self.temperatures[:n_members],
            calibration=own and Calibration(*(array[:n_members] for array in own)),
        )

    def scale(self, stage: int = -1) -> float:
        return self.calibration.scales[stage] if self.calibration else 1.0

    def shift(self, stage: int = -1) -> NDArray:
        """The scores where the members have cast no vote."""
        shift = prior_shift(self.log_class_weights, self.temperatures[stage])
        return shift + self.calibration.intercepts[stage] if self.calibration else shift

    def scores(self, totals: NDArray, stage: int = -1) -> NDArray:
        scores = centre(totals)
        if self.calibration:
            scores *= self.scale(stage)
        if self.calibration or self.log_class_weights.any():
            scores += self.shift(stage)
        return scores

    def log_probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return log_probabilities(self.scores(totals, stage), self.temperatures[stage])

    def probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        return probabilities(self.scores(totals, stage), self.temperatures[stage])

    def predicted(self, totals: NDArray, stage: int = -1) -> NDArray:
        return self.ensemble.classes[self.scores(totals, stage).argmax(axis=1)]
