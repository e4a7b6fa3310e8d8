"""The ONNX operators that read a column as the model's schema does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from samme._data.columns import UNSEEN, Categories, Numbers
from samme._data.derived import Derived
from samme._data.schema import Schema
from samme._data.values import EXACT_IN_FLOAT64, as_text
from samme.export._graph import DOUBLE, FLOAT, STRING, Graph

# A string tensor has no missing value. All but the first are what onnxruntime makes of
# Python's. A category that is spelt like one stays a category.
MISSING_TEXT = "", "None", "nan", "<NA>"
MISSING = -2  # the code of a missing value


def input_type(column: Numbers | Categories) -> int:
    if isinstance(column, Numbers) or (column.values and column.are_times):
        return DOUBLE
    are_numbers = [
        not isinstance(v, str) and abs(v) < EXACT_IN_FLOAT64 for v in column.values
    ]
    has_numbers = are_numbers or column.omitted == "numbers"
    return DOUBLE if has_numbers and all(are_numbers) else STRING


def add_columns(graph: Graph, sources: list[str], schema: Schema) -> str:
    """Return `encode`'s matrix."""
    read = [_add_column(graph, own, schema.column(j)) for j, own in enumerate(sources)]
    further = [feature for features in read for feature in features[1:]]
    X = graph.add("Concat", *(features[0] for features in read), *further, axis=1)
    return add_derived(graph, X, schema.timed, sources.__getitem__)


def _add_column(graph: Graph, source: str, column: Numbers | Categories) -> list[str]:
    """Return the column's features, as the trees take them."""
    if isinstance(column, Numbers):
        if column.knots is not None and column.ranks is not None:
            source = graph.add_line(
                source, column.knots, column.ranks, column.mean_slope
            )
        return [graph.add("Cast", source, to=FLOAT)]
    add_codes = (
        _add_codes_of_numbers if input_type(column) == DOUBLE else _add_codes_of_words
    )
    codes = add_codes(graph, source, column)
    # Gather counts the two negative codes from the end.
    every_code = np.r_[: len(column.values), np.nan, UNSEEN]
    return [
        graph.add("Gather", by_code, codes) for by_code in column.features(every_code)
    ]


def _add_codes_of_words(graph: Graph, source: str, column: Categories) -> str:
    codes = dict.fromkeys(MISSING_TEXT, MISSING)
    codes |= {as_text(value): code for value, code in column.by_value.items()}
    return graph.add(
        "LabelEncoder",
        source,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=UNSEEN,
    )


def _add_codes_of_numbers(graph: Graph, source: str, column: Categories) -> str:
    """Return the codes of categories that are numbers or times."""
    add, keys = graph.add, column.values
    if keys and column.are_times:
        keys = [key.split()[-1] for key in keys]
    is_present = add("Equal", source, source)
    codes = add("Where", is_present, *np.array([[UNSEEN], [MISSING]], np.int64))
    # As in Python, a fraction also matches the category that it is in float32.
    if fractions := {
        float(k): code for k, code in column.by_float32.items() if code >= 0
    }:
        rounded = add("Cast", add("Cast", source, to=FLOAT), to=DOUBLE)
        is_whole = add(
            "Equal", add("Mod", source, np.array(1.0), fmod=1), np.array(0.0)
        )
        codes = add(
            "Where", is_whole, codes, graph.add_lookup(rounded, fractions, codes)
        )
    exact = {float(key): code for code, key in enumerate(keys)}
    return graph.add_lookup(source, exact, default=codes)


def add_derived(
    graph: Graph, X: str, derived: Sequence[Derived], source: Callable[[int], str]
) -> str:
    """The float matrix X with these columns after it. Their sources are doubles."""
    add, columns = graph.add, []

    def apply(operator: str, x: str, *others: Any) -> str:
        if operator == "Steps":
            return graph.add_steps(x, *others)[0]
        attributes: dict = {"fmod": 1} if operator == "Mod" else {}
        return add(operator, x, *others, **attributes)

    for column in derived:
        exact = column.formula(apply, list(map(source, column.sources)))
        values = add("Cast", exact, to=FLOAT)
        missing = np.array(np.nan, np.float32)
        columns.append(add("Where", add("IsInf", values), missing, values))
    return add("Concat", X, *columns, axis=1) if columns else X
