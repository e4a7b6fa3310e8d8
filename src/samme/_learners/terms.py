"""Choose the terms of a linear member: the numbers and flags that it reads."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from samme._data.schema import Schema
from samme._layout import without_empty_columns
from samme._model.linear import GAP, Terms
from samme._types import Floats, Matrix

N_FLAGGED_CATEGORIES = 40  # the commonest; the others count by their target encoding
# A column is clipped beyond its middle values, by REACH times their range. That is four
# deviations of a normal column, and a few outliers cannot move it.
TAIL, REACH = 0.01, 0.4
RARE_REACH = 4  # a column of nearly all zeros is clipped at so many typical values


class Design(NamedTuple):
    """The terms of some training rows, in the form that the solver is given."""

    terms: Terms
    spreads: Floats  # each term's standard deviation
    units: Floats  # what each term is divided by, so that one penalty suits all
    matrix: Matrix  # by row and term; centred unless it is sparse

    def take(self, is_kept: NDArray[np.bool_]) -> "Design":
        """Return the design of only some of the terms."""
        return Design(
            terms=self.terms.take(is_kept),
            spreads=self.spreads[is_kept],
            units=self.units[is_kept],
            matrix=self.matrix[:, is_kept],
        )


def make_design(X: Matrix, schema: Schema) -> Design | None:
    """Return the terms of these encoded training rows, or None if they have none."""
    terms, sizes = _sparse_terms(X) if sparse.issparse(X) else _dense_terms(X, schema)
    if not len(sizes):
        return None
    # The terms have no means yet, so a gap is still NaN, which the scaler passes over.
    scaler = StandardScaler(with_mean=False).fit(terms.values(X))
    terms, spreads = replace(terms, means=scaler.mean_), np.sqrt(scaler.var_)
    # A flag or a rare value keeps its size, so that the penalty holds its effect down.
    units = np.where(sizes > 0, sizes, scaler.scale_)
    matrix = terms.values(X)
    if isinstance(matrix, sparse.csr_array):
        matrix.data /= units[matrix.indices]
    else:
        matrix = (matrix - terms.means) / units
    design = Design(terms=terms, spreads=spreads, units=units, matrix=matrix)
    return design.take(spreads > 0)


def _dense_terms(X: NDArray, schema: Schema) -> tuple[Terms, Floats]:
    """Return numbers, and flags for gaps and for unordered categories.

    Also return each term's typical size, or 0 if its standard deviation is to serve.
    """
    ordered = np.sort(X.astype(np.float32), axis=0)  # with NaN last
    n_known = (~np.isnan(ordered)).sum(axis=0)
    # Each end lies midway between two rows, so that a file holds no row's value.
    ranks = np.outer([TAIL, 1 - TAIL], (n_known - 2).clip(0)).round().astype(int)
    neighbours = np.stack([ranks, (ranks + 1).clip(max=(n_known - 1).clip(0))])
    low, high = ordered[neighbours, np.arange(X.shape[1])].mean(axis=0, dtype=float)
    lows, highs = low - REACH * (high - low), high + REACH * (high - low)

    sizes, is_rare = np.zeros(X.shape[1]), (low == 0) & (high == 0)
    sizes[is_rare] = _typical_sizes(X[:, is_rare])
    lows, highs = lows - RARE_REACH * sizes, highs + RARE_REACH * sizes

    n_columns, is_number = X.shape[1] - len(schema.further), lows < highs
    flags = [(j, GAP) for j in range(n_columns) if n_known[j] < len(X)]
    for j, column in schema.categories.items():
        if not column.is_ordered:
            of_codes = schema.positions(j, n_columns)[-1]
            is_number[of_codes] = False
            n_flagged = min(len(column.values), N_FLAGGED_CATEGORIES)
            flags += [(of_codes, code) for code in range(n_flagged)]
    flagged_columns, flagged_values = np.reshape(flags, (-1, 2)).T
    terms = _terms_without_means(
        columns=np.append(np.flatnonzero(is_number), flagged_columns),
        lows=np.append(lows[is_number], flagged_values),
        highs=np.append(highs[is_number], flagged_values),
    )
    return terms, np.append(sizes[is_number], np.ones(len(flags)))


def _sparse_terms(X: sparse.csr_array) -> tuple[Terms, Floats]:
    """Return a number for each filled column, and its typical size."""
    filled, columns = without_empty_columns(X)
    sizes = _typical_sizes(filled)
    columns, sizes = columns[sizes > 0], sizes[sizes > 0]
    bounds = RARE_REACH * sizes
    return _terms_without_means(columns, lows=-bounds, highs=bounds), sizes


def _terms_without_means(columns: NDArray, lows: Floats, highs: Floats) -> Terms:
    """Return the terms with these bounds. Those whose bounds are equal are flags."""
    return Terms(
        columns=columns.astype(np.int64),
        is_flag=lows == highs,
        is_vital=np.zeros(len(columns), bool),
        lows=lows,
        highs=highs,
        means=np.full(len(columns), np.nan),
    )


def _typical_sizes(X: Matrix) -> Floats:
    """Return the power of two nearest to each column's median size, zeros left out.

    It is 0 for a column that under two rows have filled, which can teach nothing.
    """
    stored = sparse.csc_array(X, dtype=float, copy=True)
    stored.data = abs(np.nan_to_num(stored.data))
    stored.eliminate_zeros()
    counts = np.diff(stored.indptr)
    order = np.lexsort((stored.data, np.arange(len(counts)).repeat(counts)))
    middles = (stored.indptr[:-1] + counts // 2)[counts > 1]
    sizes = np.zeros(len(counts))
    sizes[counts > 1] = 2 ** np.log2(stored.data[order[middles]]).round()
    return sizes
