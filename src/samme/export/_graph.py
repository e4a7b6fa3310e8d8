"""The ONNX operators that compute a model's labels and probabilities."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import n_other_classes
from samme._algorithm.table import ClassTable
from samme._model.model import Model
from samme._tools import voting_trees
from samme._trees.tree import Tree

ML_DOMAIN = "ai.onnx.ml"


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]

    @property
    def domain(self) -> str:
        return ML_DOMAIN if self.operator == "TreeEnsembleRegressor" else ""


class Graph:
    """`unique` makes names that no other part of a larger graph has."""

    def __init__(
        self,
        model: Model,
        source: str,
        label: str,
        probabilities: str,
        probability_type: int,
        unique: Callable[[str], str] = str,
    ) -> None:
        from onnx import TensorProto

        self.nodes: list[Node] = []
        self.constants: dict[str, NDArray] = {}
        self.unique = unique
        self.classes = _plain_classes(model.ensemble.classes)
        n_classes, trees = len(self.classes), voting_trees(model, "Export to ONNX")
        unit = sum(votes.values.max() for _, votes in trees)  # no total is larger

        X = self.add("Cast", source, to=TensorProto.FLOAT)
        parts = self.add("TreeEnsembleRegressor", X, **_forest(trees, n_classes, unit))
        parts = self.add("Cast", parts, to=TensorProto.DOUBLE)
        coarse, fine = np.arange(2 * n_classes, dtype=np.int64).reshape(2, -1)
        totals = self.add(
            "Add",
            self.add("Gather", parts, coarse, axis=1),
            self.add("Gather", parts, fine, axis=1),
        )
        scores = self.add("Add", totals, model.shift() / unit)
        top = self.add("ArgMax", scores, axis=1, keepdims=0)
        self.add("Gather", self.classes, top, output=label)
        sharpness = np.array(
            unit / (n_other_classes(n_classes) * model.temperatures[-1])
        )
        softmax = self.add("Softmax", self.add("Mul", scores, sharpness), axis=1)
        self.add("Cast", softmax, to=probability_type, output=probabilities)

    def add(
        self, operator: str, *inputs: str | NDArray, output: str = "", **attributes: Any
    ) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                name = self.unique(f"constant_{len(self.constants)}")
                self.constants[name], value = value, name
            names.append(value)
        output = output or self.unique(f"{operator}_{len(self.nodes)}")
        self.nodes.append(Node(operator, names, output, attributes))
        return output


def _plain_classes(classes: NDArray) -> NDArray:
    plain = np.array(classes.tolist())
    if plain.dtype.kind not in "biuUf":
        raise ValueError(
            f"Labels such as {classes[0]!r} cannot be exported. Use integers, booleans "
            "or strings."
        )
    return plain.astype({"U": object, "b": bool}.get(plain.dtype.kind, np.int64))


def _forest(
    trees: list[tuple[Tree, ClassTable]], n_classes: int, unit: float
) -> dict[str, Any]:
    """The attributes of a regressor with two outputs per class, which sum to its votes.

    The operator works in float32, too coarse for sharp probabilities. So each vote is
    cut into a multiple of 2^-22, whose sums are exact, and a tiny rest.
    """
    lists: dict[str, Any] = defaultdict(list)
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
