"""A booster as an ONNX model of its own."""

import json
from importlib.metadata import version
from typing import TYPE_CHECKING

from samme._base import AdditiveClassifier
from samme._tools import import_extra
from samme._types import Estimator
from samme.export._columns import add_columns, input_type
from samme.export._ensemble import check_size, plain_classes
from samme.export._graph import FLOAT, ML_DOMAIN, Graph
from samme.export._wrappers import Exporter, boosters_in

if TYPE_CHECKING:
    from onnx import ModelProto

IR_VERSION = 8
OPSETS = {"": 15, ML_DOMAIN: 2}  # low, so that old runtimes can read the model

Input = tuple[str, str, int, int]  # its name, kind, type and width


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
    onnx, boosters = import_extra("onnx", "onnx"), boosters_in(model)
    check_size(boosters)
    helper, tensor = onnx.helper, onnx.helper.make_tensor_value_info
    taken: set[str] = set()

    def unique(name: str) -> str:
        while not name or name in taken:
            name += "_"
        taken.add(name)
        return name

    graph = Graph(unique)
    sources = {unique(name): rest for name, *rest in _shared_inputs(boosters, inputs)}

    def matrix_for(booster: AdditiveClassifier) -> str:
        if inputs == "matrix":
            return next(iter(sources))
        return add_columns(graph, list(sources), booster._model.schema)

    label, probabilities = unique("label"), unique("probabilities")
    classes = plain_classes(model.classes_)
    choice, p, _ = Exporter(graph, matrix_for).add(model)
    graph.add("Gather", classes, choice, output=label)
    graph.add("Cast", p, to=FLOAT, output=probabilities)
    body = helper.make_graph(
        [
            helper.make_node(
                n.operator, n.inputs, [n.output], domain=n.domain, **n.attributes
            )
            for n in graph.nodes
        ],
        type(model).__name__,
        inputs=[
            tensor(n, own, ["rows", width]) for n, (_, own, width) in sources.items()
        ],
        outputs=[
            tensor(label, helper.np_dtype_to_tensor_dtype(classes.dtype), ["rows"]),
            tensor(probabilities, FLOAT, ["rows", len(classes)]),
        ],
        initializer=[
            onnx.numpy_helper.from_array(values, name)
            for name, values in graph.constants.items()
        ],
    )
    exported = helper.make_model(
        body,
        producer_name="samme",
        producer_version=version("samme"),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
    metadata = {
        "samme_version": version("samme"),
        "classes": json.dumps(classes.tolist()),
        "inputs": json.dumps({name: kind for name, (kind, *_) in sources.items()}),
    }
    helper.set_model_props(exported, metadata)
    return exported


def _shared_inputs(boosters: list[AdditiveClassifier], inputs: str) -> list[Input]:
    described = [_inputs(own, inputs) for own in boosters]
    # Each fold of a calibration has its own numbers for the categories and dates.
    has_own_numbers = any(own._model.schema.changes_numbers for own in boosters)
    if inputs == "matrix" and len(boosters) > 1 and has_own_numbers:
        raise ValueError(
            "The folds of this CalibratedClassifierCV encode X in different ways, so "
            'no one matrix serves them all. Use inputs="columns".'
        )
    if differing := {
        row[0] for own in described for row in own if row not in described[0]
    }:
        raise ValueError(
            f"The folds of this CalibratedClassifierCV read {sorted(differing)} as "
            "different kinds of column. Give it ensemble=False or a FrozenEstimator."
        )
    return described[0]


def _inputs(booster: AdditiveClassifier, form: str) -> list[Input]:
    schema, n_columns = booster._model.schema, booster.n_features_in_
    if form == "matrix":
        return [("X", "encoded", FLOAT, n_columns + schema.n_added_by_encoding)]
    names = booster._column_names()
    columns = zip(names, map(schema.column, range(n_columns)), strict=True)
    return [(name, own.value_kind, input_type(own), 1) for name, own in columns]
