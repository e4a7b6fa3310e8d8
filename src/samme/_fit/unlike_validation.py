"""Warn if X_val is unlike X, as when a Pipeline has transformed only X."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from samme._types import Table
from samme._warnings import warn

N_COMPARED_ROWS, N_COMPARED_COLUMNS = 500, 30
# A column differs if its two distributions are this far apart, by Kolmogorov and
# Smirnov's measure, and hardly by chance. On the survey's 227 tables, most columns then
# differ in 223 if only X is standardised, in 12 if X_val is the last fifth of the rows,
# and in none if it is a random fifth.
FAR_APART, HARDLY_CHANCE = 0.4, 1e-3


def warn_of_unlike_validation(X: Table, X_val: Table) -> None:
    """Warn if both are dense arrays of floats, and most of their columns differ."""
    if not (_is_floats(X) and _is_floats(X_val) and X.shape[1] == X_val.shape[1]):
        return
    columns = zip(_thinned(X).T, _thinned(X_val).T, strict=True)
    if np.mean([_differ(train, val) for train, val in columns]) > 1 / 2:
        warn(
            "Most columns have very different values in X_val and in X, so a model "
            "that is judged on X_val may be poor. If this is a step of a Pipeline, "
            "X_val has skipped the earlier steps: turn metadata routing on, give the "
            "Pipeline transform_input=['X_val'], and call set_fit_request(X_val=True, "
            "y_val=True) on this step."
        )


def _differ(values: NDArray, other_values: NDArray) -> bool:
    """Tell whether two samples of a column have clearly different distributions."""
    found = ks_2samp(values, other_values, method="asymp")
    return found.statistic > FAR_APART and found.pvalue < HARDLY_CHANCE


def _is_floats(X: Table) -> bool:
    return isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"


def _thinned(X: NDArray) -> NDArray:
    """Return a few evenly spaced rows and columns, with 0 for a missing value."""
    row_step = 1 + len(X) // N_COMPARED_ROWS
    column_step = 1 + X.shape[1] // N_COMPARED_COLUMNS
    return np.nan_to_num(X[::row_step, ::column_step])
