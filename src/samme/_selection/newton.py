"""Find the most probable scales and intercepts of some scores, by Newton's method.

scipy's L-BFGS-B and trust-exact take about 2.5 times as long on these problems, of
which a fit solves a dozen. That would add a tenth to the time of a small one.
"""

from typing import NamedTuple

import numpy as np

from samme._algorithm.coding import centre
from samme._selection.softmax import softmax_moments
from samme._types import Floats

# Priors, which count where rows are few. Each scale has a gamma prior. The intercepts
# are a multiple of the logarithms of the class prior, plus an offset for each class.
USUAL_SCALE = 0.35  # of scores whose root mean square length is 1
SCALE_SHAPE = 0.3  # how firmly its prior holds it there, and so above 0
MULTIPLE_DEVIATION = 1.0  # of the normal prior on the multiple, around 1
OFFSET_DEVIATION = 0.2  # of that on each offset, around 0
MOST_STEPS = 100
PRECISION = 0.2  # standard errors. A shorter step is the last, as it is mostly noise
MOST_SHRINKING = 0.9  # of a scale in one step, so that it stays positive


class Derivatives(NamedTuple):
    """A function's value, gradient and Hessian at one point."""

    value: float
    gradient: Floats
    hessian: Floats


class Posterior:
    """The rows' log loss plus the penalties of the priors, as a function to minimise.

    Its unknowns are a scale for each candidate and then, if there are intercepts, the
    multiple less 1 and the offsets.
    """

    def __init__(
        self,
        *,
        scores: Floats,
        mean_true_score: Floats,
        weights: Floats,
        n_observations: float,
        class_prior: Floats,
        has_intercepts: bool,
    ) -> None:
        """Take `scores` by candidate, class and row, and row `weights` that sum to 1.

        `mean_true_score` is each candidate's mean score for the rows' true classes.
        Against the priors, the rows count as `n_observations`.
        """
        self.scores, self.mean_true_score = scores, mean_true_score
        self.weights, self.n_observations = weights, n_observations
        self.class_prior, self.has_intercepts = class_prior, has_intercepts
        self.n_scales, n_classes, _ = scores.shape
        # The intercepts are log_prior + design @ the unknowns after the scales.
        if has_intercepts:
            self.log_prior = centre(np.log(class_prior))
            self.design = np.column_stack([self.log_prior, np.eye(n_classes)])
            deviations = np.append(MULTIPLE_DEVIATION, [OFFSET_DEVIATION] * n_classes)
            self.precisions = deviations**-2.0
        else:
            self.log_prior = np.zeros(n_classes)
            self.design = np.empty((n_classes, 0))
            self.precisions = np.empty(0)

    def intercepts(self, unknowns: Floats) -> Floats:
        """Return the intercept of each class that these unknowns stand for."""
        return self.log_prior + self.design @ unknowns[self.n_scales :]

    def at(self, unknowns: Floats) -> Derivatives:
        """Return the value and its derivatives at these unknowns."""
        n, n_rows, design = self.n_scales, self.n_observations, self.design
        scales, others = unknowns[:n], unknowns[n:]
        intercepts = self.intercepts(unknowns)
        p, log_total, mean_score, covariances = softmax_moments(
            self.scores, scales, intercepts, self.weights
        )
        # The loss's Hessian is the covariance, under p, of what the unknowns multiply.
        value = n_rows * (
            log_total - scales @ self.mean_true_score - self.class_prior @ intercepts
        )
        value += SCALE_SHAPE * (scales.sum() / USUAL_SCALE - np.log(scales).sum() / n)
        gradient = np.append(SCALE_SHAPE * (1 / USUAL_SCALE - 1 / n / scales), others)
        gradient[:n] += n_rows * (mean_score - self.mean_true_score)
        hessian = np.diag(np.append(SCALE_SHAPE / n / scales**2, self.precisions))
        hessian[:n, :n] += n_rows * covariances[:, :n]
        if self.has_intercepts:
            mean_p = self.weights @ p
            among_classes = n_rows * (np.diag(mean_p) - (p.T * self.weights) @ p)
            value += self.precisions @ others**2 / 2
            gradient[n:] = n_rows * (mean_p - self.class_prior) @ design
            gradient[n:] += self.precisions * others
            hessian[:n, n:] = n_rows * covariances[:, n:] @ design
            hessian[n:, :n] = hessian[:n, n:].T
            hessian[n:, n:] += design.T @ among_classes @ design
        return Derivatives(value=float(value), gradient=gradient, hessian=hessian)


def minimise(posterior: Posterior, start: Floats) -> tuple[Floats, Floats]:
    """Return the best scales and intercepts, beginning from the scales `start`."""
    n_scales = posterior.n_scales
    unknowns = np.append(start, np.zeros(len(posterior.precisions)))
    here = posterior.at(unknowns)
    for _ in range(MOST_STEPS):
        step = -np.linalg.solve(here.hessian, here.gradient)
        is_worth_checking = -here.gradient @ step > PRECISION**2
        shrinking = (-step[:n_scales] / unknowns[:n_scales]).max()
        step /= max(1, shrinking / MOST_SHRINKING)
        if not is_worth_checking:
            unknowns += step
            break
        there = posterior.at(unknowns + step)
        while there.value > here.value:
            step /= 2
            there = posterior.at(unknowns + step)
        unknowns += step
        here = there
    return unknowns[:n_scales], posterior.intercepts(unknowns)
