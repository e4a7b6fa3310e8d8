"""A booster as an ONNX model of its own."""

from typing import TYPE_CHECKING

from samme._base import AdditiveClassifier
from samme._tools import import_extra, model_of, require_trees
from samme.export._columns import add_column, add_derived, input_type
from samme.export._ensemble import add_ensemble, plain_classes
from samme.export._graph import FLOAT, ML_DOMAIN, Graph

if TYPE_CHECKING:
    from onnx import ModelProto

IR_VERSION = 8
OPSETS = {"": 15, ML_DOMAIN: 2}  # low, so that old runtimes can read the model


def to_onnx(model: AdditiveClassifier, inputs: str = "matrix") -> "ModelProto":
    """Return a fitted booster of trees as an ``onnx.ModelProto``.

    Its outputs are ``label``, and ``probabilities`` with a column for each of
    ``classes_``. If a column has such a name, the output gains an underscore.

    Parameters
    ----------
    model : fitted booster of trees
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
    onnx, fitted = import_extra("onnx", "onnx"), model_of(model)
    require_trees(fitted, "Export to ONNX")
    helper, tensor = onnx.helper, onnx.helper.make_tensor_value_info
    taken: set[str] = set()

    def unique(name: str) -> str:
        while not name or name in taken:
            name += "_"
        taken.add(name)
        return name

    graph = Graph(unique)
    if inputs == "matrix":
        X = unique("X")
        width = model.n_features_in_ + fitted.schema.n_added_by_encoding
        sources = [tensor(X, FLOAT, ["rows", width])]
    else:
        names = getattr(model, "feature_names_in_", fitted.schema.names)
        if names is None:
            names = [f"x{j}" for j in range(model.n_features_in_)]
        columns = {unique(str(n)): fitted.schema.column(j) for j, n in enumerate(names)}
        sources = [tensor(n, input_type(c), ["rows", 1]) for n, c in columns.items()]
        read = [add_column(graph, *pair) for pair in columns.items()]
        further = [feature for features in read for feature in features[1:]]
        X = graph.add("Concat", *(features[0] for features in read), *further, axis=1)
        X = add_derived(graph, X, fitted.schema.timed, list(columns).__getitem__)
    label, probabilities = unique("label"), unique("probabilities")
    classes = plain_classes(model.classes_)
    softmax = add_ensemble(graph, model, X, classes, label)
    graph.add("Cast", softmax, to=FLOAT, output=probabilities)
    body = helper.make_graph(
        [
            helper.make_node(
                n.operator, n.inputs, [n.output], domain=n.domain, **n.attributes
            )
            for n in graph.nodes
        ],
        type(model).__name__,
        inputs=sources,
        outputs=[
            tensor(label, helper.np_dtype_to_tensor_dtype(classes.dtype), ["rows"]),
            tensor(probabilities, FLOAT, ["rows", model.n_classes_]),
        ],
        initializer=[
            onnx.numpy_helper.from_array(values, name)
            for name, values in graph.constants.items()
        ],
    )
    return helper.make_model(
        body,
        producer_name="samme",
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )
