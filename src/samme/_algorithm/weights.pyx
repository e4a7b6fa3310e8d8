"""The passes over all rows' weights that each round makes."""

from libc.stdint cimport int32_t


def scale(
    const double[::1] weights,
    const Py_ssize_t[::1] groups,
    const double[::1] factors,
    double[::1] result,
):
    """Multiply each row's weight by the factor of its group."""
    cdef Py_ssize_t i
    for i in range(weights.shape[0]):
        result[i] = weights[i] * factors[groups[i]]


def scale_rows(
    const double[::1] weights,
    const int32_t[::1] rows,
    const int32_t[::1] groups,
    const double[::1] factors,
    double floor,
    double[::1] result,
):
    """The same for some of the rows, to no less than a floor."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            result[rows[i]] = max(weights[rows[i]] * factors[groups[i]], floor)
