"""A list of ONNX operators, which `to_onnx` or skl2onnx turns into a model."""

from collections.abc import Callable, Mapping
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

    def add_search(self, x: str, knots: NDArray) -> str:
        """Return how many of the sorted knots x has reached, which is 0 for NaN.

        It bisects, since comparing each row with each knot takes too much memory.
        """
        n_halvings = max(len(knots).bit_length(), 1)
        padded = np.full(2**n_halvings, np.nan)  # which nothing reaches
        padded[1 : 1 + len(knots)] = knots
        table = self.add("Identity", padded)
        reached: str | NDArray = np.array(0, np.int64)
        for power in reversed(range(n_halvings)):
            further = self.add("Add", reached, np.array(2**power, np.int64))
            is_reached = self.add(
                "GreaterOrEqual", x, self.add("Gather", table, further)
            )
            reached = self.add("Where", is_reached, further, reached)
        return str(reached)

    def add_steps(self, x: str, knots: NDArray, *levels: NDArray) -> list[str]:
        """Of each list of levels, return that at the number of knots x has reached."""
        piece = self.add_search(x, knots)
        return [self.add("Gather", of_pieces, piece) for of_pieces in levels]

    def add_lookup(
        self, x: str, table: Mapping[float, int], default: str | NDArray
    ) -> str:
        """Return the table's value for x. No operator of ONNX takes doubles as keys."""
        keys = sorted(table)
        key, value = self.add_steps(
            x,
            np.array(keys, float),
            np.array([np.nan, *keys], float),
            np.array([0, *map(table.get, keys)], np.int64),
        )
        return self.add("Where", self.add("Equal", key, x), value, default)

    def add_line(
        self, x: str, knots: NDArray, values: NDArray, slope_beyond: float
    ) -> str:
        """Straight from each knot's value to the next's."""
        slopes = np.diff(values) / np.diff(knots)
        slopes = np.pad(slopes, 1, constant_values=slope_beyond)
        firsts = (np.append(own[0], own) for own in (knots, values))
        slope, start, base = self.add_steps(x, knots, slopes, *firsts)
        return self.add("Add", self.add("Mul", slope, self.add("Sub", x, start)), base)
