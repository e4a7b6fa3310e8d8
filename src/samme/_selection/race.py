"""Keep the one candidate with the least expected loss, at little cost in trials."""

from collections.abc import Sequence
from math import ceil, log2

from samme._selection.judging import Judge
from samme._threads import dot

# After a first look of so many rounds, a candidate is dropped if it is so many standard
# errors behind. Deep trees are slow, and mostly lose early where they lose at all.
FIRST_LOOK, CLEARLY_BEHIND = 7, 2
TIE = 0.3  # standard errors, within which the cheaper candidate wins
# Where the cheapest candidate is still learning, deeper ones gain more from the refit's
# further rounds and rows. Each step up earns this share of its second half's gain.
DEPTH_CREDIT = 0.25
PRICE_OF_WORK = 0.002  # the share of the loss that twice the work must save
N_DIGITS = 9  # of a loss that count, so that rounding errors decide nothing


def run_race(judge: Judge) -> int:
    """Return the position of the best of the budget's candidates.

    They are listed from the cheapest to the deepest.
    """
    candidates = judge.budget.candidates
    hopeful = [0]
    for number in range(1, len(candidates)):
        if number - 1 in hopeful:  # or else a still deeper one has no chance
            hopeful = _near_the_lead(
                judge, [*hopeful, number], n_rounds=FIRST_LOOK, margin=CLEARLY_BEHIND
            )
    # The cheapest is boosted to the end in any case, since the credit comes from it.
    finalists = sorted({0, *hopeful})
    best = _near_the_lead(judge, finalists, judge.budget.trial_rounds, margin=TIE)[0]
    judge.pool.trials.forget_all_but(candidates[best])
    return best


def _near_the_lead(
    judge: Judge, numbers: Sequence[int], n_rounds: int, margin: float
) -> list[int]:
    """Return those of the numbered candidates that are close to the best of them.

    Their expected loss after `n_rounds` is within `margin` standard errors of it.
    """
    pool, candidates = judge.pool, judge.budget.candidates
    pool.trials.run([candidates[i] for i in numbers], pool.folds, n_rounds)
    alone = {i: {candidates[i]: 1.0} for i in [0, *numbers]}
    halfway = judge.loss(alone[0], ceil(n_rounds / 2)).mean
    credit = DEPTH_CREDIT * max(halfway - judge.loss(alone[0], n_rounds).mean, 0)

    losses = {i: judge.loss(alone[i], n_rounds) for i in numbers}
    favourite = min(numbers, key=lambda i: round(losses[i].mean, N_DIGITS))
    rows = judge.choosing_rows(alone[favourite], n_rounds)
    row_weights = pool.with_recurring(rows).weights
    expected = {}
    for i in numbers:
        loss = float(dot(losses[i].by_row, row_weights)) - i * credit
        work = sum(result.work for result in pool.results(candidates[i], n_rounds))
        expected[i] = round(loss * (1 + PRICE_OF_WORK) ** log2(1 + work), N_DIGITS)

    leader = min(numbers, key=lambda i: expected[i])
    near = []
    for i in numbers:
        differences = judge.row_losses(alone[i], n_rounds) - judge.row_losses(
            alone[leader], n_rounds
        )
        _, standard_error = rows.mean_and_error(differences)
        if expected[i] - expected[leader] <= margin * standard_error:
            near.append(i)
    return near
