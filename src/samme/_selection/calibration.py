"""Step 5. Give the sum the scale and intercepts that the held-out rows ask for.

They ask them of a trial, whose votes differ in size from the refit's. So the refit's
logits get the mean and the spread that the trial's have, each on its own training rows.
"""

from collections.abc import Callable
from functools import partial
from math import ceil, floor, log2

import numpy as np
from sklearn.exceptions import FitFailedWarning

from samme._algorithm.coding import centre
from samme._algorithm.formulas import n_other_classes
from samme._algorithm.loop import Round
from samme._data.dataset import Part
from samme._model.moments import moments
from samme._model.totals import FollowedRows
from samme._selection.loss import with_shares
from samme._selection.neighbours import rows_that_calibrate
from samme._selection.trials import Trials, Weights
from samme._types import Floats
from samme._warnings import warn

# With more rows and members, the refit does better than a trial, and the more so the
# more the trial overfits. It is made surer by the first share, and by the second of the
# share by which the trial's scores spread less on held-out rows than on its own.
# That second part is only for a trial that stands for a longer run.
LEAST_GROWTH, GROWTH = 0.04, 0.45


def measures(totals: Floats, weights: Floats, has_intercepts: bool) -> Floats:
    """The spread of the scores, and then their mean, if intercepts can move that."""
    squares, mean = moments(totals, weights)
    mean *= has_intercepts
    # 2% of the squared mean stays in, or scores that hardly vary would be blown up.
    spread = max(squares - 0.98 * float(mean @ mean), 0) ** 0.5
    return np.concatenate([[spread or 1.0], mean])


def gauge_of(
    rows: Part, shares: Floats, has_intercepts: bool
) -> Callable[[Floats], Floats]:
    """What measures the totals of these training rows, free of a sample's luck with
    the classes.
    """
    weights = with_shares(rows.labels, rows.weights, shares)
    return partial(measures, weights=weights, has_intercepts=has_intercepts)


def asked_for(trials: Trials, weights: Weights, n_rounds: int) -> Floats:
    """The measures of the trial's logits, at its best scale and intercepts."""
    has_intercepts = trials.budget.has_intercepts
    scores = trials.scores(weights, n_rounds)
    scale, intercepts, *_ = trials.verdict(weights, n_rounds)
    judges = rows_that_calibrate(trials, weights, n_rounds)
    if judges is not trials.held_out:
        (scale,), intercepts = trials.with_recurring(judges).best_fit(
            trials.judged_with_recurring(scores)[None], has_intercepts
        )
    measured = measures(scores.followed, trials.followed.weights, has_intercepts)
    unseen = measures(trials.judged(scores).T.copy(), judges.weights, has_intercepts)
    overfit = max(1 - unseen[0] / measured[0], 0) * (trials.budget.run_length > 0)
    surer = 1 + LEAST_GROWTH + GROWTH * overfit
    base_rate = centre(np.log(trials.problem.shares)) * has_intercepts
    evidence = scale * measured + np.append(0, intercepts - base_rate)
    return surer * evidence + np.append(0, base_rate)


def carried(wanted: Floats, measured: Floats) -> Floats:
    """The scale, and then the intercepts, that give scores the wanted measures."""
    scale = wanted[0] / measured[0]
    logits = wanted - scale * measured
    logits[0] = scale
    return n_other_classes(len(wanted) - 1) * logits


class Calibrator:
    """A control that calibrates each stage of one candidate's refit.

    It asks the trial after 1, 2, 4, 7, 13, 25, 50, ... rounds. Between two of those, it
    interpolates if it `looks_ahead`, and otherwise keeps the earlier answer.
    """

    has_failed = False

    def __init__(
        self,
        ask: Callable[[int], Floats],
        trial_rounds: Callable[[int], float],
        followed: FollowedRows,
        gauge: Callable[[Floats], Floats],
        looks_ahead: bool,
    ) -> None:
        """`trial_rounds` gives the rounds of the trial that stand for a stage."""
        self.ask, self.trial_rounds = ask, trial_rounds
        self.followed, self.gauge, self.looks_ahead = followed, gauge, looks_ahead
        self.stages: list[Floats] = []
        self.answers: list[Floats] = []

    def state(self) -> list:
        return [self.stages.copy(), self.answers.copy()]

    def restore(self, state: list) -> None:
        self.stages, self.answers = map(list, state)

    def __call__(self, done: Round) -> None:
        place = max(log2(self.trial_rounds(done.number) * 32 / 25), 0)
        if not self.looks_ahead:
            place = floor(place)
        try:
            while len(self.answers) <= ceil(place) and not self.has_failed:
                self.answers.append(self.ask(ceil(25 / 32 * 2 ** len(self.answers))))
        except ValueError as error:  # all rows were enough for it, and a fold is not
            self.has_failed, self.stages = True, []
            warn(
                "The estimator cannot be fitted on a part of the rows, so the "
                "temperature is 1, and the probabilities may be too sure. Give more "
                f"rows of each class, or set temperature. Its error was: {error}",
                FitFailedWarning,
            )
        if self.has_failed:
            return
        below, above = self.answers[floor(place)], self.answers[ceil(place)]
        wanted = below + place % 1 * (above - below)
        self.stages.append(carried(wanted, self.gauge(self.followed.totals)))
