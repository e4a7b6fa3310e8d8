"""Step 3. Give the candidates the weights with the least log loss on held-out rows."""

from collections.abc import Sequence

import numpy as np

from samme._config.bases import Candidate
from samme._selection.trials import Trials, Weights
from samme._types import Floats

LEAST_WEIGHT = 0.05  # that is worth its members
TIE = 0.3  # standard errors, within which the first rung listed wins
CLEAR = 2  # standard errors, that chance seldom gives
FIRST_LOOK = 7  # rounds, after which a rung that is clearly behind is dropped
# The deeper a rung, the more it gains from the refit's further rounds and rows. Its
# loss is lowered by this share of what it has gained, or of what is left if less.
CREDITS = 0, 0.045, 0.06


def best(trials: Trials) -> int:
    """The number of the one rung to keep."""
    rungs, held_out = trials.budget.candidates, trials.held_out
    base_loss = -float(held_out.shares @ np.log(held_out.shares))
    # New rows may copy training rows, as no held-out row does. Deep trees recall them.
    recalled = trials.problem.observed.recurring * np.sign(CREDITS)

    def near_the_lead(numbers: Sequence[int], n_rounds: int, by: float) -> list[int]:
        trials.run([rungs[i] for i in numbers], n_rounds)
        losses, expected = {}, {}
        for i in numbers:
            losses[i] = trials.losses({rungs[i]: 1}, n_rounds)
            loss = float(held_out.weights @ losses[i])
            loss -= CREDITS[i] * min(loss, max(base_loss - loss, 0))
            expected[i] = round(loss * (1 - recalled[i]), 9)
        lead = min(numbers, key=expected.__getitem__)
        errors = {i: held_out.gain(losses[i], losses[lead])[1] for i in numbers}
        return [i for i in numbers if expected[i] - expected[lead] <= by * errors[i]]

    hopeful = near_the_lead(range(len(rungs)), FIRST_LOOK, CLEAR)
    return near_the_lead(hopeful, trials.budget.n_rounds, TIE)[0]


def mix(trials: Trials, candidates: Sequence[Candidate]) -> Weights:
    budget = trials.budget
    scores = np.array(
        [trials.scores({own: 1}, budget.n_rounds).held_out for own in candidates]
    )
    judged = scores.compress(trials.is_judged, axis=2)
    scales = trials.held_out.best_fit(judged, budget.has_intercepts)[0]
    scales[scales < LEAST_WEIGHT * scales.sum()] = 0
    pairs = zip(candidates, (scales / scales.sum()).tolist(), strict=True)
    return {candidate: weight for candidate, weight in pairs if weight}


def is_clear_gain(trials: Trials, before: Floats, after: Floats) -> bool:
    gain, error = trials.held_out.gain(before, after)
    return gain > CLEAR * error
