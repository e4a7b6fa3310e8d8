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
        self.scores, self.weights = scores, weights
        self.n_observations = n_observations
        self.n_scales, n_classes, _ = scores.shape
        self.observed = np.append(mean_true_score, class_prior)
        # The scales and then the intercepts are origin + design @ the unknowns.
        self.origin = np.zeros(self.n_scales + n_classes)
        self.precisions = np.empty(0)
        to_intercepts = np.empty((n_classes, 0))
        if has_intercepts:
            self.origin[self.n_scales :] = log_prior = centre(np.log(class_prior))
            to_intercepts = np.column_stack([log_prior, np.eye(n_classes)])
            deviations = np.append(MULTIPLE_DEVIATION, [OFFSET_DEVIATION] * n_classes)
            self.precisions = deviations**-2.0
        self.design = np.eye(len(self.origin), self.n_scales + len(self.precisions))
        self.design[self.n_scales :, self.n_scales :] = to_intercepts

    def coefficients(self, unknowns: Floats) -> Floats:
        """Return the scales and then the intercepts that these unknowns stand for."""
        return self.origin + self.design @ unknowns

    def at(self, unknowns: Floats) -> Derivatives:
        """Return the value and its derivatives at these unknowns."""
        n, n_rows, design = self.n_scales, self.n_observations, self.design
        coefficients = self.coefficients(unknowns)
        log_total, means, covariances = softmax_moments(
            self.scores, coefficients[:n], coefficients[n:], self.weights
        )
        value = n_rows * (log_total - coefficients @ self.observed)
        gradient = n_rows * (means - self.observed) @ design
        # The loss's Hessian is the covariance of what the unknowns multiply.
        hessian = n_rows * design.T @ covariances @ design

        scales, others = unknowns[:n], unknowns[n:]
        value += SCALE_SHAPE * (scales.sum() / USUAL_SCALE - np.log(scales).sum() / n)
        value += self.precisions @ others**2 / 2
        gradient[:n] += SCALE_SHAPE * (1 / USUAL_SCALE - 1 / n / scales)
        gradient[n:] += self.precisions * others
        hessian += np.diag(np.append(SCALE_SHAPE / n / scales**2, self.precisions))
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
    return unknowns[:n_scales], posterior.coefficients(unknowns)[n_scales:]
