"""A booster as a step in what skl2onnx exports."""

from typing import Any

import numpy as np

from samme._classifiers import SAMMEClassifier, SAMMERClassifier
from samme._cv_classifiers import SAMMEClassifierCV, SAMMERClassifierCV
from samme._tools import import_extra, model_of
from samme.compat import AdaBoostClassifier
from samme.export._ensemble import add_ensemble, check_size, plain_classes
from samme.export._graph import Graph


def register_converters() -> None:
    """Teach skl2onnx our classifiers, so that it can export a Pipeline with one."""
    skl2onnx = import_extra("skl2onnx", "onnx")
    shapes = import_extra("skl2onnx.common.shape_calculator", "onnx")
    plain = SAMMEClassifier, SAMMERClassifier, AdaBoostClassifier
    for classifier in (*plain, SAMMEClassifierCV, SAMMERClassifierCV):
        skl2onnx.update_registered_converter(
            classifier,
            f"Samme{classifier.__name__}",
            shapes.calculate_linear_classifier_output_shapes,
            _convert,
            options={
                "zipmap": [True, False, "columns"],
                "output_class_labels": [False, True],
                "nocl": [True, False],
                "raw_scores": [True, False],
            },
        )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    from onnx.helper import np_dtype_to_tensor_dtype

    model = model_of(operator.raw_operator)
    if len(operator.inputs) != 1 or model.schema.changes_numbers:
        raise ValueError(
            "skl2onnx can give this classifier only one matrix of numbers. Join and "
            "encode the columns in an earlier step, such as a ColumnTransformer, or "
            "use samme.export.to_onnx."
        )
    source, label, probabilities = (
        variable.full_name for variable in (*operator.inputs, *operator.outputs)
    )
    float_type = operator.outputs[1].type.to_onnx_type().tensor_type.elem_type
    booster, graph = operator.raw_operator, Graph(scope.get_unique_variable_name)
    options = container.get_options(booster, {"raw_scores": False, "nocl": False})
    classes = np.arange(booster.n_classes_) if options["nocl"] else booster.classes_
    classes = plain_classes(classes)
    check_size([booster])
    choice, p, decision = add_ensemble(graph, booster, source)
    graph.add("Gather", classes, choice, output=label)
    result = decision() if decision and options["raw_scores"] else p
    graph.add("Cast", result, to=float_type, output=probabilities)
    for name, values in graph.constants.items():
        if values.dtype == bool:  # skl2onnx declares such labels as integers
            values = values.astype(np.int64)
        kind = np_dtype_to_tensor_dtype(values.dtype)
        container.add_initializer(
            name, kind, list(values.shape), values.ravel().tolist()
        )
    for node in graph.nodes:
        container.add_node(
            node.operator,
            node.inputs,
            [node.output],
            op_domain=node.domain,
            op_version=1 if node.domain else None,
            name=scope.get_unique_operator_name(node.operator),
            **node.attributes,
        )
