"""A booster as an ONNX model of its own."""

import json
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import NDArray

from samme._base import AdditiveClassifier
from samme._extras import import_extra
from samme._types import Estimator
from samme.export._columns import add_columns, input_type
from samme.export._ensemble import (
    Outputs,
    add_ensemble,
    check_size,
    exportable_classes,
    trees_to_export,
)
from samme.export._graph import FLOAT, ML_DOMAIN, Graph, TensorName
from samme.export._wrappers import Exporter, boosters_in

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto

# Both are low, so that old runtimes can read the model.
IR_VERSION = 8
OPSETS = {"": 15, ML_DOMAIN: 2}


class OnnxInput(NamedTuple):
    """The description of one input of the exported model."""

    name: str  # as wanted; the tensor's may gain underscores to be unique
    kind: str  # what its values stand for, as the model's metadata says it
    element_type: int
    n_columns: int


def to_onnx(model: Estimator, inputs: str = "matrix") -> "ModelProto":
    """Return a fitted booster of trees as an ``onnx.ModelProto``.

    Its outputs are ``label``, and ``probabilities`` with a column for each of
    ``classes_``. If a column has such a name, the output gains an underscore. Its
    metadata has ``samme_version``, and as JSON the ``classes`` and the kind of each of
    the ``inputs``.

    Parameters
    ----------
    model : fitted booster of trees
        Or scikit-learn's ``FixedThresholdClassifier``, ``TunedThresholdClassifierCV``
        or ``CalibratedClassifierCV`` around one, frozen or not.
    inputs : {"matrix", "columns"}, default="matrix"
        "matrix" is one float32 input ``X``, as from :func:`samme.inspection.encode`.
        "columns" is one input of shape (rows, 1) for each column, under its name, or
        else ``x0``, ``x1``, ... Words are strings, with "" for a missing one, or "<NA>"
        if "" is a category. All else is float64, with NaN: dates as seconds since 1970,
        and durations as seconds.
    """
    if inputs not in ("matrix", "columns"):
        raise ValueError(
            f'inputs must be "matrix" or "columns". Got {inputs!r} instead.'
        )
    helper = import_extra("onnx", "onnx").helper
    boosters = boosters_in(model)
    trees = {booster: trees_to_export(booster) for booster in boosters}
    check_size([tree for booster in boosters for tree in trees[booster]])
    taken_names: set[str] = set()

    def unique_name(name: str) -> TensorName:
        """Reserve and return a tensor name, with underscores added if it is taken."""
        while not name or name in taken_names:
            name += "_"
        taken_names.add(name)
        return name

    graph = Graph(unique_name)
    sources = {
        unique_name(source.name): source for source in _shared_inputs(boosters, inputs)
    }

    def add_booster(booster: AdditiveClassifier) -> Outputs:
        """Add the operators from the model's inputs to one booster's predictions."""
        if inputs == "matrix":
            (X,) = sources
        else:
            X = add_columns(graph, list(sources), booster._model.schema)
        return add_ensemble(graph, booster, trees[booster], X)

    label = unique_name("label")
    probabilities = unique_name("probabilities")
    classes = exportable_classes(model.classes_)
    outputs = Exporter(graph, add_booster).add(model)
    graph.add("Gather", classes, outputs.class_index, output=label)
    graph.add("Cast", outputs.probabilities, to=FLOAT, output=probabilities)
    exported = helper.make_model(
        _graph_proto(
            graph,
            title=type(model).__name__,
            sources=sources,
            label=label,
            probabilities=probabilities,
            classes=classes,
        ),
        producer_name="samme",
        producer_version=version("samme"),
        ir_version=IR_VERSION,
        opset_imports=[
            helper.make_opsetid(domain, opset) for domain, opset in OPSETS.items()
        ],
    )
    metadata = {
        "samme_version": version("samme"),
        "classes": json.dumps(classes.tolist()),
        "inputs": json.dumps({name: source.kind for name, source in sources.items()}),
    }
    helper.set_model_props(exported, metadata)
    return exported


def _graph_proto(
    graph: Graph,
    *,
    title: str,
    sources: dict[TensorName, OnnxInput],
    label: TensorName,
    probabilities: TensorName,
    classes: NDArray,
) -> "GraphProto":
    """Return a finished graph as an ``onnx.GraphProto``.

    `sources` are its inputs. `label` and `probabilities` name its two outputs, whose
    type and width follow from `classes`.
    """
    onnx = import_extra("onnx", "onnx")
    helper = onnx.helper
    declare = helper.make_tensor_value_info
    nodes = [
        helper.make_node(
            node.operator,
            node.inputs,
            [node.output],
            domain=node.domain,
            **node.attributes,
        )
        for node in graph.nodes
    ]
    return helper.make_graph(
        nodes,
        title,
        inputs=[
            declare(name, source.element_type, ["rows", source.n_columns])
            for name, source in sources.items()
        ],
        outputs=[
            declare(label, helper.np_dtype_to_tensor_dtype(classes.dtype), ["rows"]),
            declare(probabilities, FLOAT, ["rows", len(classes)]),
        ],
        initializer=[
            onnx.numpy_helper.from_array(values, name)
            for name, values in graph.constants.items()
        ],
    )


def _shared_inputs(boosters: list[AdditiveClassifier], form: str) -> list[OnnxInput]:
    """Describe the ONNX inputs that serve all these boosters, or raise ValueError.

    Several boosters are the folds of a calibration. `form` is "matrix" or "columns".
    """
    by_booster = [_inputs_of(booster, form) for booster in boosters]
    # Each fold of a calibration has its own numbers for the categories and dates.
    any_encodes = any(booster._model.schema.changes_numbers for booster in boosters)
    if form == "matrix" and len(boosters) > 1 and any_encodes:
        raise ValueError(
            "The folds of this CalibratedClassifierCV encode X in different ways, so "
            'no one matrix serves them all. Use inputs="columns".'
        )
    shared = by_booster[0]
    differing = {
        source.name
        for sources in by_booster
        for source in sources
        if source not in shared
    }
    if differing:
        raise ValueError(
            f"The folds of this CalibratedClassifierCV read {sorted(differing)} as "
            "different kinds of column. Give it ensemble=False or a FrozenEstimator."
        )
    return shared


def _inputs_of(booster: AdditiveClassifier, form: str) -> list[OnnxInput]:
    """Describe a booster's ONNX inputs: one "matrix", or one for each of "columns"."""
    schema = booster._model.schema
    n_columns = booster.n_features_in_
    if form == "matrix":
        width = n_columns + schema.n_added_by_encoding
        return [OnnxInput("X", kind="encoded", element_type=FLOAT, n_columns=width)]
    columns = [schema.column(j) for j in range(n_columns)]
    return [
        OnnxInput(
            name, kind=column.value_kind, element_type=input_type(column), n_columns=1
        )
        for name, column in zip(booster._column_names(), columns, strict=True)
    ]
