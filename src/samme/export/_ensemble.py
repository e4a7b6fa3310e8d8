"""The ONNX operators that compute labels and probabilities from a matrix."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import n_other_classes
from samme._base import AdditiveClassifier
from samme._boosters import VotingTree, model_of, voting_trees
from samme._model.linear import GAP, LinearMember
from samme.export._columns import add_derived
from samme.export._graph import BOOL, DOUBLE, FLOAT, Attribute, Graph, TensorName

# onnxruntime loads a tree by recursion, and crashes on a deep one.
MAX_EXPORTED_DEPTH = 4000
MAX_BYTES = 2**31 - 1  # of any protocol buffer
# About what a node and a leaf's vote take in the file, to tell its size beforehand.
BYTES_PER_NODE = 42
BYTES_PER_VOTE = 32
# float32 has 24 bits, so multiples of 1 / VOTE_GRID add up exactly while below 4.
VOTE_GRID = 2**22


class Outputs(NamedTuple):
    """The tensors of an ONNX graph that hold a classifier's predictions."""

    class_index: TensorName  # the position in `classes_` of each row's prediction
    probabilities: TensorName
    # Adds decision_function to the graph, with a column for each class. It is None if
    # the classifier has no such method.
    add_decision: Callable[[], TensorName] | None


def trees_to_export(booster: AdditiveClassifier) -> list[VotingTree]:
    """Return a fitted booster's trees with their votes, or raise if it has no trees."""
    return voting_trees(model_of(booster), "Export to ONNX")


def add_ensemble(
    graph: Graph, booster: AdditiveClassifier, trees: list[VotingTree], X: TensorName
) -> Outputs:
    """Add the ONNX operators that compute a booster's predictions, and name them.

    `trees` are the booster's own, and X is the encoded matrix of the rows.
    """
    add = graph.add
    model = model_of(booster)
    schema = model.schema
    n_classes = booster.n_classes_
    # The graph sums votes in this unit, so that no total of the trees is over 1.
    vote_unit = sum(votes.values.max() for _, votes in trees)
    X = add("Cast", X, to=FLOAT)

    def add_source_column(j: int) -> TensorName:
        """Add the operators that take column j out of the matrix, as doubles."""
        return add("Cast", add("Gather", X, np.array([j], np.int64), axis=1), to=DOUBLE)

    # Those that are derived from times are in the encoded matrix already.
    derived = schema.derived[len(schema.timed) :]
    features = add_derived(graph, X, derived, add_source_column)
    attributes = _regressor_attributes(trees, n_classes, vote_unit)
    sums = add("TreeEnsembleRegressor", features, output="", **attributes)
    sums = add("Cast", sums, to=DOUBLE)
    classes = np.arange(n_classes, dtype=np.int64)
    coarse_sums = add("Gather", sums, classes, axis=1)
    remainder_sums = add("Gather", sums, classes + n_classes, axis=1)
    totals = add("Add", coarse_sums, remainder_sums)
    for member in model.linear_members:
        totals = add("Add", totals, _add_linear(graph, member, X, vote_unit))

    score_unit = model.scale() * vote_unit
    scores = add("Add", totals, model.shift() / score_unit)
    logit_scale = score_unit / (n_other_classes(n_classes) * model.temperatures[-1])
    return Outputs(
        class_index=add("ArgMax", scores, axis=1, keepdims=0),
        probabilities=add("Softmax", add("Mul", scores, np.array(logit_scale)), axis=1),
        add_decision=partial(_add_decision, graph, booster, totals, vote_unit),
    )


def _add_linear(
    graph: Graph, member: LinearMember, X: TensorName, vote_unit: float
) -> TensorName:
    """Add the operators for a linear member's votes on X, divided by `vote_unit`."""
    add, terms = graph.add, member.terms
    values = add("Cast", add("Gather", X, terms.columns, axis=1), to=DOUBLE)
    is_known = add("Equal", values, values)
    is_set = add("Equal", add("Where", is_known, values, np.array(GAP)), terms.lows)
    clipped = add("Min", add("Max", values, terms.lows), terms.highs)
    numbers = add("Where", is_known, clipped, terms.means)
    # Constants are numbers, since skl2onnx would take booleans for labels.
    is_flag = add("Cast", terms.is_flag.astype(np.int64), to=BOOL)
    inputs = add("Where", is_flag, add("Cast", is_set, to=DOUBLE), numbers)
    is_altered = add("Cast", add("Not", add("Equal", inputs, values)), to=DOUBLE)
    n_vital_altered = add("MatMul", is_altered, terms.is_vital[:, None].astype(float))
    is_sound = add("Equal", n_vital_altered, np.array(0.0))
    centred = add("Sub", inputs, terms.means)
    votes = add("MatMul", centred, member.coefficients.T / vote_unit)
    votes = add("Add", votes, member.intercepts / vote_unit)
    return add("Where", is_sound, votes, member.base_rate_votes / vote_unit)


