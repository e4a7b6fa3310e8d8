"""Export a fitted booster of trees to ONNX."""

from samme.export._onnx import to_onnx
from samme.export._skl2onnx import register_converters

__all__ = ["register_converters", "to_onnx"]
