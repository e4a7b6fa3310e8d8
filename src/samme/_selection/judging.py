"""Judge the trials' pooled scores by the log loss that new rows can expect."""

from dataclasses import dataclass

from samme._selection import neighbours
from samme._selection.budgets import Budget
from samme._selection.loss import WeightedLabels
from samme._selection.pooling import Mix, Pool
from samme._selection.prepared import Problem
from samme._selection.trial_folds import make_trial_folds
from samme._selection.trials import Trials
from samme._threads import dot
from samme._types import Floats

CLEAR_GAIN = 2  # standard errors, which chance seldom gives


@dataclass(frozen=True, kw_only=True, eq=False)
class CalibratedLoss:
    """The log loss of some scores, at the scale and intercepts that make it least."""

    scale: float
    intercepts: Floats
    mean: float
    by_row: Floats  # for the rows of `Pool.with_recurring`


class Judge:
    """Says how good a mix is after so many rounds, and runs its trials if needed."""

    def __init__(self, pool: Pool) -> None:
        self.pool, self.budget = pool, pool.trials.budget
        self._losses: dict[tuple, CalibratedLoss] = {}
        self._comparisons: dict[tuple, neighbours.Comparison | None] = {}

    @classmethod
    def of(cls, problem: Problem, budget: Budget) -> "Judge":
        """Return a judge of all the problem's folds, on which no trial has run yet."""
        return cls(Pool(Trials(problem, budget), make_trial_folds(problem, budget)))

    def loss(self, mix: Mix, n_rounds: int) -> CalibratedLoss:
        """Return the mix's loss when all held-out rows count as their weights say."""
        key = *mix.items(), n_rounds
        if key not in self._losses:
            self._losses[key] = self.loss_on(self.pool.held_out, mix, n_rounds)
        return self._losses[key]

    def loss_on(self, rows: WeightedLabels, mix: Mix, n_rounds: int) -> CalibratedLoss:
        """Return the mix's loss on the pool's held-out rows, weighted as in `rows`."""
        rows = self.pool.with_recurring(rows)
        scores = self.pool.scores(mix, n_rounds).with_recurring
        (scale,), intercepts = rows.best_fit(scores[None], self.budget.has_intercepts)
        by_row = rows.losses(scale * scores + intercepts[:, None])
        mean = float(dot(by_row, rows.weights))
        return CalibratedLoss(
            scale=scale, intercepts=intercepts, mean=mean, by_row=by_row
        )

    def row_losses(self, mix: Mix, n_rounds: int) -> Floats:
        """Return the mix's calibrated log loss on each row of `Pool.held_out`."""
        return self.loss(mix, n_rounds).by_row[: len(self.pool.held_out.labels)]

    def logits(self, mix: Mix, n_rounds: int) -> Floats:
        """Return the mix's calibrated logits by class, for every held-out row."""
        loss = self.loss(mix, n_rounds)
        scores = self.pool.scores(mix, n_rounds).every_held_out
        return loss.scale * scores + loss.intercepts[:, None]

    def comparison(self, mix: Mix, n_rounds: int) -> neighbours.Comparison | None:
        """Return the mix's loss on blocks and on single rows, if there are both."""
        if self.pool.is_single is None:
            return None
        key = *mix.items(), n_rounds
        if key not in self._comparisons:
            self._comparisons[key] = neighbours.compare(
                self.pool.held_out, self.pool.is_single, self.row_losses(mix, n_rounds)
            )
        return self._comparisons[key]

    def choosing_rows(self, leader: Mix, n_rounds: int) -> WeightedLabels:
        """Return the held-out rows, weighted to choose among rivals of this mix."""
        comparison = self.comparison(leader, n_rounds)
        return neighbours.weighted_to_choose(self.pool.held_out, comparison)

    def calibration_rows(self, mix: Mix, n_rounds: int) -> WeightedLabels:
        """Return the held-out rows, weighted to calibrate this mix."""
        comparison = self.comparison(mix, n_rounds)
        return neighbours.weighted_to_calibrate(self.pool.held_out, comparison)


def is_clear_gain(rows: WeightedLabels, before: Floats, after: Floats) -> bool:
    """Tell whether the rows' losses fell by more than chance would explain."""
    gain, standard_error = rows.mean_and_error(before - after)
    return gain > CLEAR_GAIN * standard_error
