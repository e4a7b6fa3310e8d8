"""Fit the linear member, on the same encoded rows as the trees."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from samme._algorithm.coding import centre
from samme._data.dataset import Part
from samme._data.schema import Schema
from samme._layout import without_empty_columns
from samme._model.linear import GAP, LinearMember, Terms
from samme._types import Floats, Matrix

N_FLAGGED_CATEGORIES = 40  # the commonest; the others count by their target encoding
# A column is clipped beyond these percentiles, by REACH times their distance apart.
# That is four deviations of a normal column, and a few outliers cannot move it.
PERCENTILES, REACH = (1, 99), 0.4
SPARSE_REACH = 4  # likewise, in the typical size of a sparse column's stored values
MOST_ITERATIONS = 100  # stopping short of the optimum only acts as a further penalty


class Design(NamedTuple):
    """The terms of some training rows, in the form that the solver is given."""

    terms: Terms
    spreads: Floats  # each term's standard deviation
    units: Floats  # what each term is divided by, so that one penalty suits all
    matrix: Matrix  # by row and term

    def take(self, is_kept: NDArray[np.bool_]) -> "Design":
        """Return the design of only some of the terms."""
        return Design(
            terms=self.terms.take(is_kept),
            spreads=self.spreads[is_kept],
            units=self.units[is_kept],
            matrix=self.matrix[:, is_kept],
        )


def _dense_design(X: NDArray, schema: Schema) -> Design:
    """Return standardised numbers, and flags for gaps and for unordered categories."""
    ordered = np.sort(X.astype(np.float32), axis=0)  # with NaN last
    n_known = (~np.isnan(ordered)).sum(axis=0)
    ranks = np.outer(PERCENTILES, (n_known - 1).clip(0)) // 100
    low, high = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0).astype(float))
    lows, highs = low - REACH * (high - low), high + REACH * (high - low)
    means = np.nansum(ordered.clip(lows, highs), axis=0) / n_known.clip(1)

    n_columns = X.shape[1] - len(schema.further)
    is_number = lows < highs
    flags = [(j, GAP) for j in range(n_columns) if n_known[j] < len(X)]
    for j, column in schema.categories.items():
        if not column.is_ordered:
            of_codes = schema.positions(j, n_columns)[-1]
            is_number[of_codes] = False
            n_flagged = min(len(column.values), N_FLAGGED_CATEGORIES)
            flags += [(of_codes, code) for code in range(n_flagged)]
    flagged_columns, flagged_values = np.reshape(flags, (-1, 2)).T
    columns = np.append(np.flatnonzero(is_number), flagged_columns).astype(np.int64)
    terms = Terms(
        columns=columns,
        is_flag=np.arange(len(columns)) >= is_number.sum(),
        lows=np.append(lows[is_number], flagged_values),
        highs=np.append(highs[is_number], flagged_values),
        means=means[columns],
    )
    values = terms.values(X)
    terms, spreads = replace(terms, means=values.mean(axis=0)), values.std(axis=0)
    # A flag keeps its size, so that the penalty holds a rare category near the others.
    units = np.where(terms.is_flag, 1, spreads)
    matrix = (values - terms.means) / units
    design = Design(terms=terms, spreads=spreads, units=units, matrix=matrix)
    return design.take(spreads > 0)


def _sparse_design(X: sparse.csr_array) -> Design:
    """Return the filled columns, each divided by the typical size of its stored values.

    They are not centred, so they stay sparse.
    """
    filled, columns = without_empty_columns(X)
    filled = filled.astype(float)
    filled.data = np.nan_to_num(filled.data)
    n_stored = np.bincount(filled.indices, minlength=len(columns))
    units = np.sqrt(np.ravel(filled.power(2).sum(axis=0)) / n_stored.clip(1))
    filled.data /= np.where(units > 0, units, 1)[filled.indices]
    filled.data = filled.data.clip(-SPARSE_REACH, SPARSE_REACH)
    means = np.ravel(filled.mean(axis=0))
    spreads = np.sqrt((np.ravel(filled.power(2).mean(axis=0)) - means**2).clip(0))
    terms = Terms(
        columns=columns.astype(np.int64),
        is_flag=np.zeros(len(columns), bool),
        lows=-SPARSE_REACH * units,
        highs=SPARSE_REACH * units,
        means=means * units,
    )
    design = Design(terms=terms, spreads=spreads * units, units=units, matrix=filled)
    # One row teaches nothing about a word, and its value would be saved in the bounds.
    return design.take((n_stored > 1) & (spreads > 0))


class LinearLearner:
    """Fits logistic regressions on some encoded rows, each starting from the last."""

    def __init__(
        self, rows: Part, schema: Schema, n_classes: int, directions: NDArray | None
    ) -> None:
        """Choose the terms. `directions` has 1, -1 or 0 for each column of the rows."""
        self.labels, self.n_classes = rows.labels, n_classes
        self.directions = directions
        self.weights = rows.weights / rows.weights.mean()
        self.solver = LogisticRegression(max_iter=MOST_ITERATIONS, warm_start=True)
        if sparse.issparse(rows.X):
            self.design = _sparse_design(rows.X)
        else:
            self.design = _dense_design(rows.X, schema)

    def fit(self, C: float) -> LinearMember | None:
        """Return the member with scikit-learn's inverse penalty C, if there can be one.

        A term that would go against its column's direction is left out from then on.
        """
        while len(self.design.units) and np.ptp(self.labels):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self.solver.set_params(C=C)
                self.solver.fit(self.design.matrix, self.labels, self.weights)
            if self.directions is None:
                return self._member()
            terms, slopes = self.design.terms, self.solver.coef_[0]
            is_kept = terms.is_flag | (self.directions[terms.columns] * slopes >= 0)
            if is_kept.all():
                return self._member()
            self.design = self.design.take(is_kept)
            self.solver.coef_ = self.solver.coef_[:, is_kept]
        return None

    def _member(self) -> LinearMember:
        """Return the solver's last result, with centred votes for every class."""
        design, slopes = self.design, self.solver.coef_
        at_mean = self.solver.intercept_ + slopes @ np.ravel(design.matrix.mean(axis=0))
        if len(slopes) == 1:  # of two classes, the solver has only the second's
            slopes, at_mean = np.vstack([0 * slopes, slopes]), np.append(0, at_mean)
        # A class that these rows lack is as unlikely as the rarest that they have.
        coefficients = np.zeros((self.n_classes, len(design.units)))
        intercepts = np.full(self.n_classes, at_mean.min())
        coefficients[self.solver.classes_] = centre(slopes, axis=0) / design.units
        intercepts[self.solver.classes_] = at_mean
        effects = design.spreads * np.linalg.norm(coefficients, axis=0)
        return LinearMember(
            terms=design.terms,
            coefficients=coefficients,
            intercepts=centre(intercepts),
            term_importances=effects / (effects.sum() or 1),
        )
