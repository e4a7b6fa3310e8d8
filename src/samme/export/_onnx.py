"""A booster as an ONNX model of its own."""

from typing import Any

from samme._tools import import_extra, model_of
from samme.export._graph import ML_DOMAIN, Graph

IR_VERSION = 8
OPSETS = {"": 15, ML_DOMAIN: 1}  # low, so that old runtimes can read the model


def to_onnx(model: Any) -> Any:
    """Return a fitted booster of trees as an ``onnx.ModelProto``.

    Its input ``X`` is a float32 matrix, as from :func:`samme.inspection.encode`. Its
    outputs are ``label``, and ``probabilities`` with a column for each of ``classes_``.
    """
    onnx = import_extra("onnx", "onnx")
    helper, FLOAT = onnx.helper, onnx.TensorProto.FLOAT
    graph = Graph(model_of(model), "X", "label", "probabilities", FLOAT)
    label_type = helper.np_dtype_to_tensor_dtype(graph.classes.dtype)
    tensor = helper.make_tensor_value_info
    body = helper.make_graph(
        [
            helper.make_node(
                n.operator, n.inputs, [n.output], domain=n.domain, **n.attributes
            )
            for n in graph.nodes
        ],
        type(model).__name__,
        inputs=[tensor("X", FLOAT, ["rows", model.n_features_in_])],
        outputs=[
            tensor("label", label_type, ["rows"]),
            tensor("probabilities", FLOAT, ["rows", model.n_classes_]),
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
