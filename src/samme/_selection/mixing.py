"""Give candidates the weights whose sum of scores has the least held-out log loss."""

from collections.abc import Sequence

import numpy as np

from samme._config.plans import Candidate
from samme._selection.judging import Judge, is_clear_gain
from samme._selection.loss import WeightedLabels
from samme._selection.pooling import Mix

LEAST_WEIGHT = 0.05  # under which a candidate is not worth its members


def best_mix(judge: Judge, candidates: Sequence[Candidate]) -> Mix:
    """Return the weights, which sum to 1, of the candidates that are worth mixing."""
    pool, n_rounds = judge.pool, judge.budget.trial_rounds
    scores = np.array(
        [pool.scores({c: 1.0}, n_rounds).with_recurring for c in candidates]
    )

    def best_on(rows: WeightedLabels) -> Mix:
        """Return the best mix for the held-out rows with these weights."""
        rows = pool.with_recurring(rows)
        scales, _ = rows.best_fit(scores, judge.budget.has_intercepts)
        scales[scales < LEAST_WEIGHT * scales.sum()] = 0
        pairs = zip(candidates, (scales / scales.sum()).tolist(), strict=True)
        return {candidate: weight for candidate, weight in pairs if weight}

    # Which kind of held-out row should choose depends on a first mix's loss on each.
    first = best_on(pool.held_out)
    rows = judge.choosing_rows(first, n_rounds)
    return first if rows is pool.held_out else best_on(rows)


def is_clearly_better(judge: Judge, new: Mix, old: Mix) -> bool:
    """Tell whether the new mix's loss is below the old one's by more than chance."""
    n_rounds = judge.budget.trial_rounds
    return is_clear_gain(
        judge.choosing_rows(new, n_rounds),
        before=judge.row_losses(old, n_rounds),
        after=judge.row_losses(new, n_rounds),
    )
