"""Step 3. Give the candidates the weights with the least log loss on held-out rows."""

from collections.abc import Sequence
from math import ceil, log2

import numpy as np

from samme._config.bases import Candidate
from samme._selection.loss import HeldOut
from samme._selection.neighbours import rows_that_choose
from samme._selection.trials import Trials, Weights
from samme._types import Floats

LEAST_WEIGHT = 0.05  # that is worth its members
TIE = 0.3  # standard errors, within which the first rung listed wins
CLEAR = 2  # standard errors, that chance seldom gives
FIRST_LOOK = 7  # rounds, after which a rung that is clearly behind is dropped
# Where the cheapest rung is still learning, deeper ones gain more from the refit's
# further rounds and rows. Each step up earns this share of its second half's gain.
CREDIT = 0.25
PRICE = 0.002  # the share of the loss that twice the work must save


def best(trials: Trials) -> int:
    """The number of the one rung to keep."""
    rungs = trials.budget.candidates

    def near_the_lead(numbers: Sequence[int], n_rounds: int, by: float) -> list[int]:
        trials.run([rungs[i] for i in numbers], n_rounds)
        halfway, last = (
            trials.verdict({rungs[0]: 1}, n) for n in (ceil(n_rounds / 2), n_rounds)
        )
        credit = CREDIT * max(halfway.loss - last.loss, 0)
        verdicts = {i: trials.verdict({rungs[i]: 1}, n_rounds) for i in numbers}
        favourite = min(numbers, key=lambda i: round(verdicts[i].loss, 9))
        judges = rows_that_choose(trials, {rungs[favourite]: 1}, n_rounds)
        row_weights, expected = trials.with_recurring(judges).weights, {}
        for i, verdict in verdicts.items():
            loss = row_weights @ verdict.losses - i * credit
            expected[i] = round(loss * (1 + PRICE) ** log2(1 + verdict.work), 9)
        lead = min(numbers, key=expected.__getitem__)
        losses = {i: trials.losses({rungs[i]: 1}, n_rounds) for i in numbers}
        errors = {i: judges.mean(losses[i] - losses[lead])[1] for i in numbers}
        return [i for i in numbers if expected[i] - expected[lead] <= by * errors[i]]

    hopeful = [0]
    for number in range(1, len(rungs)):
        if number - 1 in hopeful:  # or else a still deeper one has no chance
            hopeful = near_the_lead([*hopeful, number], FIRST_LOOK, CLEAR)
    # The cheapest is boosted to the end in any case, for the credits.
    number = near_the_lead(sorted({0, *hopeful}), trials.budget.n_rounds, TIE)[0]
    trials.forget_all_but(rungs[number])
    return number


def mix(trials: Trials, candidates: Sequence[Candidate]) -> Weights:
    """Return the weights, which sum to 1, of the candidates that are worth mixing."""
    n_rounds, has_intercepts = trials.budget.n_rounds, trials.budget.has_intercepts
    outcomes = [trials.scores({candidate: 1}, n_rounds) for candidate in candidates]
    scores = np.array([trials.judged_with_recurring(outcome) for outcome in outcomes])

    def best_for(judges: HeldOut) -> Weights:
        scales = trials.with_recurring(judges).best_fit(scores, has_intercepts)[0]
        scales[scales < LEAST_WEIGHT * scales.sum()] = 0
        pairs = zip(candidates, (scales / scales.sum()).tolist(), strict=True)
        return {candidate: weight for candidate, weight in pairs if weight}

    weights = best_for(trials.held_out)
    judges = rows_that_choose(trials, weights, n_rounds)
    return weights if judges is trials.held_out else best_for(judges)


def is_clear_gain(judges: HeldOut, before: Floats, after: Floats) -> bool:
    """Tell whether the rows' losses fell by more than chance would explain."""
    gain, error = judges.mean(before - after)
    return gain > CLEAR * error
