"""Warn when boosting has made the model worse."""

from math import sqrt

from sklearn.exceptions import ConvergenceWarning

from samme._algorithm.loop import Round
from samme._model.totals import TrainSample
from samme._warnings import warn

# A rise of the error that is worth a warning: so much, and so many standard errors.
LEAST_RISE, RISE_IN_ERRORS = 0.05, 2


class DivergenceCheck:
    """A control that follows the training error on a sample of rows.

    The loss cannot stand in for it: with three classes or more, the loss can fall in
    every round while the error climbs.
    """

    def __init__(self, train_sample: TrainSample) -> None:
        self.train_sample, self.lowest = train_sample, 1.0

    def state(self) -> float:
        """Return the lowest error so far, for a warm start."""
        return self.lowest

    def restore(self, state: float) -> None:
        """Take back what `state` gave."""
        self.lowest = state

    def __call__(self, done: Round) -> None:
        """Note the error after some of the rounds."""
        # Four looks per doubling of the rounds: each costs as much as a small tree.
        if done.number % (1 << max(done.number.bit_length() - 3, 0)) == 0:
            self.lowest = min(self.lowest, self.train_sample.error)

    def warn(self, asked: float | str) -> None:
        """Warn if the error has clearly risen, or the `asked` rate is too high."""
        chosen = self.train_sample.ensemble.rule.learning_rate
        learning_rate = chosen if isinstance(asked, str) else asked
        error = self.train_sample.error
        noise = sqrt(abs(error * (1 - error)) / len(self.train_sample.row_numbers))
        if error > self.lowest + max(LEAST_RISE, RISE_IN_ERRORS * noise):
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
