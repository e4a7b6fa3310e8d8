"""Convert between our trees and scikit-learn's.

Its node record and the constructor of its tree differ between versions, so both are
taken from a tiny fitted tree, and fields are filled by name.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.table import ClassTable
from samme._trees.growing.settings import (
    PLAIN_TREES,
    changed_parameters,
    n_drawn_features,
)
from samme._trees.tree import Tree
from samme._types import Estimator

UNDEFINED = -2  # scikit-learn's feature and threshold of a leaf


def check_tree_parameters(tree: DecisionTreeClassifier) -> None:
    """Have scikit-learn check them, as it does only in a fit."""
    clone(tree).set_params(random_state=0, monotonic_cst=None).fit([[0.0]], [0])


def to_sklearn(
    tree: Tree,
    template: DecisionTreeClassifier,
    classes: NDArray,
    n_features: int,
    total_weight: float,
) -> DecisionTreeClassifier:
    """A fitted copy of `template` that holds `tree`, with weights scaled to a total."""
    model = type(template)(random_state=0).fit([[0.0]], [0])
    model.set_params(**template.get_params())
    constructor, (_, _, n_outputs, *per_feature), state = model.tree_.__reduce__()
    splits = tree.left >= 0
    nodes = np.repeat(state["nodes"], len(splits))  # copies of a leaf
    for name, values in {
        "left_child": tree.left,
        "right_child": np.where(splits, tree.left + 1, -1),
        "feature": np.where(splits, tree.feature, UNDEFINED),
        "threshold": np.where(splits, tree.threshold, UNDEFINED),
        "missing_go_to_left": tree.missing_left,
        "impurity": tree.impurity,
        "n_node_samples": tree.count.round(),
        "weighted_n_node_samples": tree.weight * (total_weight / tree.weight[0]),
    }.items():
        nodes[name] = values
    if "split_kind" in state["nodes"].dtype.names:
        stump = DecisionTreeClassifier().fit([[0.0], [1.0]], [0, 1])
        root = stump.tree_.__getstate__()["nodes"][0]
        nodes["split_kind"][splits] = root["split_kind"]

    levels = tree.levels()
    shares = tree.shares.to_dense(len(classes))
    for parents in reversed(levels):
        for child in (tree.left[parents], tree.left[parents] + 1):
            part = tree.weight[child] / tree.weight[parents]
            shares[parents] += shares[child] * part[:, None]

    model.tree_ = constructor(
        n_features,
        np.array([len(classes)], np.intp),
        n_outputs,
        *(np.repeat(setting, n_features) for setting in per_feature),
    )
    model.tree_.__setstate__(
        state
        | {
            "max_depth": len(levels),
            "node_count": len(nodes),
            "nodes": nodes,
            "values": shares[:, None, :].copy(),
        }
    )
    model.classes_, model.n_classes_ = classes, len(classes)
    model.n_features_in_ = n_features
    model.max_features_ = n_drawn_features(template.max_features, n_features)
    return model


def is_convertible(estimator: Estimator) -> bool:
    """Whether it is a tree whose every prediction follows from thresholds alone."""
    is_plain = type(estimator) in PLAIN_TREES
    return is_plain and "categorical_features" not in changed_parameters(estimator)


def from_sklearn(
    estimator: DecisionTreeClassifier, classes: NDArray
) -> tuple[Tree, NDArray]:
    """Convert a fitted tree of scikit-learn 1.0 or later, with some of these classes.

    Also return the new number of each of its nodes.
    """
    state = estimator.tree_.__getstate__()
    columns = np.searchsorted(classes, estimator.classes_)
    nodes = state["nodes"]
    parents = np.flatnonzero(nodes["left_child"] >= 0)
    old = np.zeros(len(nodes), np.intp)
    old[1::2], old[2::2] = nodes["left_child"][parents], nodes["right_child"][parents]
    new = np.argsort(old)
    nodes = nodes[old]
    splits = nodes["left_child"] >= 0

    values = state["values"][old, 0]  # weights before version 1.4, then shares
    totals = values.sum(axis=1, keepdims=True)
    shares = ClassTable.from_dense(
        np.where(splits[:, None], 0, values / np.where(totals > 0, totals, 1))
    )
    labels = columns[shares.labels].astype(np.int32)
    tree = Tree.empty(len(nodes), ClassTable(shares.starts, labels, shares.values))
    tree.left[splits] = new[nodes["left_child"][splits]]
    tree.feature[splits] = nodes["feature"][splits]
    tree.threshold[splits] = nodes["threshold"][splits]
    if "missing_go_to_left" in nodes.dtype.names:
        tree.missing_left[splits] = nodes["missing_go_to_left"][splits]
    tree.count[:] = nodes["n_node_samples"]
    tree.weight[:] = nodes["weighted_n_node_samples"]
    tree.impurity[:] = nodes["impurity"]
    return tree, new
