"""Fit the linear member, on the same encoded rows as the trees."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from samme._algorithm.coding import centre
from samme._data.dataset import Part
from samme._learners.terms import TAIL, Design
from samme._model.linear import LinearMember
from samme._trees.growing.constraints import Constraints
from samme._types import Floats

MOST_ITERATIONS = 100  # stopping short of the optimum only acts as a further penalty
# The gradient at which the solver stops. A smaller one is noise, unless the penalty is
# so weak that its own gradient, which goes as 1 / C, is smaller still.
TOLERANCE, TOLERANCE_TIMES_C = 1e-3, 1e-2
# Terms cancel each other if the variances of their parts in the votes sum to so many
# times that of the votes. For independent columns the ratio is 1.
CANCELLING = 2


class LinearLearner:
    """Fits logistic regressions on some encoded rows, each starting from the last."""

    def __init__(
        self, rows: Part, design: Design, n_classes: int, constraints: Constraints
    ) -> None:
        self.rows, self.design = rows, design
        self.n_classes, self.constraints = n_classes, constraints
        self.solver = LogisticRegression(max_iter=MOST_ITERATIONS, warm_start=True)

    def fit(self, C: float) -> LinearMember | None:
        """Return the member with scikit-learn's inverse penalty C, if there can be one.

        A term that would go against its column's direction is left out from then on.
        """
        # Weights of mean C do what the parameter does, which scikit-learn 1.10 renames.
        labels = self.rows.labels
        weights = C * self.rows.weights / self.rows.weights.mean()
        directions = self.constraints.directions
        self.solver.set_params(tol=min(TOLERANCE, TOLERANCE_TIMES_C / C))
        while len(self.design.units) and np.ptp(labels):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.filterwarnings("ignore", "The number of unique classes")
                self.solver.fit(self.design.matrix, labels, weights)
            if directions is None:
                return self._member()
            terms, slopes = self.design.terms, self.solver.coef_[0]
            is_kept = terms.is_flag | (directions[terms.columns] * slopes >= 0)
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
        slopes = centre(slopes, axis=0)
        # A class that these rows lack is as unlikely as the rarest that they have.
        coefficients = np.zeros((self.n_classes, len(design.units)))
        intercepts = np.full(self.n_classes, at_mean.min())
        coefficients[self.solver.classes_] = slopes / design.units
        intercepts[self.solver.classes_] = at_mean
        effects = design.spreads * np.linalg.norm(coefficients, axis=0)
        class_totals = self.rows.class_totals(self.n_classes)
        class_totals = class_totals.clip(class_totals[self.solver.classes_].min())
        return LinearMember(
            terms=replace(design.terms, is_vital=self._are_vital(slopes, effects)),
            coefficients=coefficients,
            intercepts=centre(intercepts),
            base_rate_votes=centre(np.log(class_totals)),
            term_importances=effects / (effects.sum() or 1),
        )

    def _are_vital(self, slopes: Floats, effects: Floats) -> NDArray[np.bool_]:
        """Tell which terms the member cannot vote without.

        `slopes` are by class and column of the design's matrix, and `effects` are the
        standard deviations of each term's part in the votes.
        """
        terms, matrix, X = self.design.terms, self.design.matrix, self.rows.X
        directions, most_on_path, sets = self.constraints
        if sparse.issparse(X) or most_on_path or sets:  # abstaining is an interaction
            return terms.is_vital
        variance = (matrix @ slopes.T).var(axis=0).sum()
        is_vital = ~terms.is_flag & ((effects**2).sum() > CANCELLING * variance)
        if directions is not None:
            is_vital &= directions[terms.columns] == 0
        # Where gaps are common, the fit has learnt to do without the value.
        return is_vital & (np.isnan(X).mean(axis=0)[terms.columns] <= TAIL)
