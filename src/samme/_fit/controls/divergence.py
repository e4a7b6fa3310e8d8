"""Warn when boosting has made the model worse."""

from math import sqrt

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from samme._algorithm.loop import Round
from samme._data.dataset import Part
from samme._model.ensemble import Ensemble
from samme._warnings import warn


class DivergenceCheck:
    """Follows the training error on a sample of rows.

    The loss cannot stand in for it: with three classes or more, the loss can fall in
    every round while the error climbs.
    """

    def __init__(self, ensemble: Ensemble, train: Part, sample: NDArray) -> None:
        self.ensemble, self.train, self.sample = ensemble, train, sample
        self.labels, weights = train.labels[sample], train.weights[sample]
        self.weights = weights / weights.sum()
        self.totals, self.lowest = np.zeros((len(sample), len(ensemble.classes))), 1.0

    def state(self) -> float:
        return self.lowest

    def restore(self, state: float) -> None:
        self.lowest = state
        self.totals = self.ensemble.totals_so_far(self.train.take(self.sample).X)

    @property
    def error(self) -> float:
        return float(self.weights[self.totals.argmax(axis=1) != self.labels].sum())

    def __call__(self, done: Round) -> None:
        done.votes.add_to(self.totals, done.fit.share_rows(self.sample))
        # Four looks per doubling of the rounds: each costs as much as a small tree.
        if done.number % (1 << max(done.number.bit_length() - 3, 0)) == 0:
            self.lowest = min(self.lowest, self.error)

    def warn(self, asked: float | str) -> None:
        chosen = self.ensemble.rule.learning_rate
        learning_rate = chosen if isinstance(asked, str) else asked
        error = self.error
        noise = sqrt(abs(error * (1 - error)) / len(self.sample))
        if error > self.lowest + max(0.05, 2 * noise):
            problem = (
                f"With learning_rate={learning_rate}, the training error rose from "
                f"{self.lowest:.1%} at an earlier stage to {error:.1%} at the end. "
                "Lower learning_rate, use a stronger estimator, or set "
                "early_stopping=True."
            )
        elif learning_rate >= 2:
            problem = (
                f"At learning_rate={learning_rate}, each round overshoots by as much "
                "as it corrects, or more, so boosting may diverge. Use a rate below 2."
            )
        else:
            return
        warn(problem, ConvergenceWarning)
