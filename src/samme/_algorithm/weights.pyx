"""The pass over all rows' weights that each round makes."""

from libc.stdint cimport int32_t


def scale(
    const double[::1] weights,
    const int32_t[::1] rows,
    const int32_t[::1] groups,
    const double[::1] factors,
    double floor,
    double[::1] result,
):
    """Multiply these rows' weights by their groups' factors, to no less than a floor.

    With None for the rows, `groups` has an entry for every row.
    """
    cdef Py_ssize_t i, row
    with nogil:
        for i in range(groups.shape[0]):
            row = i if rows is None else rows[i]
            result[row] = max(weights[row] * factors[groups[i]], floor)
