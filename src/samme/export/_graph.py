"""A list of ONNX operators, which `to_onnx` or skl2onnx turns into a model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ML_DOMAIN = "ai.onnx.ml"
ML_OPERATORS = "TreeEnsembleRegressor", "LabelEncoder"
FLOAT, INT64, STRING, DOUBLE = 1, 7, 8, 11  # the numbers of ONNX's types

Attribute = int | float | str | list


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Attribute]

    @property
    def domain(self) -> str:
        return ML_DOMAIN if self.operator in ML_OPERATORS else ""


class Graph:
    """`unique` makes names that no input, or other part of a larger graph, has."""

    def __init__(self, unique: Callable[[str], str]) -> None:
        self.nodes: list[Node] = []
        self.constants: dict[str, NDArray] = {}
        self.unique = unique

    def add(
        self,
        operator: str,
        *inputs: str | NDArray,
        output: str = "",
        **attributes: Attribute,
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

    def add_steps(self, x: str, knots: NDArray, *levels: NDArray) -> list[str]:
        """Of each list of levels, the one at the number of knots that x has reached."""
        passed = self.add("Cast", self.add("GreaterOrEqual", x, knots), to=INT64)
        piece = self.add("ReduceSum", passed, np.ones(1, np.int64), keepdims=1)
        return [self.add("Gather", own, piece) for own in levels]

    def add_line(
        self, x: str, knots: NDArray, values: NDArray, slope_beyond: float
    ) -> str:
        """Straight from each knot's value to the next's."""
        slopes = np.diff(values) / np.diff(knots)
        slopes = np.pad(slopes, 1, constant_values=slope_beyond)
        firsts = (np.append(own[0], own) for own in (knots, values))
        slope, start, base = self.add_steps(x, knots, slopes, *firsts)
        return self.add("Add", self.add("Mul", slope, self.add("Sub", x, start)), base)
