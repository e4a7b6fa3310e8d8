"""Choose the default tree and its rate, by trials of the rungs of a ladder."""

from math import log2

from scipy.special import entr

from samme._selection.ladder import LADDERS
from samme._selection.trial import Testbed, Trial

DEEPEST, DEEP, MIDDLE, SMALL, SMALLEST = range(5)  # the rungs
# After the first rung: each one, and those that must be in the lead for it to be tried.
ORDER = (
    (SMALL, {DEEPEST}),
    (SMALLEST, {DEEPEST, SMALL}),
    (MIDDLE, {SMALL}),
    (DEEP, {DEEPEST, MIDDLE}),
)
N_ROUNDS = 25  # of a trial
# A trial ends at this round if it is then so many standard errors behind. Small trees
# are spared that, since they start slowly and cost little.
FIRST_LOOK, HOPELESS = 8, 3
# Deep trees gain most from the full fit's further rounds and rows. So the first rung's
# loss is lowered by a share of what it has gained, or of what is left if that is less,
# and the later rungs' by shares that fall evenly to 0.
CREDIT = 0.08
CREDIT_PER_DOUBLING = 0.03  # of the table past the trials' rows, for the first rung
TIE = 0.3  # standard errors, within which the simpler tree wins
CLEAN = 0.15  # of the base rate's loss: if less is left, labels are clean
COSTLY = 200_000  # rows times classes, past which such labels get only one trial


class Pilot:
    def __init__(self, testbed: Testbed, recurring: float, n_times_more: float) -> None:
        """The table has `n_times_more` rows than the trials. The share `recurring` of
        new rows will be copies of its own, which only the deepest trees recall.
        """
        self.testbed, self.recurring = testbed, recurring
        self.n_doublings = log2(n_times_more)
        self.rungs = LADDERS[testbed.config.rule.name]
        self.base_loss = float(entr(testbed.held_out.shares).sum())
        self.trials: dict[int, Trial] = {}

    def choose(self) -> Trial:
        is_clean = self._loss(DEEPEST, FIRST_LOOK) <= CLEAN * self.base_loss
        n_rows = sum(len(rows.labels) for rows in self.testbed.all_folds[0])
        is_costly = n_rows * len(self.testbed.classes) > COSTLY
        order = [step for step in ORDER if step[0] < len(self.rungs)]
        if is_clean:
            order = [] if is_costly else order[-1:]
        starts_small = len(order) > 1 and self._is_hopeless(DEEPEST, SMALL)
        finished = [SMALL if starts_small else DEEPEST]
        for number, leaders in order:
            best = self._best(finished)
            if best in leaders and not self._is_hopeless(number, best):
                finished.append(number)
        return self._trial(self._best(finished))

    def _best(self, numbers: list[int]) -> int:
        lowest = min(numbers, key=lambda n: self._expected_loss(n, N_ROUNDS))
        return max(n for n in numbers if not self._is_behind(n, lowest, N_ROUNDS, TIE))

    def _is_hopeless(self, number: int, other: int) -> bool:
        return number < SMALL and self._is_behind(number, other, FIRST_LOOK, HOPELESS)

    def _is_behind(self, number: int, other: int, n_rounds: int, by: float) -> bool:
        own, theirs = (self._expected_loss(n, n_rounds) for n in (number, other))
        losses = [self._trial(n).losses(n_rounds) for n in (number, other)]
        return own - theirs > by * self.testbed.held_out.gain(*losses)[1]

    def _expected_loss(self, number: int, n_rounds: int) -> float:
        """Of the full fit."""
        loss = self._loss(number, n_rounds)
        credit = CREDIT * (1 - number / SMALLEST)
        credit += CREDIT_PER_DOUBLING * self.n_doublings * (number == DEEPEST)
        loss -= credit * min(loss, max(self.base_loss - loss, 0))
        return loss * (1 - self.recurring * (self.rungs[number].min_samples_leaf <= 2))

    def _loss(self, number: int, n_rounds: int) -> float:
        losses = self._trial(number).losses(n_rounds)
        return float(self.testbed.held_out.weights @ losses)

    def _trial(self, number: int) -> Trial:
        if number not in self.trials:
            self.trials[number] = Trial(self.testbed, self.rungs[number])
        return self.trials[number]
