"""The linear member of a mix: a multinomial logistic regression, as plain arrays.

Its votes are a weighted sum of *terms*. Each term depends on one column of the matrix
that the trees read. So unless the member abstains on a row, it adds no interaction, and
its SHAP values are exact.
"""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._layout import as_dense
from samme._types import Floats, Matrix, SavedState

GAP = np.inf  # stands for NaN where a flag compares values, since no value is infinite
VALUES_AT_ONCE = 2**20  # terms times rows, so that a prediction takes little memory


def _as_trees_read(X: Matrix) -> Floats:
    """Return X dense and rounded to float32, as `encode` and ONNX have it too."""
    return as_dense(X).astype(np.float32).astype(float, order="C")


@dataclass(frozen=True, kw_only=True, eq=False)
class Terms:
    """The inputs of a linear model. Each array has an entry for each term.

    A term is its column's value, clipped to the bounds, or else a flag: 1 where the
    column equals the lower bound, and 0 elsewhere.

    Terms are *vital* if they largely cancel each other, as wavelengths do. The sum
    would then be wild if one of them were missing or out of bounds.
    """

    columns: NDArray[np.int64]
    is_flag: NDArray[np.bool_]
    is_vital: NDArray[np.bool_]
    lows: Floats
    highs: Floats
    means: Floats  # over the training rows; a missing value is taken to be that

    @property
    def spans(self) -> Floats:
        """The distance between each term's least and largest value."""
        spans = np.ones(len(self.columns))
        return np.subtract(self.highs, self.lows, out=spans, where=~self.is_flag)

    def values(self, X: Matrix) -> Matrix:
        """Return the terms by row, which are sparse if X is and 0 gives 0 in each."""
        chosen = X[:, self.columns]
        keeps_zero = ~self.is_flag & (self.lows * self.highs <= 0)
        if sparse.issparse(chosen) and keeps_zero.all():
            chosen = sparse.csr_array(chosen, dtype=float)
            chosen.data = self._clipped(chosen.data, chosen.indices)
            return chosen
        values = _as_trees_read(chosen)
        is_set = np.where(np.isnan(values), GAP, values) == self.lows
        return np.where(self.is_flag, is_set, self._clipped(values, slice(None)))

    def faults(self, X: Matrix) -> NDArray[np.bool_]:
        """Tell for each row and vital term whether it is missing or out of bounds."""
        values = _as_trees_read(X[:, self.columns[self.is_vital]])
        return values != values.clip(
            self.lows[self.is_vital], self.highs[self.is_vital]
        )

    def take(self, terms: NDArray) -> Self:
        """Return only these terms, given by their positions or by a mask."""
        return replace(self, **{name: a[terms] for name, a in vars(self).items()})

    def _clipped(self, values: Floats, terms: NDArray | slice) -> Floats:
        """Return values of these terms within their bounds, and the mean for NaN."""
        clipped = values.clip(self.lows[terms], self.highs[terms])
        return np.where(np.isnan(values), self.means[terms], clipped)


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearMember:
    """Votes `intercepts + coefficients @ (terms - means)` for the classes.

    On a row with a fault in a vital term it *abstains*, and votes `base_rate_votes`.
    """

    terms: Terms
    coefficients: Floats  # by class and term
    intercepts: Floats
    base_rate_votes: Floats  # which give each class its share of the training rows
    term_importances: Floats  # which sum to the member's weight in its mix

    def totals(self, X: Matrix) -> Floats:
        """Return its votes on X, by row and class."""
        at_zero = self.intercepts - (self.coefficients * self.terms.means).sum(axis=1)
        totals = np.tile(at_zero, (X.shape[0], 1))
        step = 1 + VALUES_AT_ONCE // len(self.terms.columns)
        for start in range(0, X.shape[0], step):
            rows, votes = X[start : start + step], totals[start : start + step]
            values = self.terms.values(rows)
            if sparse.issparse(values):
                votes += values @ self.coefficients.T
            else:  # BLAS would round a row differently in another batch
                votes += np.einsum("rt,kt->rk", values, self.coefficients)
            votes[self.terms.faults(rows).any(axis=1)] = self.base_rate_votes
        return totals

    def widest_gap(self) -> float:
        """Return the most by which its votes can prefer one class to another."""
        by_term = self.terms.spans * np.ptp(self.coefficients, axis=0)
        gaps = np.ptp(self.intercepts) + by_term.sum(), np.ptp(self.base_rate_votes)
        return float(np.max(gaps))

    def importances(self, n_features: int) -> NDArray:
        """Return each column's share of the whole mix that is owed to this member."""
        return np.bincount(self.terms.columns, self.term_importances, n_features)

    def scaled(self, factor: float, weight: float) -> Self:
        """Return it with its votes times `factor`, and this weight in its mix."""
        return replace(
            self,
            coefficients=factor * self.coefficients,
            intercepts=factor * self.intercepts,
            base_rate_votes=factor * self.base_rate_votes,
            term_importances=weight * self.term_importances,
        )

    def saved(self) -> SavedState:
        """Return its arrays by name."""
        return asdict(self)

    @classmethod
    def load(cls, saved: SavedState, n_features: int, n_classes: int) -> Self:
        """Return the member that `saved` gave, or raise ValueError if it is unsound."""
        terms = Terms(**saved["terms"])
        arrays = {name: saved[name] for name in saved if name != "terms"}
        member = cls(terms=terms, **arrays)
        by_term = [*saved["terms"].values(), member.term_importances]
        if not (
            {array.shape for array in by_term} == {(len(terms.columns),)}
            and member.coefficients.shape == (n_classes, len(terms.columns))
            and member.intercepts.shape == member.base_rate_votes.shape == (n_classes,)
            and 0 <= terms.columns.min() <= terms.columns.max() < n_features
            and np.isfinite([member.widest_gap(), terms.means.sum()]).all()
        ):
            raise ValueError("its linear member is unsound")
        return member
