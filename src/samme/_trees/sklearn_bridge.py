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
    """Raise scikit-learn's own error if an unfitted tree has an invalid parameter.

    It checks them only in a fit, so a copy is fitted on one row.
    """
    clone(tree).set_params(random_state=0, monotonic_cst=None).fit([[0.0]], [0])


def to_sklearn(
    tree: Tree,
    template: DecisionTreeClassifier,
    classes: NDArray,
    n_features: int,
    total_weight: float,
) -> DecisionTreeClassifier:
    """Return one of our trees as a fitted scikit-learn tree classifier.

    The result has the class and the parameters of the unfitted `template`. Its nodes'
    weights are scaled so that the root's is `total_weight`.
    """
    model = type(template)(random_state=0).fit([[0.0]], [0])
    model.set_params(**template.get_params())
    constructor, (_, _, n_outputs, *per_feature), state = model.tree_.__reduce__()
    splits = tree.left >= 0
    nodes = np.repeat(state["nodes"], len(splits))  # copies of a leaf
    fields = {
        "left_child": tree.left,
        "right_child": np.where(splits, tree.left + 1, -1),
        "feature": np.where(splits, tree.feature, UNDEFINED),
        "threshold": np.where(splits, tree.threshold, UNDEFINED),
        "missing_go_to_left": tree.missing_left,
        "impurity": tree.impurity,
        "n_node_samples": tree.count.round(),
        "weighted_n_node_samples": tree.weight * (total_weight / tree.weight[0]),
    }
    for name, values in fields.items():
        nodes[name] = values
    # Versions with several kinds of split must be told that ours are by threshold.
    if "split_kind" in state["nodes"].dtype.names:
        stump = DecisionTreeClassifier().fit([[0.0], [1.0]], [0, 1])
        root = stump.tree_.__getstate__()["nodes"][0]
        nodes["split_kind"][splits] = root["split_kind"]

    # Only our leaves have class shares. A parent's are the mean of its children's.
    levels = tree.levels()
    shares = tree.shares.to_dense(len(classes))
    for parents in reversed(levels):
        for child in (tree.left[parents], tree.left[parents] + 1):
            weight_share = tree.weight[child] / tree.weight[parents]
            shares[parents] += shares[child] * weight_share[:, None]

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
    model.classes_ = classes
    model.n_classes_ = len(classes)
    model.n_features_in_ = n_features
    model.max_features_ = n_drawn_features(template.max_features, n_features)
    return model


def is_convertible(estimator: Estimator) -> bool:
    """Tell whether an estimator is a plain tree that splits by thresholds alone."""
    is_plain = type(estimator) in PLAIN_TREES
    return is_plain and "categorical_features" not in changed_parameters(estimator)


def from_sklearn(
    estimator: DecisionTreeClassifier, classes: NDArray
) -> tuple[Tree, NDArray]:
    """Convert a fitted tree of scikit-learn 1.0 or later into one of ours.

    `classes` are the ensemble's, of which the tree may have seen only some. Return the
    tree, and for each of scikit-learn's nodes its number in ours.
    """
    state = estimator.tree_.__getstate__()
    class_positions = np.searchsorted(classes, estimator.classes_)
    nodes = state["nodes"]
    # Renumber the nodes so that each right child follows its sibling.
    parents = np.flatnonzero(nodes["left_child"] >= 0)
    old_numbers = np.zeros(len(nodes), np.intp)
    old_numbers[1::2] = nodes["left_child"][parents]
    old_numbers[2::2] = nodes["right_child"][parents]
    new_numbers = np.argsort(old_numbers)
    nodes = nodes[old_numbers]
    splits = nodes["left_child"] >= 0

    values = state["values"][old_numbers, 0]  # weights before 1.4, then shares
    totals = values.sum(axis=1, keepdims=True)
    shares = ClassTable.from_dense(
        np.where(splits[:, None], 0, values / np.where(totals > 0, totals, 1))
    )
    labels = class_positions[shares.labels].astype(np.int32)
    tree = Tree.empty(len(nodes), ClassTable(shares.starts, labels, shares.values))
    tree.left[splits] = new_numbers[nodes["left_child"][splits]]
    tree.feature[splits] = nodes["feature"][splits]
    tree.threshold[splits] = nodes["threshold"][splits]
    if "missing_go_to_left" in nodes.dtype.names:
        tree.missing_left[splits] = nodes["missing_go_to_left"][splits]
    tree.count[:] = nodes["n_node_samples"]
    tree.weight[:] = nodes["weighted_n_node_samples"]
    tree.impurity[:] = nodes["impurity"]
    return tree, new_numbers
