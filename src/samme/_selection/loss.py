"""The log loss of held-out rows, and the logits that make it least.

Scores and logits are by class and row.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from samme._algorithm.coding import centre
from samme._types import Floats, Labels

# Priors, which count where rows are few. The scale has a gamma prior. The intercepts
# are a multiple of the logarithms of the class shares, plus an amount for each class.
USUAL_SCALE = 0.35  # of scores whose root mean square length is 1
SCALE_SHAPE = 0.3  # how firmly its prior holds it there, and so above 0
MULTIPLE_DEVIATION, CLASS_DEVIATION = 1.0, 0.2
N_BLOCKS = 48


def with_shares(labels: Labels, weights: Floats, shares: Floats) -> Floats:
    """Weights that sum to 1, and give the classes that are present these shares."""
    weights = weights / np.bincount(labels, weights)[labels] * shares[labels]
    return weights / weights.sum()


class HeldOut:
    """The labels of the held-out rows, weighted to give the classes these shares."""

    def __init__(self, labels: Labels, weights: Floats, shares: Floats) -> None:
        self.labels, self.rows = labels, np.arange(len(labels))
        self.shares, self.is_present = (
            shares,
            np.bincount(labels, None, len(shares)) > 0,
        )
        self.weights = with_shares(labels, weights, shares)

    def losses(self, logits: Floats) -> Floats:
        """Of each row."""
        logits = logits - logits.max(axis=0)
        return np.log(np.exp(logits).sum(axis=0)) - logits[self.labels, self.rows]

    def gain(self, before: Floats, after: Floats) -> tuple[float, float]:
        """The fall in the mean of the rows' losses, and its standard error.

        That comes from blocks of neighbouring rows, whose luck may be shared.
        """
        mean = float(self.weights @ (before - after))
        blocks = self.rows * N_BLOCKS // len(self.rows)
        excess = np.bincount(blocks, self.weights * (before - after - mean))
        return mean, float(np.linalg.norm(excess))

    def best_fit(self, scores: Floats, has_intercepts: bool) -> tuple[Floats, Floats]:
        """The most probable scale of each candidate's scores, and the intercepts.

        A class that is absent has no say, and keeps its share of the probability.
        """
        is_present, intercepts = self.is_present, np.zeros(len(self.shares))
        own = scores[:, self.labels, self.rows] @ self.weights
        shares = self.shares[is_present] / self.shares[is_present].sum()
        present = scores if is_present.all() else scores[:, is_present]
        scales, found = _minimised(present, own, self.weights, shares, has_intercepts)
        intercepts[is_present] = found
        if has_intercepts and not is_present.all():
            logits = np.tensordot(scales, scores, 1) + intercepts[:, None]
            logits -= logsumexp(logits[is_present], axis=0)
            means = logsumexp(logits[~is_present], axis=1, b=self.weights)
            odds = self.shares[~is_present] / self.shares[is_present].sum()
            intercepts[~is_present] = np.log(odds) - means
        return scales, centre(intercepts)


def _minimised(
    scores: Floats, own: Floats, weights: Floats, shares: Floats, has_intercepts: bool
) -> tuple[Floats, Floats]:
    """`own` is each candidate's mean score for the right class."""
    n, n_classes, n_rows = scores.shape
    flat, log_shares = scores.reshape(n, -1), centre(np.log(shares))
    # The unknowns: the scales, the multiple less 1, and the amounts. In these units the
    # loss is about as curved in each, which saves steps.
    precisions = np.r_[
        [0] * n, MULTIPLE_DEVIATION**-2, [CLASS_DEVIATION**-2] * n_classes
    ]
    sizes = np.r_[[1] * n, shares @ (log_shares - shares @ log_shares) ** 2, shares]
    units = (1 + precisions + n_rows * sizes / 4) ** -0.5

    def parts(unknowns: Floats) -> tuple[Floats, Floats]:
        intercepts = (1 + unknowns[n]) * log_shares + unknowns[n + 1 :]
        return unknowns[:n], intercepts * has_intercepts

    def loss_and_slopes(steps: Floats) -> tuple[float, Floats]:
        scales, intercepts = parts(unknowns := units * steps)
        terms = np.dot(scales, flat).reshape(n_classes, -1) + intercepts[:, None]
        top = terms.max(axis=0)
        totals = np.exp(np.subtract(terms, top, out=terms), out=terms).sum(axis=0)
        terms *= weights / totals  # now the weighted probabilities
        loss = weights @ (top + np.log(totals)) - scales @ own - shares @ intercepts
        by_class = (terms.sum(axis=1) - shares) * has_intercepts
        slopes = np.hstack(
            [flat @ terms.ravel() - own, log_shares @ by_class, by_class]
        )
        pulls, ratio = precisions * unknowns, scales.sum() / USUAL_SCALE
        penalty = SCALE_SHAPE * (ratio - np.log(ratio)) + pulls @ unknowns / 2
        pulls[:n] = SCALE_SHAPE * (1 - 1 / ratio) / USUAL_SCALE
        return n_rows * loss + penalty, units * (n_rows * slopes + pulls)

    best = minimize(
        loss_and_slopes,
        np.r_[[1 / n] * n, np.zeros(n_classes + 1)] / units,
        jac=True,
        bounds=[(1e-3, None)] * n + [(None, None)] * (n_classes + 1),
        options={"gtol": 0.02, "ftol": 0},  # in standard errors
    )
    return parts(units * best.x)
