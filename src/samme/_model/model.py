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
from samme._model.linear import LinearMember
from samme._types import Table

# In logits. A class that is this far behind has a probability that rounds to nothing.
OUT_OF_THE_RACE = 50


class Calibration(NamedTuple):
    """By stage, what the sum of the members' votes is multiplied by and moved by."""

    scales: NDArray
    intercepts: NDArray  # also by class


@dataclass(eq=False, repr=False)
class Model:
    """All that a fitted booster predicts with.

    A *stage* is the model after some rounds: stage 0 has one member, and -1 all.
    *Totals* are the sums of the votes, by row and class.
    """

    ensemble: Ensemble  # the boosted members
    schema: Schema
    temperatures: NDArray  # one for each stage
    log_class_weights: NDArray
    calibration: Calibration | None = None  # of the default tree
    linear_members: tuple[LinearMember, ...] = ()  # which a mix adds to the ensemble

    def totals(self, X: Table, n_jobs: int | None = 1) -> NDArray:
        """Return the totals of every ensemble's votes on X, as the schema gives it."""
        totals = self.ensemble.totals(X, n_jobs)
        for member in self.linear_members:
            totals += member.totals(X)
        return totals

    def importances(self) -> NDArray:
        """Return the importance of each column that the members read."""
        importances = self.ensemble.importances()
        if not self.linear_members:
            return importances
        linear = sum(m.importances(len(importances)) for m in self.linear_members)
        # The trees have the weight that the linear members leave.
        return linear + (1 - np.sum(linear)) * importances / (importances.sum() or 1)

    def widest_gap(self) -> float:
        """Return the most by which the totals can prefer one class to another."""
        linear = sum(member.widest_gap() for member in self.linear_members)
        return self.ensemble.widest_gap() + linear

    def with_classes_ruled_out(self) -> Self:
        """Return the model in which a class of weight 0 loses whatever the votes."""
        shift = self.log_class_weights.copy()
        if (is_ruled_out := shift <= np.log(np.finfo(float).tiny)).any():
            widest = self.widest_gap()
            if calibration := self.calibration:
                widest = widest * calibration.scales.max() + np.ptp(
                    calibration.intercepts
                )
            widest /= n_other_classes(len(shift)) * self.temperatures.min()
            lowest = shift[~is_ruled_out].min(initial=0)
            shift[is_ruled_out] += lowest - 2 * widest - OUT_OF_THE_RACE
        return replace(self, log_class_weights=shift)

    def first(self, n_members: int) -> Self:
        """Return the model as it was after so many rounds."""
        calibration = self.calibration
        if calibration is not None:
            calibration = Calibration(
                scales=calibration.scales[:n_members],
                intercepts=calibration.intercepts[:n_members],
            )
        return replace(
            self,
            ensemble=self.ensemble.first(n_members),
            temperatures=self.temperatures[:n_members],
            calibration=calibration,
        )

    def scale(self, stage: int = -1) -> float:
        """Return what the centred totals are multiplied by at this stage."""
        return self.calibration.scales[stage] if self.calibration else 1.0

    def shift(self, stage: int = -1) -> NDArray:
        """Return each class's score at this stage where no vote has been cast."""
        shift = prior_shift(self.log_class_weights, self.temperatures[stage])
        return shift + self.calibration.intercepts[stage] if self.calibration else shift

    def scores(self, totals: NDArray, stage: int = -1) -> NDArray:
        """Return the calibrated scores f, which sum to 0, of a stage's totals."""
        scores = centre(totals)
        if self.calibration:
            scores *= self.scale(stage)
        if self.calibration or self.log_class_weights.any():
            scores += self.shift(stage)
        return scores

    def log_probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        """Return the logarithms of the class probabilities of a stage's totals."""
        return log_probabilities(self.scores(totals, stage), self.temperatures[stage])

    def probabilities(self, totals: NDArray, stage: int = -1) -> NDArray:
        """Return the class probabilities of a stage's totals."""
        return probabilities(self.scores(totals, stage), self.temperatures[stage])

    def predicted(self, totals: NDArray, stage: int = -1) -> NDArray:
        """Return each row's label with the highest score, from a stage's totals."""
        return self.ensemble.classes[self.scores(totals, stage).argmax(axis=1)]