def _add_decision(
    graph: Graph, booster: AdditiveClassifier, totals: TensorName, vote_unit: float
) -> TensorName:
    """Add the ONNX operators that compute the booster's `decision_function`.

    `totals` holds the summed votes by row and class, divided by `vote_unit`. For two
    classes, whose decision is one number d, the result has the columns -d and d.
    """
    add = graph.add
    n_classes = booster.n_classes_
    # Scores are affine in the centred totals, so two probes give offset and scale.
    probes = np.zeros((2, n_classes))
    probes[1, 0] = vote_unit
    offset, with_one_vote = booster._scores(probes, -1)
    change = with_one_vote - offset
    scale = change[0] - change[-1]
    mean = add("MatMul", totals, np.full((n_classes, 1), 1 / n_classes))
    centred = add("Sub", totals, mean)
    scores = add("Add", add("Mul", centred, np.array(scale)), offset)
    if n_classes == 2:
        return add("MatMul", scores, np.array([[1.0, -1], [-1, 1]]))
    return scores


def check_size(trees: list[VotingTree]) -> None:
    """Raise ValueError if these trees are too deep or too large for one ONNX model."""
    depth = max(len(tree.levels()) for tree, _ in trees)
    if depth > MAX_EXPORTED_DEPTH:
        raise ValueError(
            f"This model has a tree {depth:,} deep, and onnxruntime can crash on one "
            f"deeper than {MAX_EXPORTED_DEPTH:,}. Fit again with a max_depth."
        )
    n_bytes = sum(
        BYTES_PER_NODE * len(tree.left) + BYTES_PER_VOTE * len(votes.values)
        for tree, votes in trees
    )
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"This model would take about {n_bytes / 1e9:.1f} GB in ONNX, whose limit "
            "is 2 GB. Fit again with fewer rounds, or with max_leaf_nodes."
        )


def exportable_classes(classes: NDArray) -> NDArray:
    """Return class labels as an array that ONNX can hold: of int64, bool or strings.

    Raise ValueError for any other labels, such as dates or huge integers.
    """
    labels = np.array(classes.tolist())  # which finds the type of an array of objects
    if labels.dtype.kind == "U":
        return labels.astype(object)
    if labels.dtype.kind == "b":
        return labels
    are_numbers = labels.dtype.kind in "iuf" and classes.dtype.kind not in "mM"
    if are_numbers and all(-(2**63) <= label < 2**63 for label in labels.tolist()):
        return labels.astype(np.int64)
    raise ValueError(
        f"Labels such as {max(classes)!r} cannot be exported. Use integers that "
        "fit in int64, booleans or strings."
    )


def _regressor_attributes(
    trees: list[VotingTree], n_classes: int, vote_unit: float
) -> dict[str, Attribute]:
    """Return the attributes of an ONNX TreeEnsembleRegressor that sums trees' votes.

    The operator works in float32, too coarse for sharp probabilities. So each vote,
    divided by `vote_unit`, is cut into a rounded part, whose sums are exact, and a tiny
    remainder. Output k sums class k's rounded parts, and output n_classes + k the rest.
    """
    lists: dict[str, list] = defaultdict(list)
    for tree_id, (tree, votes) in enumerate(trees):
        n_nodes = len(tree.left)
        is_split = tree.left >= 0
        node_of_vote = votes.entry_rows()
        at_leaf = ~is_split[node_of_vote]
        values = votes.values[at_leaf] / vote_unit
        labels = votes.labels[at_leaf]
        coarse = np.round(values * VOTE_GRID) / VOTE_GRID
        of_this_tree = {
            "nodes_treeids": np.full(n_nodes, tree_id),
            "nodes_nodeids": np.arange(n_nodes),
            "nodes_modes": np.where(is_split, "BRANCH_LEQ", "LEAF"),
            "nodes_featureids": tree.feature,
            "nodes_values": tree.float32_thresholds(),
            "nodes_truenodeids": np.where(is_split, tree.left, 0),
            "nodes_falsenodeids": np.where(is_split, tree.left + 1, 0),
            "nodes_missing_value_tracks_true": tree.missing_left,
            "target_treeids": np.full(2 * len(values), tree_id),
            "target_nodeids": node_of_vote[at_leaf].repeat(2),
            "target_ids": np.column_stack([labels, labels + n_classes]),
            "target_weights": np.column_stack([coarse, values - coarse]),
        }
        for name, array in of_this_tree.items():
            lists[name] += array.ravel().tolist()
    return {**lists, "n_targets": 2 * n_classes}
