"""One pass over held-out rows, for all that a Newton step on their log loss needs.

It calls no BLAS, whose threads would spin for long afterwards and hold up the trees'.
"""

import numpy as np

from libc.math cimport INFINITY, exp, log

from samme._trees.common cimport vectorised

cdef enum:
    BATCH = 4  # rows whose products are added together, to spare passes over the sums


def softmax_moments(
    const double[:, :, ::1] scores,
    const double[::1] scales,
    const double[::1] intercepts,
    const double[::1] weights,
):
    """Return weighted sums over the rows, of moments under each row's probabilities.

    `scores` are by candidate, class and row. Their scaled sum, plus the intercepts, is
    the logits, whose softmax is p. The variables are each candidate's score, and then
    each class's indicator. The result is the logarithm of the softmax's denominator,
    the variables' means, and their covariances.
    """
    cdef Py_ssize_t n = scores.shape[0], n_classes = scores.shape[1], row, k, a, b
    cdef Py_ssize_t n_rows = scores.shape[2]
    cdef double[:, ::1] covariances = np.zeros((n + n_classes, n + n_classes))
    cdef double[:, ::1] batch = np.zeros((BATCH, n_classes))
    cdef double[:, ::1] apart = np.empty((n, n_classes))
    cdef double[::1] means = np.zeros(n + n_classes)
    cdef double batch_weights[BATCH]
    cdef double log_totals = 0, top, total
    cdef double* p
    with nogil:
        for row in range(n_rows):
            p, top, total = &batch[row % BATCH, 0], -INFINITY, 0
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
                means[n + k] += weights[row] * p[k]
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
                    covariances[b, a] += weights[row] * total
            if row % BATCH == 0:  # the last batch may not fill
                for b in range(BATCH):
                    batch_weights[b] = weights[row + b] if row + b < n_rows else 0
            if row % BATCH == BATCH - 1 or row == n_rows - 1:
                subtract_products(
                    &batch[0, 0],
                    batch_weights,
                    n_classes,
                    &covariances[n, n],
                    n + n_classes,
                )
        for k in range(n, n + n_classes):
            covariances[k, k] += means[k]
        for a in range(n + n_classes):
            for b in range(a):
                covariances[a, b] = covariances[b, a]
    return log_totals, means.base, covariances.base


cdef vectorised subtract_products(
    double* p, double* weights, Py_ssize_t n, double* upper, Py_ssize_t stride
) noexcept nogil:
    """Take weight * p[j] * p[k] of a batch's rows from an upper triangle of size n."""
    cdef Py_ssize_t j, k
    cdef double a, b, c, d
    for j in range(n):
        a, b = weights[0] * p[j], weights[1] * p[n + j]
        c, d = weights[2] * p[2 * n + j], weights[3] * p[3 * n + j]
        for k in range(j, n):
            upper[k] -= a * p[k] + b * p[n + k] + c * p[2 * n + k] + d * p[3 * n + k]
        upper += stride
