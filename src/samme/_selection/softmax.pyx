"""One pass over held-out rows, for all that a Newton step on their log loss needs."""

import numpy as np

from libc.math cimport INFINITY, exp, log


def softmax_moments(
    const double[:, :, ::1] scores,
    const double[::1] scales,
    const double[::1] intercepts,
    const double[::1] weights,
):
    """`scores` are by candidate, class and row. Their scaled sum, plus the intercepts,
    is the logits, whose softmax is p.

    Return p by row and class, and weighted sums over the rows of: the logarithm of the
    softmax's denominator; each candidate's mean score under p; and the covariance under
    p of each with each, and then with each class's indicator.
    """
    cdef Py_ssize_t n = scores.shape[0], n_classes = scores.shape[1], row, k, a, b
    cdef double[:, ::1] all_p = np.empty((scores.shape[2], n_classes))
    cdef double[:, ::1] covariances = np.zeros((n, n + n_classes))
    cdef double[:, ::1] apart = np.empty((n, n_classes))
    cdef double[::1] means = np.zeros(n)
    cdef double log_totals = 0, top, total
    cdef double* p
    with nogil:
        for row in range(scores.shape[2]):
            p, top, total = &all_p[row, 0], -INFINITY, 0
            for k in range(n_classes):
                p[k] = intercepts[k]
                for a in range(n):
                    apart[a, k] = scores[a, k, row]
                    p[k] += scales[a] * apart[a, k]
                top = max(top, p[k])
            top -= 2  # exp near 0 and log near 1 take branches that cannot be guessed
            for k in range(n_classes):
                p[k] = exp(p[k] - top)
                total += p[k]
            log_totals += weights[row] * (top + log(total))
            total = 1 / total
            for k in range(n_classes):
                p[k] *= total
            for a in range(n):
                total = 0
                for k in range(n_classes):
                    total += p[k] * apart[a, k]
                means[a] += weights[row] * total
                for k in range(n_classes):
                    apart[a, k] -= total
                    covariances[a, n + k] += weights[row] * p[k] * apart[a, k]
                for b in range(a + 1):
                    total = 0
                    for k in range(n_classes):
                        total += p[k] * apart[a, k] * apart[b, k]
                    covariances[a, b] += weights[row] * total
                    covariances[b, a] = covariances[a, b]
    return all_p.base, log_totals, means.base, covariances.base
