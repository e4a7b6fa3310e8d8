"""A list of ONNX operators, which `to_onnx` or skl2onnx turns into a model.

Throughout the export, a tensor is a string: its name in the graph. A function called
`add_...` appends operators to the graph, and returns the name of their result.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

ML_DOMAIN = "ai.onnx.ml"
ML_OPERATORS = "TreeEnsembleRegressor", "LabelEncoder"
# The numbers of the element types in onnx.TensorProto.
FLOAT = 1
INT64 = 7
STRING = 8
BOOL = 9
DOUBLE = 11

TensorName: TypeAlias = str
Attribute: TypeAlias = int | float | str | list


class OnnxNode(NamedTuple):
    """One use of an ONNX operator, with the names of its input and output tensors."""

    operator: str
    inputs: list[TensorName]
    output: TensorName
    attributes: dict[str, Attribute]

    @property
    def domain(self) -> str:
        """Return the ONNX domain that defines the operator; "" is the default one."""
        return ML_DOMAIN if self.operator in ML_OPERATORS else ""


class Graph:
    """An ONNX graph under construction: its operators, in order, and its constants."""

    def __init__(self, unique_name: Callable[[str], str]) -> None:
        """Start an empty graph.

        `unique_name` turns a proposed name into one that no other tensor has, also in
        a larger graph that this one will be part of.
        """
        self.nodes: list[OnnxNode] = []
        self.constants: dict[TensorName, NDArray] = {}
        self.unique_name = unique_name

    def add(
        self,
        operator: str,
        *inputs: TensorName | NDArray,
        output: TensorName = "",
        **attributes: Attribute,
    ) -> TensorName:
        """Append one ONNX operator to the graph, and return the name of its output.

        An input is a tensor's name, or an array, which is stored as a constant. The
        output gets a new name unless `output` gives one.
        """
        input_names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                name = self.unique_name(f"constant_{len(self.constants)}")
                self.constants[name] = value
                input_names.append(name)
            else:
                input_names.append(value)
        output = output or self.unique_name(f"{operator}_{len(self.nodes)}")
        self.nodes.append(OnnxNode(operator, input_names, output, attributes))
        return output

    def add_searchsorted(self, x: TensorName, knots: NDArray) -> TensorName:
        """Add operators that count the sorted knots that are <= x, or give 0 for NaN.

        They bisect, since comparing each row with each knot takes too much memory.
        """
        n_halvings = max(len(knots).bit_length(), 1)
        padded = np.full(2**n_halvings, np.nan)  # no x is >= NaN
        padded[1 : 1 + len(knots)] = knots
        table = self.add("Identity", padded)
        count: TensorName | NDArray = np.array(0, np.int64)
        for power in reversed(range(n_halvings)):
            larger_count = self.add("Add", count, np.array(2**power, np.int64))
            knot = self.add("Gather", table, larger_count)
            is_reached = self.add("GreaterOrEqual", x, knot)
            count = self.add("Where", is_reached, larger_count, count)
        return str(count)

    def add_step_functions(
        self, x: TensorName, knots: NDArray, *levels: NDArray
    ) -> list[TensorName]:
        """Add piecewise constant functions of x that all jump at the sorted `knots`.

        Each array in `levels` holds one function's values: that below the first knot,
        and then that from each knot on. Return one tensor for each function.
        """
        piece = self.add_searchsorted(x, knots)
        return [self.add("Gather", by_piece, piece) for by_piece in levels]

    def add_lookup(
        self, x: TensorName, table: Mapping[float, int], default: TensorName | NDArray
    ) -> TensorName:
        """Add operators that compute `table.get(x, default)` for each element of x.

        ONNX has no operator of its own that takes doubles as keys.
        """
        keys = sorted(table)
        nearest_key, value = self.add_step_functions(
            x,
            np.array(keys, float),
            np.array([np.nan, *keys], float),
            np.array([0, *map(table.get, keys)], np.int64),
        )
        return self.add("Where", self.add("Equal", nearest_key, x), value, default)

    def add_interpolation(
        self, x: TensorName, knots: NDArray, values: NDArray, slope_beyond: float
    ) -> TensorName:
        """Add the piecewise linear function of x that has these values at the knots.

        Before the first knot and after the last, it goes on with `slope_beyond`.
        """
        slopes = np.diff(values) / np.diff(knots)
        slopes = np.pad(slopes, 1, constant_values=slope_beyond)
        # The piece before the first knot is also measured from that knot.
        start_xs = np.append(knots[0], knots)
        start_ys = np.append(values[0], values)
        slope, start_x, start_y = self.add_step_functions(
            x, knots, slopes, start_xs, start_ys
        )
        rise = self.add("Mul", slope, self.add("Sub", x, start_x))
        return self.add("Add", rise, start_y)
