"""The ONNX operators that compute labels and probabilities from a matrix."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.formulas import n_other_classes
from samme._algorithm.table import ClassTable
from samme._base import AdditiveClassifier
from samme._tools import model_of, voting_trees
from samme._trees.tree import Tree
from samme.export._columns import add_derived
from samme.export._graph import DOUBLE, FLOAT, Graph

MAX_DEPTH = 4000  # onnxruntime loads a tree by recursion, and crashes on a deep one
MAX_BYTES = 2**31 - 1  # of any protocol buffer
BYTES_PER_NODE, BYTES_PER_VOTE = 42, 32


class Outputs(NamedTuple):
    """Names in a graph."""

    choice: str  # the position of each row's class
    p: str
    decision: Callable[[], str] | None  # adds the scores; of two classes, -d beside d


def add_ensemble(graph: Graph, booster: AdditiveClassifier, X: str) -> Outputs:
    model, n_classes, add = model_of(booster), booster.n_classes_, graph.add
    trees = voting_trees(model, "Export to ONNX")
    unit = sum(votes.values.max() for _, votes in trees)  # no total is larger

    forest = _forest(trees, n_classes, unit)
    X, schema = add("Cast", X, to=FLOAT), model.schema

    def source(j: int) -> str:
        return add("Cast", add("Gather", X, np.array([j], np.int64), axis=1), to=DOUBLE)

    completed = add_derived(graph, X, schema.derived[len(schema.timed) :], source)
    parts = add("TreeEnsembleRegressor", completed, **forest)
    parts = add("Cast", parts, to=DOUBLE)
    coarse, fine = np.arange(2 * n_classes, dtype=np.int64).reshape(2, -1)
    totals = add("Add", *(add("Gather", parts, at, axis=1) for at in (coarse, fine)))
    scores = add("Add", totals, model.shift() / (model.scale() * unit))
    sharpness = model.scale() * unit
    sharpness /= n_other_classes(n_classes) * model.temperatures[-1]
    return Outputs(
        add("ArgMax", scores, axis=1, keepdims=0),
        add("Softmax", add("Mul", scores, np.array(sharpness)), axis=1),
        partial(_add_decision, graph, booster, totals, unit),
    )


def _add_decision(
    graph: Graph, booster: AdditiveClassifier, totals: str, unit: float
) -> str:
    add, n = graph.add, booster.n_classes_
    offset, moved = booster._scores(np.outer([0, unit], np.arange(n) == 0), -1)
    scale = (moved - offset)[0] - (moved - offset)[-1]
    mean = add("MatMul", totals, np.full((n, 1), 1 / n))
    scores = add("Add", add("Mul", add("Sub", totals, mean), np.array(scale)), offset)
    return add("MatMul", scores, np.array([[1.0, -1], [-1, 1]])) if n == 2 else scores


def check_size(boosters: list[AdditiveClassifier]) -> None:
    trees = [t for b in boosters for t in voting_trees(model_of(b), "Export to ONNX")]
    depth = max(len(tree.levels()) for tree, _ in trees)
    if depth > MAX_DEPTH:
        raise ValueError(
            f"This model has a tree {depth:,} deep, and onnxruntime can crash on one "
            f"deeper than {MAX_DEPTH:,}. Fit again with a max_depth."
        )
    size = sum(
        BYTES_PER_NODE * len(tree.left) + BYTES_PER_VOTE * len(votes.values)
        for tree, votes in trees
    )
    if size > MAX_BYTES:
        raise ValueError(
            f"This model would take about {size / 1e9:.1f} GB in ONNX, whose limit is "
            "2 GB. Fit again with fewer rounds, or with max_leaf_nodes."
        )


def plain_classes(classes: NDArray) -> NDArray:
    plain = np.array(classes.tolist())
    is_whole = plain.dtype.kind in "iuf" and classes.dtype.kind not in "mM"
    fits = is_whole and all(-(2**63) <= label < 2**63 for label in plain.tolist())
    if not (fits or plain.dtype.kind in "bU"):
        raise ValueError(
            f"Labels such as {max(classes)!r} cannot be exported. Use integers that "
            "fit in int64, booleans or strings."
        )
    return plain.astype({"U": object, "b": bool}.get(plain.dtype.kind, np.int64))


def _forest(
    trees: list[tuple[Tree, ClassTable]], n_classes: int, unit: float
) -> dict[str, Any]:
    """The attributes of a regressor with two outputs per class, which sum to its votes.

    The operator works in float32, too coarse for sharp probabilities. So each vote is
    cut into a multiple of 2^-22, whose sums are exact, and a tiny rest.
    """
    lists: dict[str, list] = defaultdict(list)
    for number, (tree, votes) in enumerate(trees):
        splits = tree.left >= 0
        leaves = votes.entry_rows()
        at_leaf = ~splits[leaves]
        values, labels = votes.values[at_leaf] / unit, votes.labels[at_leaf]
        coarse = np.round(values * 2**22) / 2**22
        for name, column in {
            "nodes_treeids": np.full(len(splits), number),
            "nodes_nodeids": np.arange(len(splits)),
            "nodes_modes": np.where(splits, "BRANCH_LEQ", "LEAF"),
            "nodes_featureids": tree.feature,
            "nodes_values": tree.float32_thresholds(),
            "nodes_truenodeids": np.where(splits, tree.left, 0),
            "nodes_falsenodeids": np.where(splits, tree.left + 1, 0),
            "nodes_missing_value_tracks_true": tree.missing_left,
            "target_treeids": np.full(2 * len(values), number),
            "target_nodeids": leaves[at_leaf].repeat(2),
            "target_ids": np.column_stack([labels, labels + n_classes]),
            "target_weights": np.column_stack([coarse, values - coarse]),
        }.items():
            lists[name] += column.ravel().tolist()
    return {**lists, "n_targets": 2 * n_classes}
