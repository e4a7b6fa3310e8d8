"""A weighted mean, and how far chance could move it."""

from numpy.typing import NDArray

from samme._threads import dot


def weighted_mean_and_error(values: NDArray, shares: NDArray) -> tuple[float, float]:
    """Return the mean of independent `values`, and its standard error.

    `shares` are their weights, which sum to 1.
    """
    mean = float(dot(values, shares))
    return mean, float(dot((values - mean) ** 2, shares**2)) ** 0.5
