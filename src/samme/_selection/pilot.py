"""Choose the default tree and its rate, by trials of the rungs of a ladder."""

from math import log2

from scipy.special import entr

from samme._selection.ladder import LADDERS
from samme._selection.trial import Testbed, Trial

N_ROUNDS = 25  # of a trial
# After the first rung: each one, and those that must be in the lead for it to be tried.
ORDER = (3, {0}), (4, {0, 3}), (2, {3}), (1, {0, 2})
# Deep trees gain most from the full fit's further rounds and rows. So the first rung's
# loss is lowered by a share of what it has gained, or of what is left if that is less,
# and each later rung's by half the share before. The share grows as the table doubles.
CREDIT, CREDIT_PER_DOUBLING = 0.08, 0.03
TIE = 0.3  # standard errors, within which the simpler tree wins
CLEAN = 0.15  # of the base rate's loss: if less is left, labels are clean
COSTLY = 200_000  # rows times classes, past which such labels get only one trial


class Pilot:
    def __init__(self, testbed: Testbed, recurring: float, n_times_more: float) -> None:
        """The table has `n_times_more` rows than the trials. The share `recurring` of
        new rows will be copies of its own, which only the deepest trees recall.
        """
        self.testbed, self.recurring = testbed, recurring
        self.credit = CREDIT + CREDIT_PER_DOUBLING * log2(n_times_more)
        self.rungs = LADDERS[testbed.config.rule.name]
        self.base_loss = float(entr(testbed.held_out.shares).sum())
        self.trials: dict[int, Trial] = {}

    def choose(self) -> Trial:
        is_clean = self._loss(0) <= CLEAN * self.base_loss
        n_rows = sum(len(rows.labels) for rows in self.testbed.all_folds[0])
        if not (is_clean and n_rows * len(self.testbed.classes) > COSTLY):
            for number, leaders in ORDER[-1:] if is_clean else ORDER:
                if number < len(self.rungs) and self._best() in leaders:
                    self._loss(number)
        return self.trials[self._best()]

    def _best(self) -> int:
        lowest = min(self.trials, key=self._expected_loss)
        return max(n for n in self.trials if not self._is_behind(n, lowest))

    def _is_behind(self, number: int, other: int) -> bool:
        gap = self._expected_loss(number) - self._expected_loss(other)
        losses = [self.trials[n].losses(N_ROUNDS) for n in (number, other)]
        return gap > TIE * self.testbed.held_out.gain(*losses)[1]

    def _expected_loss(self, number: int) -> float:
        """Of the full fit."""
        loss = self._loss(number)
        loss -= self.credit / 2**number * min(loss, max(self.base_loss - loss, 0))
        return loss * (1 - self.recurring * (self.rungs[number].min_samples_leaf <= 2))

    def _loss(self, number: int) -> float:
        """Of the rung's trial, which is run when this is first asked."""
        if number not in self.trials:
            self.trials[number] = Trial(self.testbed, self.rungs[number])
        return float(
            self.testbed.held_out.weights @ self.trials[number].losses(N_ROUNDS)
        )
