"""The ONNX operators that read a column as the model's schema does."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import UNSEEN, Categories, Numbers
from samme._data.derived import Derived
from samme._data.schema import Schema
from samme._data.values import EXACT_IN_FLOAT64, as_text
from samme.export._graph import DOUBLE, FLOAT, STRING, Graph, TensorName

# A string tensor has no missing value. All but the first are what onnxruntime makes of
# Python's. A category that is spelt like one stays a category.
MISSING_TEXT = "", "None", "nan", "<NA>"
MISSING_CATEGORY_CODE = -2


def input_type(column: Numbers | Categories) -> int:
    """Return the ONNX element type, DOUBLE or STRING, of the input for this column.

    Categories are doubles if they are times, or all numbers that a double holds.
    """
    if isinstance(column, Numbers) or (column.values and column.are_times):
        return DOUBLE
    if not column.values:
        return DOUBLE if column.omitted == "numbers" else STRING
    are_all_numbers = all(
        not isinstance(value, str) and abs(value) < EXACT_IN_FLOAT64
        for value in column.values
    )
    return DOUBLE if are_all_numbers else STRING


def add_columns(graph: Graph, sources: list[TensorName], schema: Schema) -> TensorName:
    """Add the ONNX operators that encode the user's columns as one float32 matrix.

    `sources` has an input tensor for each column. The matrix is the one that
    `samme.inspection.encode` returns.
    """
    by_column = [
        _add_column(graph, source, schema.column(j)) for j, source in enumerate(sources)
    ]
    first_features = [features[0] for features in by_column]
    extra_features = [feature for features in by_column for feature in features[1:]]
    X = graph.add("Concat", *first_features, *extra_features, axis=1)
    return add_derived(graph, X, schema.timed, sources.__getitem__)


def _add_column(
    graph: Graph, source: TensorName, column: Numbers | Categories
) -> list[TensorName]:
    """Add the ONNX operators that encode one input column, and return its features.

    Numbers give one float32 feature, and categories one or more.
    """
    if isinstance(column, Numbers):
        if column.knots is not None and column.ranks is not None:
            source = graph.add_interpolation(
                source, column.knots, column.ranks, slope_beyond=column.mean_slope
            )
        return [graph.add("Cast", source, to=FLOAT)]
    if input_type(column) == DOUBLE:
        codes = _add_codes_of_numbers(graph, source, column)
    else:
        codes = _add_codes_of_words(graph, source, column)
    # Gather counts the two negative codes from the end.
    every_code = np.r_[: len(column.values), np.nan, UNSEEN]
    return [
        graph.add("Gather", by_code, codes) for by_code in column.features(every_code)
    ]


def _add_codes_of_words(
    graph: Graph, source: TensorName, column: Categories
) -> TensorName:
    """Add the ONNX operator that maps a tensor of strings to integer category codes.

    Missing and unseen values each get a negative code.
    """
    codes = dict.fromkeys(MISSING_TEXT, MISSING_CATEGORY_CODE)
    codes |= {as_text(value): code for value, code in column.by_value.items()}
    return graph.add(
        "LabelEncoder",
        source,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=UNSEEN,
    )


def _add_codes_of_numbers(
    graph: Graph, source: TensorName, column: Categories
) -> TensorName:
    """Add the ONNX operators that map numbers or times to integer category codes.

    Missing and unseen values each get a negative code.
    """
    add = graph.add
    keys = column.values
    if keys and column.are_times:
        keys = [key.split()[-1] for key in keys]  # the last word is the seconds
    is_present = add("Equal", source, source)  # which is false for NaN
    codes = add(
        "Where",
        is_present,
        np.array([UNSEEN], np.int64),
        np.array([MISSING_CATEGORY_CODE], np.int64),
    )
    # As in Python, a fraction also matches the category that it is in float32.
    float32_codes = {
        float(key): code for key, code in column.by_float32.items() if code >= 0
    }
    if float32_codes:
        rounded = add("Cast", add("Cast", source, to=FLOAT), to=DOUBLE)
        fractional_part = add("Mod", source, np.array(1.0), fmod=1)
        is_whole = add("Equal", fractional_part, np.array(0.0))
        rounded_codes = graph.add_lookup(rounded, float32_codes, default=codes)
        codes = add("Where", is_whole, codes, rounded_codes)
    exact_codes = {float(key): code for code, key in enumerate(keys)}
    return graph.add_lookup(source, exact_codes, default=codes)


def add_derived(
    graph: Graph,
    X: TensorName,
    derived: Sequence[Derived],
    source_column: Callable[[int], TensorName],
) -> TensorName:
    """Add the ONNX operators that append derived columns to the float32 matrix X.

    A derived column is computed from the user's, as a ratio or a weekday is.
    `source_column(j)` gives the user's column j as doubles. Return the wider matrix.
    """
    add = graph.add

    def apply(
        operator: str, x: TensorName, *operands: TensorName | NDArray
    ) -> TensorName:
        """Add one operation of a derived column's formula, and return its result."""
        if operator == "Steps":
            knots, levels = map(np.asarray, operands)
            return graph.add_step_functions(x, knots, levels)[0]
        if operator == "Mod":
            return add(operator, x, *operands, fmod=1)
        return add(operator, x, *operands)

    new_columns = []
    for column in derived:
        exact = column.formula(apply, [source_column(j) for j in column.sources])
        values = add("Cast", exact, to=FLOAT)
        missing = np.array(np.nan, np.float32)
        new_columns.append(add("Where", add("IsInf", values), missing, values))
    if not new_columns:
        return X
    return add("Concat", X, *new_columns, axis=1)
