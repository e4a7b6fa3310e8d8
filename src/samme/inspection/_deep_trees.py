"""SHAP values of trees that are too deep for shap's own algorithm.

shap divides polynomials, and its rounding error doubles with about each column on a
path. The same values are integrals of products, in which nothing cancels. Column j's
part in a leaf with the value v is

    v (passes_j - cover_j) * integral from 0 to 1 of the product, over the path's other
    columns k, of (passes_k t + cover_k (1 - t)) dt.

`passes_k` is 1 if the row meets all the path's conditions on column k, and else 0.
`cover_k` is the share of the training rows that those conditions let through. The
integrand is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import roots_sh_legendre

from samme._trees.tree import Tree
from samme._types import Floats, Indices

ROWS_AT_ONCE = 16  # which bounds the memory


class Paths(NamedTuple):
    """The paths from a tree's root to its leaves.

    The splits of one column on one path form a condition. A path with fewer conditions
    than the longest is padded with some that let every row through.
    """

    tree: Tree
    leaves: Indices
    columns: Indices  # by leaf and condition
    covers: Floats  # by leaf and condition
    nodes_of: sparse.csr_array  # for each of those, 1 at the nodes that it leads into

    @classmethod
    def of(cls, tree: Tree) -> "Paths":
        """Trace the paths of a tree."""
        leaves, parents = np.flatnonzero(tree.left < 0), _parents(tree)
        path_of_step, nodes = _steps(leaves, parents)
        column_of_step = tree.feature[parents[nodes]]
        keys = (path_of_step.astype(np.int64) << 32) + column_of_step
        keys, conditions = np.unique(keys, return_inverse=True)
        places = conditions - (keys >> 32).searchsorted(path_of_step)
        shape = len(leaves), places.max(initial=0) + 1

        columns, covers = np.zeros(shape, np.intp), np.ones(shape)
        columns[path_of_step, places] = column_of_step
        counts = tree.count.astype(float)
        shares = counts[nodes] / counts[parents[nodes]]
        np.multiply.at(covers, (path_of_step, places), shares)
        entries = np.ones(len(nodes)), (path_of_step * shape[1] + places, nodes)
        nodes_of = sparse.csr_array(entries, shape=(covers.size, len(parents)))
        return cls(tree, leaves, columns, covers, nodes_of)

    def passes(self, X: NDArray) -> NDArray[np.bool_]:
        """Tell by leaf, row and condition whether the row of X meets it."""
        tree, splits = self.tree, np.flatnonzero(self.tree.left >= 0)
        values = X[:, tree.feature[splits]].astype(np.float32)
        goes_left = values <= tree.threshold[splits]
        goes_left |= np.isnan(values) & (tree.missing_left[splits] > 0)
        is_turned_away = np.zeros((len(tree.left), len(X)))
        is_turned_away[tree.left[splits]] = ~goes_left.T
        is_turned_away[tree.left[splits] + 1] = goes_left.T
        n_failed = (self.nodes_of @ is_turned_away).reshape(*self.covers.shape, len(X))
        return n_failed.transpose(0, 2, 1) == 0


def shap_values(tree: Tree, outputs: Floats, X: NDArray) -> Floats:
    """Return a tree's SHAP values by row, column and output.

    `outputs` holds the tree's values by node and output.
    """
    paths = Paths.of(tree)
    result = np.empty((*X.shape, outputs.shape[1]))
    for rows, passes, integral in _integrals(paths, X):
        parts = np.where(
            passes,
            integral.terms @ integral.if_passed.transpose(0, 2, 1),
            (integral.terms @ integral.if_failed)[..., None],
        )
        for row, of_row in zip(rows, parts.transpose(1, 0, 2), strict=True):
            by_column = _by_place(of_row, paths.columns, n_places=X.shape[1])
            result[row] = by_column @ outputs[paths.leaves]
    return result


def interaction_values(tree: Tree, outputs: Floats, X: NDArray) -> Floats:
    """Return a tree's SHAP interaction values by row, two columns and output."""
    paths, n_columns = Paths.of(tree), X.shape[1]
    pairs = paths.columns[:, :, None] * n_columns + paths.columns[:, None, :]
    result = np.empty((len(X), n_columns**2, outputs.shape[1]))
    for rows, passes, integral in _integrals(paths, X):
        for i, row in enumerate(rows):
            is_passed = passes[:, i, :, None]
            ratios = np.where(is_passed, integral.if_passed, integral.if_failed)
            weighted = ratios * integral.terms[:, i, None, :]
            halves = weighted @ ratios.transpose(0, 2, 1) / 2
            # The diagonal takes what a column's interactions leave of its value.
            diagonal = np.arange(halves.shape[1])
            halves[:, diagonal, diagonal] += weighted.sum(axis=2) - halves.sum(axis=2)
            by_pair = _by_place(halves, pairs, n_places=n_columns**2)
            result[row] = by_pair @ outputs[paths.leaves]
    return result.reshape(len(X), n_columns, n_columns, -1)


class Integral(NamedTuple):
    """The integral over all of a path's conditions, as a sum over points t.

    A ratio takes one condition's factor out of a term, and puts (passes - cover) in.
    """

    terms: Floats  # by leaf, row and point
    if_passed: Floats  # the ratio, by leaf, condition and point
    if_failed: Floats  # the ratio, by point; the cover cancels


def _integrals(paths: Paths, X: NDArray) -> Iterator[tuple[range, NDArray, Integral]]:
    """Yield some rows of X at a time, with the conditions they meet and their terms."""
    covers = paths.covers[..., None]
    t, quadrature_weights = roots_sh_legendre(covers.shape[1] // 2 + 1)
    passed, failed = t + covers * (1 - t), covers * (1 - t)
    log_all_failed = np.log(failed).sum(axis=1, keepdims=True)
    log_gains, if_passed = np.log(passed / failed), (1 - covers) / passed
    for start in range(0, len(X), ROWS_AT_ONCE):
        rows = range(start, min(start + ROWS_AT_ONCE, len(X)))
        passes = paths.passes(X[rows])
        terms = quadrature_weights * np.exp(log_all_failed + passes @ log_gains)
        yield rows, passes, Integral(terms, if_passed, if_failed=-1 / (1 - t))


def _by_place(parts: Floats, places: Indices, n_places: int) -> sparse.csc_array:
    """Return a matrix by place and leaf, from each leaf's parts and their places."""
    n_leaves = len(parts)
    starts = np.arange(n_leaves + 1) * parts[0].size
    return sparse.csc_array(
        (parts.ravel(), places.ravel(), starts), shape=(n_places, n_leaves)
    )


def _parents(tree: Tree) -> Indices:
    """Return each node's parent, and 0 for the root."""
    parents, splits = np.zeros(len(tree.left), np.intp), np.flatnonzero(tree.left >= 0)
    parents[tree.left[splits]] = parents[tree.left[splits] + 1] = splits
    return parents


def _steps(leaves: Indices, parents: Indices) -> tuple[Indices, Indices]:
    """List every step of every path: the path's number, and the node stepped into."""
    paths, nodes = [np.arange(len(leaves))], [leaves]
    while (goes_on := nodes[-1] > 0).any():
        paths.append(paths[-1][goes_on])
        nodes.append(parents[nodes[-1][goes_on]])
    all_paths, all_nodes = np.concatenate(paths), np.concatenate(nodes)
    return all_paths[all_nodes > 0], all_nodes[all_nodes > 0]
