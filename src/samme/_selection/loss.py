"""The log loss of held-out rows, and the logits that make it least.

Scores and logits are by class and row.
"""

import numpy as np
from scipy.special import logsumexp

from samme._algorithm.coding import centre
from samme._types import Floats, Labels

# Priors, which count where rows are few. Each scale has a gamma prior. The intercepts
# are a multiple of the logarithms of the class shares, plus an amount for each class.
USUAL_SCALE = 0.35  # of scores whose root mean square length is 1
SCALE_SHAPE = 0.3  # how firmly its prior holds it there, and so above 0
MULTIPLE_DEVIATION, CLASS_DEVIATION = 1.0, 0.2
N_BLOCKS = 48
MOST_STEPS, PRECISION = 100, 0.2  # the last step is under so many standard errors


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
    """By Newton's method. `own` is each candidate's mean score for the right class."""
    n, n_classes, n_rows = scores.shape
    log_shares = centre(np.log(shares)) * has_intercepts
    # The unknowns are the scales, the multiple less 1, and the amounts.
    to_intercepts = np.column_stack([log_shares, np.eye(n_classes)])
    deviations = np.append(MULTIPLE_DEVIATION, [CLASS_DEVIATION] * n_classes)
    n_more = (1 + n_classes) * has_intercepts
    to_intercepts, precisions = to_intercepts[:, :n_more], deviations[:n_more] ** -2.0

    def loss_and_p(unknowns: Floats) -> tuple[float, Floats]:
        scales, more = unknowns[:n], unknowns[n:]
        intercepts = log_shares + to_intercepts @ more
        terms = (scales @ scores.reshape(n, -1)).reshape(n_classes, -1)
        terms += intercepts[:, None]
        top = terms.max(axis=0)
        totals = np.exp(np.subtract(terms, top, out=terms), out=terms).sum(axis=0)
        loss = weights @ (top + np.log(totals)) - scales @ own - shares @ intercepts
        prior = SCALE_SHAPE * (scales.sum() / USUAL_SCALE - np.log(scales).sum() / n)
        return n_rows * loss + prior + precisions @ more**2 / 2, terms / totals

    def slopes_and_curvatures(unknowns: Floats, p: Floats) -> tuple[Floats, Floats]:
        scales, masses = unknowns[:n], p * (n_rows * weights)
        # The loss's curvature is the covariance, under p, of what the unknowns scale.
        apart = scores - (expected := np.einsum("ckr,kr->cr", scores, p))[:, None]
        weighted, by_class = apart * masses, masses.sum(axis=1)
        curvatures = np.diag(np.append(SCALE_SHAPE / n / scales**2, precisions))
        curvatures[:n, :n] += weighted.reshape(n, -1) @ apart.reshape(n, -1).T
        if has_intercepts:
            curvatures[:n, n:] = weighted.sum(axis=2) @ to_intercepts
            curvatures[n:, :n] = curvatures[:n, n:].T
            classes = np.diag(by_class) - masses @ p.T
            curvatures[n:, n:] += to_intercepts.T @ classes @ to_intercepts
        pulls = SCALE_SHAPE * (1 / USUAL_SCALE - 1 / n / scales)
        slopes = np.append(
            n_rows * (expected @ weights - own) + pulls,
            (by_class - n_rows * shares) @ to_intercepts + precisions * unknowns[n:],
        )
        return slopes, curvatures

    unknowns = np.append([1 / n] * n, np.zeros(n_more))
    loss, p = loss_and_p(unknowns)
    for _ in range(MOST_STEPS):
        slopes, curvatures = slopes_and_curvatures(unknowns, p)
        step = -np.linalg.solve(curvatures, slopes)
        is_last = not -slopes @ step > PRECISION**2
        step /= max(1, (-step[:n] / unknowns[:n]).max() / 0.9)  # scales stay positive
        while not is_last and (new := loss_and_p(unknowns + step))[0] > loss:
            step /= 2
        unknowns += step
        if is_last:
            break
        loss, p = new
    return unknowns[:n], log_shares + to_intercepts @ unknowns[n:]
