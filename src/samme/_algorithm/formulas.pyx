"""The formulas of SAMME and SAMME.R, for the readable loop and the compiled one.

The names follow Zhu, Rosset, Zou and Hastie, "Multi-class AdaBoost" (2006).
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport log

cdef double ROUNDING = 1e-12


cpdef Py_ssize_t n_other_classes(Py_ssize_t n_classes) noexcept nogil:
    """K - 1. With one class every score is 0, and 1 keeps the formulas defined."""
    return max(n_classes - 1, 1)


cpdef double samme_alpha(
    double error, double heaviest, double n_rows, Py_ssize_t n_classes, double rate
) noexcept nogil:
    """0 for a member that is no better than chance.

    A perfect one counts half a row of n + 1 as wrong, and weighs no less than the
    heaviest member before it.
    """
    if error > 0 and error >= 1 - 1.0 / n_classes - ROUNDING:
        return 0
    cdef double wrong = error if error else 0.5 / (n_rows + 1)
    cdef double odds = (1 - wrong) / wrong
    cdef double alpha = rate * (log(odds) + log(n_other_classes(n_classes)))
    return alpha if error else max(alpha, heaviest)


cpdef double samme_beta(double alpha, Py_ssize_t n_classes) noexcept nogil:
    return alpha * n_other_classes(n_classes) ** 2 / n_classes


cpdef double code_size(double beta, Py_ssize_t n_classes) noexcept nogil:
    """The vote that, centred, is beta at its class and -beta / (K - 1) elsewhere."""
    return beta * n_classes / n_other_classes(n_classes)


cdef double samme_r_vote(
    double share, double rate, Py_ssize_t n_classes, double smoothing
) noexcept nogil:
    """h = (K - 1) log p, counted from the value for a class that is absent."""
    cdef double absent = smoothing / n_classes
    cdef double p = max((1 - smoothing) * share + absent, DBL_EPSILON)
    return rate * n_other_classes(n_classes) * log(p / max(absent, DBL_EPSILON))


cdef double loss_exponent(double true_score, Py_ssize_t n_classes) noexcept nogil:
    """The exponent -y.f / K of the loss. As f sums to 0, only f at y's class counts."""
    return -true_score / n_other_classes(n_classes)


cpdef bint moves_weights(double lowest, double highest, double alpha) noexcept nogil:
    """Whether rows with exponents in this range change unlike."""
    return highest - lowest > ROUNDING * alpha


def samme_r_votes(
    const double[::1] shares, double rate, Py_ssize_t n_classes, double smoothing
):
    result = np.empty(shares.shape[0])
    cdef double[::1] votes = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(shares.shape[0]):
            votes[i] = samme_r_vote(shares[i], rate, n_classes, smoothing)
    return result


def loss_exponents(double[::1] true_scores, Py_ssize_t n_classes):
    """Written over the scores."""
    cdef Py_ssize_t i
    for i in range(true_scores.shape[0]):
        true_scores[i] = loss_exponent(true_scores[i], n_classes)
    return true_scores.base
