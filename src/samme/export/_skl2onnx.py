"""A booster as a step in what skl2onnx exports."""

from typing import TYPE_CHECKING

import numpy as np

from samme._boosters import model_of
from samme._classifiers import SAMMEClassifier, SAMMERClassifier
from samme._cv_classifiers import SAMMEClassifierCV, SAMMERClassifierCV
from samme._extras import import_extra
from samme.compat import AdaBoostClassifier
from samme.export._ensemble import (
    add_ensemble,
    check_size,
    exportable_classes,
    trees_to_export,
)
from samme.export._graph import Graph

if TYPE_CHECKING:
    from skl2onnx.common._container import ModelComponentContainer
    from skl2onnx.common._topology import Operator, Scope


def register_converters() -> None:
    """Teach skl2onnx our classifiers, so that it can export a Pipeline with one."""
    skl2onnx = import_extra("skl2onnx", "onnx")
    shapes = import_extra("skl2onnx.common.shape_calculator", "onnx")
    for classifier in (
        SAMMEClassifier,
        SAMMERClassifier,
        AdaBoostClassifier,
        SAMMEClassifierCV,
        SAMMERClassifierCV,
    ):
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


def _convert(
    scope: "Scope", operator: "Operator", container: "ModelComponentContainer"
) -> None:
    """Add one booster's operators to the ONNX model that skl2onnx is building.

    This is the converter that skl2onnx calls. `scope` makes unique names, `operator`
    holds the booster with its inputs and outputs, and `container` collects the result.
    """
    booster = operator.raw_operator
    model = model_of(booster)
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
    options = container.get_options(booster, {"raw_scores": False, "nocl": False})
    classes = np.arange(booster.n_classes_) if options["nocl"] else booster.classes_
    classes = exportable_classes(classes)
    trees = trees_to_export(booster)
    check_size(trees)

    graph = Graph(scope.get_unique_variable_name)
    outputs = add_ensemble(graph, booster, trees, source)
    graph.add("Gather", classes, outputs.class_index, output=label)
    if options["raw_scores"] and outputs.add_decision is not None:
        scores = outputs.add_decision()
    else:
        scores = outputs.probabilities
    graph.add("Cast", scores, to=float_type, output=probabilities)
    _copy_graph(graph, scope, container)


def _copy_graph(
    graph: Graph, scope: "Scope", container: "ModelComponentContainer"
) -> None:
    """Copy a graph's constants and operators into skl2onnx's model, `container`."""
    from onnx.helper import np_dtype_to_tensor_dtype

    for name, values in graph.constants.items():
        if values.dtype == bool:  # skl2onnx declares such labels as integers
            values = values.astype(np.int64)
        element_type = np_dtype_to_tensor_dtype(values.dtype)
        container.add_initializer(
            name, element_type, list(values.shape), values.ravel().tolist()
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
