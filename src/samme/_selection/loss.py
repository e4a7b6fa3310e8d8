"""The log loss of held-out rows, and the scales and intercepts that make it least.

Scores and logits are by class and row.
"""

import numpy as np
from scipy.special import logsumexp

from samme._algorithm.coding import centre
from samme._data.heavy_rows import as_evidence, effective_size
from samme._selection.newton import Posterior, minimise
from samme._threads import dot
from samme._types import Floats, Indices, Labels

N_ERROR_STRETCHES = 48  # of neighbouring rows, each taken as one independent draw
# With more scores than this, a fit on every few rows first finds where to start, which
# saves most of the steps on all rows.
MANY_SCORES, THINNING = 20_000, 8


def prior_weights(labels: Labels, weights: Floats, class_prior: Floats) -> Floats:
    """Return row weights that sum to 1, and give each class present its prior share.

    Heavy rows are cut down, since each is evidence only once.
    """
    weights = as_evidence(labels, weights)
    weights = weights / np.bincount(labels, weights)[labels] * class_prior[labels]
    return weights / weights.sum()


class WeightedLabels:
    """The labels of some rows, weighted so that the classes have their prior shares."""

    def __init__(self, labels: Labels, weights: Floats, class_prior: Floats) -> None:
        self.labels, self.class_prior = labels, class_prior
        self.weights = prior_weights(labels, weights, class_prior)
        self.rows = np.arange(len(labels))

    def take(self, rows: Indices | slice) -> "WeightedLabels":
        """Return some of the rows, weighted anew."""
        return WeightedLabels(self.labels[rows], self.weights[rows], self.class_prior)

    def reweighted(self, factors: Floats) -> "WeightedLabels":
        """Return the same rows, with their weights multiplied within each class."""
        return WeightedLabels(self.labels, factors * self.weights, self.class_prior)

    def losses(self, logits: Floats) -> Floats:
        """Return the log loss of each row under these logits."""
        logits = logits - logits.max(axis=0)
        return np.log(np.exp(logits).sum(axis=0)) - logits[self.labels, self.rows]

    def mean_and_error(self, values: Floats) -> tuple[float, float]:
        """Return the weighted mean of a value for each row, and its standard error.

        The error comes from stretches of neighbouring rows, whose luck may be shared.
        """
        mean = float(dot(values, self.weights))
        stretches = self.rows * N_ERROR_STRETCHES // len(self.rows)
        excess = np.bincount(stretches, self.weights * (values - mean))
        return mean, float(np.linalg.norm(excess))

    def best_fit(self, scores: Floats, has_intercepts: bool) -> tuple[Floats, Floats]:
        """Return the most probable scale of each candidate, and the intercepts.

        `scores` are by candidate, class and row. The logits are their scaled sum, plus
        the intercepts. A class that no row has keeps its prior share of probability.
        """
        prior = self.class_prior
        is_present = np.bincount(self.labels, minlength=len(prior)) > 0
        start = np.full(len(scores), 1 / len(scores))
        if scores[0].size > MANY_SCORES and len(self.rows) >= THINNING**2:
            thinned = self.take(np.s_[::THINNING])
            start, _ = thinned.best_fit(scores[..., ::THINNING], has_intercepts)
        posterior = Posterior(
            scores=scores.compress(is_present, axis=1),
            mean_true_score=dot(scores[:, self.labels, self.rows], self.weights),
            weights=self.weights,
            n_observations=effective_size(self.labels, self.weights),
            class_prior=prior[is_present] / prior[is_present].sum(),
            has_intercepts=has_intercepts,
        )
        intercepts = np.zeros(len(prior))
        scales, intercepts[is_present] = minimise(posterior, start)
        if has_intercepts and not is_present.all():
            logits = np.tensordot(scales, scores, 1) + intercepts[:, None]
            logits -= logsumexp(logits[is_present], axis=0)
            log_mean_odds = logsumexp(logits[~is_present], axis=1, b=self.weights)
            prior_odds = prior[~is_present] / prior[is_present].sum()
            intercepts[~is_present] = np.log(prior_odds) - log_mean_odds
        return scales, centre(intercepts)
