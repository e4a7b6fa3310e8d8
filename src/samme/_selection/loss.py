"""The log loss of held-out rows, and the logits that make it least.

Scores and logits are by class and row.
"""

import numpy as np
from scipy.special import logsumexp

from samme._algorithm.coding import centre
from samme._data.heavy_rows import as_evidence, effective_size
from samme._selection.softmax import softmax_moments
from samme._types import Floats, Indices, Labels

# Priors, which count where rows are few. Each scale has a gamma prior. The intercepts
# are a multiple of the logarithms of the class shares, plus an amount for each class.
USUAL_SCALE = 0.35  # of scores whose root mean square length is 1
SCALE_SHAPE = 0.3  # how firmly its prior holds it there, and so above 0
MULTIPLE_DEVIATION, CLASS_DEVIATION = 1.0, 0.2
N_STRETCHES = 48  # of held-out rows, for a standard error
MANY_SCORES = 20_000  # past which every eighth row first finds where to start
MOST_STEPS, PRECISION = 100, 0.2  # the last step is under so many standard errors


def with_shares(labels: Labels, weights: Floats, shares: Floats) -> Floats:
    """Return weights that sum to 1, and give the classes that are present these shares.

    Heavy rows are cut down, since each is evidence only once.
    """
    weights = as_evidence(labels, weights)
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

    def take(self, rows: Indices | slice) -> "HeldOut":
        return HeldOut(self.labels[rows], self.weights[rows], self.shares)

    def reweighted(self, factors: Floats) -> "HeldOut":
        """Return the same rows, with their weights multiplied within each class."""
        return HeldOut(self.labels, factors * self.weights, self.shares)

    def losses(self, logits: Floats) -> Floats:
        """Return the log loss of each row."""
        logits = logits - logits.max(axis=0)
        return np.log(np.exp(logits).sum(axis=0)) - logits[self.labels, self.rows]

    def mean(self, values: Floats) -> tuple[float, float]:
        """Return the mean of a value for each row, and its standard error.

        That comes from stretches of neighbouring rows, whose luck may be shared.
        """
        mean = float(self.weights @ values)
        stretches = self.rows * N_STRETCHES // len(self.rows)
        excess = np.bincount(stretches, self.weights * (values - mean))
        return mean, float(np.linalg.norm(excess))

    def best_fit(self, scores: Floats, has_intercepts: bool) -> tuple[Floats, Floats]:
        """The most probable scale of each candidate's scores, and the intercepts.

        A class that is absent has no say, and keeps its share of the probability.
        """
        is_present, intercepts = self.is_present, np.zeros(len(self.shares))
        own = scores[:, self.labels, self.rows] @ self.weights
        shares = self.shares[is_present] / self.shares[is_present].sum()
        present = scores.compress(is_present, axis=1)
        start = np.full(len(scores), 1 / len(scores))
        if scores[0].size > MANY_SCORES and len(self.rows) >= 64:
            some = self.take(np.s_[::8])
            start = some.best_fit(scores[..., ::8], has_intercepts)[0]
        n_rows = effective_size(self.labels, self.weights)
        scales, found = _minimised(
            present, own, self.weights, n_rows, shares, has_intercepts, start
        )
        intercepts[is_present] = found
        if has_intercepts and not is_present.all():
            logits = np.tensordot(scales, scores, 1) + intercepts[:, None]
            logits -= logsumexp(logits[is_present], axis=0)
            means = logsumexp(logits[~is_present], axis=1, b=self.weights)
            odds = self.shares[~is_present] / self.shares[is_present].sum()
            intercepts[~is_present] = np.log(odds) - means
        return scales, centre(intercepts)


def _minimised(
    scores: Floats,
    own: Floats,
    weights: Floats,
    n_rows: float,
    shares: Floats,
    has_intercepts: bool,
    start: Floats,
) -> tuple[Floats, Floats]:
    """By Newton's method. `own` is each candidate's mean score for the right class.

    Against the priors, the rows count as `n_rows` observations.
    """
    n, n_classes, _ = scores.shape
    log_shares = centre(np.log(shares)) * has_intercepts
    # The unknowns are the scales, the multiple less 1, and the amounts.
    to_intercepts = np.column_stack([log_shares, np.eye(n_classes)])
    deviations = np.append(MULTIPLE_DEVIATION, [CLASS_DEVIATION] * n_classes)
    n_more = (1 + n_classes) * has_intercepts
    to_intercepts, precisions = to_intercepts[:, :n_more], deviations[:n_more] ** -2.0

    def objective(unknowns: Floats) -> tuple[float, Floats, Floats]:
        """Its value, slopes and curvatures."""
        scales, more = unknowns[:n], unknowns[n:]
        intercepts = log_shares + to_intercepts @ more
        p, log_total, means, covariances = softmax_moments(
            scores, scales, intercepts, weights
        )
        loss = n_rows * (log_total - scales @ own - shares @ intercepts)
        loss += SCALE_SHAPE * (scales.sum() / USUAL_SCALE - np.log(scales).sum() / n)
        slopes = np.append(SCALE_SHAPE * (1 / USUAL_SCALE - 1 / n / scales), more)
        slopes[:n] += n_rows * (means - own)
        # The loss's curvature is the covariance, under p, of what the unknowns scale.
        curvatures = np.diag(np.append(SCALE_SHAPE / n / scales**2, precisions))
        curvatures[:n, :n] += n_rows * covariances[:, :n]
        if has_intercepts:
            by_class = weights @ p
            classes = n_rows * (np.diag(by_class) - (p.T * weights) @ p)
            loss += precisions @ more**2 / 2
            slopes[n:] = (
                n_rows * (by_class - shares) @ to_intercepts + precisions * more
            )
            curvatures[:n, n:] = n_rows * covariances[:, n:] @ to_intercepts
            curvatures[n:, :n] = curvatures[:n, n:].T
            curvatures[n:, n:] += to_intercepts.T @ classes @ to_intercepts
        return loss, slopes, curvatures

    unknowns = np.append(start, np.zeros(n_more))
    loss, slopes, curvatures = objective(unknowns)
    for _ in range(MOST_STEPS):
        step = -np.linalg.solve(curvatures, slopes)
        is_last = not -slopes @ step > PRECISION**2
        step /= max(1, (-step[:n] / unknowns[:n]).max() / 0.9)  # scales stay positive
        while not is_last and (new := objective(unknowns + step))[0] > loss:
            step /= 2
        unknowns += step
        if is_last:
            break
        loss, slopes, curvatures = new
    return unknowns[:n], log_shares + to_intercepts @ unknowns[n:]
