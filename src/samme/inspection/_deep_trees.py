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

# Few, since each row needs arrays by leaf and condition, and deep trees have many.
ROWS_PER_SHAP_BATCH = 16


class Paths(NamedTuple):
    """The paths from a tree's root to its leaves.

    The splits of one column on one path form a condition. A path with fewer conditions
    than the longest is padded with some that let every row through.
    """

    tree: Tree
    leaves: Indices
    columns: Indices  # by leaf and condition: the column that it tests
    covers: Floats  # by leaf and condition: the share of training rows that meet it
    # A row for each leaf and condition, with 1 at the nodes that its splits lead into.
    condition_nodes: sparse.csr_array

    @classmethod
    def of(cls, tree: Tree) -> "Paths":
        """Return a tree's root-to-leaf paths, with their splits grouped by column."""
        leaves = np.flatnonzero(tree.left < 0)
        parents = _parents(tree)
        path_of_step, nodes = _steps(leaves, parents)
        column_of_step = tree.feature[parents[nodes]]
        # Each distinct pair of path and column is a condition. Number them by path.
        keys = (path_of_step.astype(np.int64) << 32) + column_of_step
        keys, overall_numbers = np.unique(keys, return_inverse=True)
        condition_of_step = overall_numbers - (keys >> 32).searchsorted(path_of_step)
        n_conditions = condition_of_step.max(initial=0) + 1

        columns = np.zeros((len(leaves), n_conditions), np.intp)
        columns[path_of_step, condition_of_step] = column_of_step
        counts = tree.count.astype(float)
        cover_of_step = counts[nodes] / counts[parents[nodes]]
        covers = np.ones(columns.shape)
        np.multiply.at(covers, (path_of_step, condition_of_step), cover_of_step)
        flat_conditions = path_of_step * n_conditions + condition_of_step
        condition_nodes = sparse.csr_array(
            (np.ones(len(nodes)), (flat_conditions, nodes)),
            shape=(covers.size, len(parents)),
        )
        return cls(tree, leaves, columns, covers, condition_nodes)

    def passes(self, X: NDArray) -> NDArray[np.bool_]:
        """Tell whether each row of X meets each condition on the path to each leaf.

        The result's axes are leaf, row and condition.
        """
        tree = self.tree
        splits = np.flatnonzero(tree.left >= 0)
        values = X[:, tree.feature[splits]].astype(np.float32)
        goes_left = values <= tree.threshold[splits]
        goes_left |= np.isnan(values) & (tree.missing_left[splits] > 0)
        # By node and row, whether the node's parent sends the row to its other child.
        is_turned_away = np.zeros((len(tree.left), len(X)))
        is_turned_away[tree.left[splits]] = ~goes_left.T
        is_turned_away[tree.left[splits] + 1] = goes_left.T
        n_failed = self.condition_nodes @ is_turned_away
        return n_failed.reshape(*self.covers.shape, len(X)).transpose(0, 2, 1) == 0


def shap_values(tree: Tree, outputs: Floats, X: NDArray) -> Floats:
    """Return a tree's SHAP values for the rows X, by row, column and output.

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
            by_column = _scatter_by_leaf(of_row, paths.columns, n_targets=X.shape[1])
            result[row] = by_column @ outputs[paths.leaves]
    return result


def interaction_values(tree: Tree, outputs: Floats, X: NDArray) -> Floats:
    """Return a tree's SHAP interaction values for X, by row, two columns and output.

    `outputs` holds the tree's values by node and output.
    """
    paths = Paths.of(tree)
    n_columns = X.shape[1]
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
            by_pair = _scatter_by_leaf(halves, pairs, n_targets=n_columns**2)
            result[row] = by_pair @ outputs[paths.leaves]
    return result.reshape(len(X), n_columns, n_columns, -1)


class Integral(NamedTuple):
    """The SHAP integral over all of a path's conditions, as a sum over points t.

    A ratio takes one condition's factor out of a term, and puts (passes - cover) in.
    """

    terms: Floats  # by leaf, row and point
    if_passed: Floats  # the ratio, by leaf, condition and point
    if_failed: Floats  # the ratio, by point; the cover cancels


def _integrals(paths: Paths, X: NDArray) -> Iterator[tuple[range, NDArray, Integral]]:
    """Yield the quadrature terms of a tree's SHAP integrals, a batch of rows at a time.

    Each item has the positions of the rows in X, whether they meet each condition (by
    leaf, row and condition), and their Integral.
    """
    covers = paths.covers[..., None]
    # n points are exact for polynomials up to degree 2n - 1.
    t, quadrature_weights = roots_sh_legendre(covers.shape[1] // 2 + 1)
    factor_if_failed = covers * (1 - t)
    factor_if_passed = t + factor_if_failed
    log_all_failed = np.log(factor_if_failed).sum(axis=1, keepdims=True)
    log_gains = np.log(factor_if_passed / factor_if_failed)
    if_passed = (1 - covers) / factor_if_passed
    if_failed = -1 / (1 - t)
    for start in range(0, len(X), ROWS_PER_SHAP_BATCH):
        rows = range(start, min(start + ROWS_PER_SHAP_BATCH, len(X)))
        passes = paths.passes(X[rows])
        terms = quadrature_weights * np.exp(log_all_failed + passes @ log_gains)
        yield rows, passes, Integral(terms, if_passed, if_failed)


def _scatter_by_leaf(
    parts: Floats, targets: Indices, n_targets: int
) -> sparse.csc_array:
    """Return a sparse matrix, by target and leaf, that sums each leaf's SHAP parts.

    `parts` and `targets` have one shape, whose first axis is the leaf. A target is the
    number of the column, or pair of columns, that a part is credited to.
    """
    n_leaves = len(parts)
    starts = np.arange(n_leaves + 1) * parts[0].size
    return sparse.csc_array(
        (parts.ravel(), targets.ravel(), starts), shape=(n_targets, n_leaves)
    )


def _parents(tree: Tree) -> Indices:
    """Return each node's parent, and 0 for the root."""
    parents = np.zeros(len(tree.left), np.intp)
    splits = np.flatnonzero(tree.left >= 0)
    parents[tree.left[splits]] = splits
    parents[tree.left[splits] + 1] = splits
    return parents


def _steps(leaves: Indices, parents: Indices) -> tuple[Indices, Indices]:
    """List every step from a parent to a child on a tree's root-to-leaf paths.

    Return two arrays with an entry for each step: the number of its path, which is its
    leaf's position in `leaves`, and the child that it steps into.
    """
    paths = [np.arange(len(leaves))]
    nodes = [leaves]
    while (is_below_root := nodes[-1] > 0).any():
        paths.append(paths[-1][is_below_root])
        nodes.append(parents[nodes[-1][is_below_root]])
    all_paths = np.concatenate(paths)
    all_nodes = np.concatenate(nodes)
    return all_paths[all_nodes > 0], all_nodes[all_nodes > 0]
