"""Warn when boosting has made the model worse."""

from math import sqrt

from sklearn.exceptions import ConvergenceWarning

from samme._algorithm.loop import Round
from samme._model.totals import FollowedRows
from samme._warnings import warn


class DivergenceCheck:
    """Follows the training error on a sample of rows.

    The loss cannot stand in for it: with three classes or more, the loss can fall in
    every round while the error climbs.
    """

    def __init__(self, followed: FollowedRows) -> None:
        self.followed, self.lowest = followed, 1.0

    def state(self) -> float:
        return self.lowest

    def restore(self, state: float) -> None:
        self.lowest = state

    def __call__(self, done: Round) -> None:
        # Four looks per doubling of the rounds: each costs as much as a small tree.
        if done.number % (1 << max(done.number.bit_length() - 3, 0)) == 0:
            self.lowest = min(self.lowest, self.followed.error)

    def warn(self, asked: float | str) -> None:
        chosen = self.followed.ensemble.rule.learning_rate
        learning_rate = chosen if isinstance(asked, str) else asked
        error = self.followed.error
        noise = sqrt(abs(error * (1 - error)) / len(self.followed.sample))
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
