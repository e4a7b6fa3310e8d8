"""Slow, plain checks of a fitted tree, which share no code with the engine."""

from math import ceil
from numbers import Integral

import numpy as np


def impurity(y, weights, criterion):
    """Weight times the Gini index or the entropy, in forms that subtract nothing."""
    totals = np.bincount(y, weights)
    totals = totals[totals > 0]
    others = (1 - np.eye(len(totals))) @ totals
    if criterion == "gini":
        return totals @ others / totals.sum()
    return totals @ np.log1p(others / totals) / np.log(2)


def cuts(column):
    """Every way that a split can part these values, as masks of the left side."""
    missing = np.isnan(column)
    for value in np.unique(column[~missing]):
        yield column <= value
        if missing.any():
            yield (column <= value) | missing


def bins(column, max_bins):
    """The bin of each value, for a column with few values or with no common one."""
    known = np.sort(column[~np.isnan(column)])
    highs = np.unique(known)
    if len(highs) > max_bins:
        highs = known[
            [-(-i * len(known) // max_bins) - 1 for i in range(1, max_bins + 1)]
        ]
    return np.where(np.isnan(column), np.nan, (column[:, None] > highs).sum(axis=1))


def shares_without(member, row, label, weight):
    """A tree's class shares for a training row, by the rule in docs/method.md."""
    tree, (leaf,) = member.tree_, member.apply(row[None])
    left, right = tree.children_left, tree.children_right
    mass, count = tree.weighted_n_node_samples, tree.n_node_samples
    if leaf and weight / mass[leaf] > 0.1 + 1e-9 + mass[leaf] / mass[0] / 2:
        (parent,) = np.flatnonzero((left == leaf) | (right == leaf))
        node = left[parent] + right[parent] - leaf
        while left[node] >= 0:
            node = max(left[node], right[node], key=count.__getitem__)
        return tree.value[node, 0]
    totals = tree.value[leaf, 0] * mass[leaf]
    if np.count_nonzero(totals) > 1:
        totals[label] -= weight
    return totals / totals.sum()


class Oracle:
    def __init__(self, base, X, y, weights):
        self.base, self.X, self.y = base, np.asarray(X, np.float32), y
        self.weights = weights / weights.sum()
        self.min_leaf = self.rows(base.min_samples_leaf)

    def rows(self, limit):
        return limit if isinstance(limit, Integral) else ceil(limit * len(self.y))

    def cost(self, *sides):
        criterion = self.base.criterion
        return sum(
            impurity(self.y[rows], self.weights[rows], criterion) for rows in sides
        )

    def fills_leaf(self, rows):
        least = self.base.min_weight_fraction_leaf * (1 - 1e-12)
        return len(rows) >= self.min_leaf and self.weights[rows].sum() >= least

    def best_cost(self, rows, features):
        sides = (
            (rows[left], rows[~left])
            for j in features
            for left in cuts(self.X[rows, j])
        )
        allowed = (pair for pair in sides if all(map(self.fills_leaf, pair)))
        return min((self.cost(*pair) for pair in allowed), default=np.inf)

    def check_totals(self, member):
        """Each node must describe the rows that reach it, as well as float32 can."""
        for node, rows in self.reached(member.tree_).items():
            self.check_node(member, node, rows, 2 * np.finfo(np.float32).eps)

    def reached(self, tree):
        """Each node's rows. In scikit-learn 1.6, `decision_path` misroutes NaN."""
        waiting = [(0, np.arange(len(self.y)))]
        for node, rows in waiting:
            if tree.children_left[node] >= 0:
                left = self.goes_left(tree, node, rows)
                waiting.append((tree.children_left[node], rows[left]))
                waiting.append((tree.children_right[node], rows[~left]))
        return dict(waiting)

    def check_node(self, member, node, rows, rtol=1e-9):
        tree, weight = member.tree_, self.weights[rows].sum()
        shares = np.bincount(self.y[rows], self.weights[rows], member.n_classes_)
        assert tree.n_node_samples[node] == len(rows)
        np.testing.assert_allclose(tree.value[node, 0], shares / weight, rtol)
        expected = self.cost(rows) / weight
        np.testing.assert_allclose(tree.impurity[node], expected, max(rtol, 1e-7))

    def goes_left(self, tree, node, rows):
        values = self.X[rows, tree.feature[node]].astype(float)
        is_left = np.where(
            np.isnan(values),
            tree.missing_go_to_left[node],
            values <= tree.threshold[node],
        )
        return is_left.astype(bool)

    def check_binned(self, member, max_bins):
        """Each split must be the best between bins in its column, and no worse than
        that of the worst columns that could have been drawn with it.
        """
        tree, codes = (
            member.tree_,
            np.column_stack([bins(x, max_bins) for x in self.X.T]),
        )
        binned = Oracle(self.base, codes, self.y, self.weights)
        reached = self.reached(tree)
        for node in np.flatnonzero(tree.children_left >= 0):
            rows, left, right = (
                reached[n]
                for n in (node, tree.children_left[node], tree.children_right[node])
            )
            costs = [binned.best_cost(rows, [j]) for j in range(codes.shape[1])]
            cost = self.cost(left, right)
            np.testing.assert_allclose(cost, costs[tree.feature[node]], atol=1e-9)
            assert cost <= sorted(costs)[-member.max_features_] + 1e-9

    def check(self, member, exact=True):
        """Each split must be the best allowed, and each leaf have cause to be one."""
        tree, base = member.tree_, self.base
        sees_all = exact and base.max_features is None
        is_full = tree.n_leaves == base.max_leaf_nodes
        assert tree.n_leaves <= (base.max_leaf_nodes or np.inf)
        waiting = [(0, np.arange(len(self.y)), 0)]
        while waiting:
            node, rows, depth = waiting.pop()
            weight, cost = self.weights[rows].sum(), self.cost(rows)
            slack = 1e-8 * cost + 1e-12 * weight * (base.criterion != "gini")
            self.check_node(member, node, rows)
            may_split = depth < (base.max_depth or np.inf) and len(rows) >= self.rows(
                base.min_samples_split
            )
            features = range(self.X.shape[1])
            if tree.children_left[node] < 0:
                if sees_all and may_split and not is_full and cost > 1e-15 * weight:
                    gain = cost - self.best_cost(rows, features)
                    assert gain < base.min_impurity_decrease, "a leaf could be split"
                    assert base.min_impurity_decrease or gain == -np.inf
                continue
            values = self.X[rows, tree.feature[node]].astype(float)
            left = self.goes_left(tree, node, rows)
            sides = rows[left], rows[~left]
            assert may_split
            assert all(map(self.fills_leaf, sides))
            assert (
                cost - self.cost(*sides) >= base.min_impurity_decrease - slack - 1e-15
            )
            if exact:
                best = self.best_cost(
                    rows, features if sees_all else [tree.feature[node]]
                )
                assert self.cost(*sides) <= best + slack, "a better split exists"
                above = np.nanmin(values[~left], initial=np.inf)
                assert tree.threshold[node] == (np.nanmax(values[left]) + above) / 2
            waiting.append((tree.children_left[node], sides[0], depth + 1))
            waiting.append((tree.children_right[node], sides[1], depth + 1))
