"""Give the refit's scores the scale and intercepts that the held-out rows ask for.

They ask them of a trial, whose votes differ in size from the refit's. So the refit's
logits get the mean and the spread that the trial's have, each on its own training rows.
"""

from typing import NamedTuple

import numpy as np

from samme._algorithm.coding import centre
from samme._algorithm.formulas import n_other_classes
from samme._model.moments import moments
from samme._selection.judging import Judge
from samme._selection.pooling import Mix
from samme._types import Floats

# With more rows and members, the refit does better than a trial, so its scores are
# inflated by this share.
LEAST_INFLATION = 0.04
# It does the better, the more the trial overfits. If the trial stands for a longer run,
# the inflation grows by this much of the share by which the trial's scores spread less
# on held-out rows than on its own.
INFLATION_PER_OVERFIT = 0.45
# Of the squared mean, the rest stays in the spread. Otherwise scores that hardly vary
# would be blown up.
MEAN_TAKEN_OUT = 0.98


class Moments(NamedTuple):
    """The size of some rows' centred scores."""

    spread: float  # the root mean square distance from the mean
    mean: Floats  # by class; 0 if the calibration has no intercepts to move it


class Affine(NamedTuple):
    """A calibration, which turns the sum F of the votes into scale * F + intercepts."""

    scale: float
    intercepts: Floats


def score_moments(totals: Floats, weights: Floats, has_intercepts: bool) -> Moments:
    """Return the moments of the scores with these totals, by row and class.

    The rows' weights sum to 1.
    """
    mean_square, mean = moments(totals, weights)
    if not has_intercepts:
        mean[:] = 0
    spread = max(mean_square - MEAN_TAKEN_OUT * float(mean @ mean), 0) ** 0.5
    return Moments(spread=spread or 1.0, mean=mean)


def target_moments(judge: Judge, mix: Mix, n_rounds: int) -> Moments:
    """Return the moments that the refit's logits should have on its training rows.

    They are those of the mix's trials after `n_rounds`, once calibrated, and inflated.
    """
    pool, has_intercepts = judge.pool, judge.budget.has_intercepts
    rows = judge.calibration_rows(mix, n_rounds)
    best = judge.loss(mix, n_rounds)
    if rows is not pool.held_out:
        best = judge.loss_on(rows, mix, n_rounds)
    scores = pool.scores(mix, n_rounds)
    seen = score_moments(scores.train_sample, pool.train_sample.weights, has_intercepts)

    inflation = 1 + LEAST_INFLATION
    if judge.budget.run_length:
        unseen = score_moments(scores.held_out.T.copy(), rows.weights, has_intercepts)
        inflation += INFLATION_PER_OVERFIT * max(1 - unseen.spread / seen.spread, 0)

    # Only what the trees have learnt is inflated, and not the base rate.
    base_rate = np.zeros(len(rows.class_prior))
    if has_intercepts:
        base_rate = centre(np.log(rows.class_prior))
    evidence = best.scale * seen.mean + (best.intercepts - base_rate)
    return Moments(
        spread=inflation * (best.scale * seen.spread),
        mean=inflation * evidence + base_rate,
    )


def match_moments(measured: Moments, target: Moments) -> Affine:
    """Return the calibration that gives scores of one size logits of the target's."""
    scale = target.spread / measured.spread
    # The paper's scores are K - 1 times the logits.
    per_logit = n_other_classes(len(target.mean))
    return Affine(
        scale=per_logit * scale,
        intercepts=per_logit * (target.mean - scale * measured.mean),
    )
