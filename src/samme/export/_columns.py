"""The ONNX operators that read a column as the model's schema does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from samme._data.columns import UNSEEN, Categories, Numbers
from samme._data.derived import Derived
from samme._data.schema import Schema
from samme._data.values import EXACT_IN_FLOAT64, as_text
from samme.export._graph import DOUBLE, FLOAT, INT64, STRING, Graph

# A string tensor has no missing value. All but the first are what onnxruntime makes of
# Python's. A category that is spelt like one stays a category.
MISSING_TEXT = "", "None", "nan", "<NA>"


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
    codes = np.append(np.arange(len(column.values)), float(UNSEEN))
    add = _add_numbered if input_type(column) == DOUBLE else _add_words
    features = (own.tolist() for own in column.features(codes))
    return [add(graph, source, column, known, unseen) for *known, unseen in features]


def _add_words(
    graph: Graph, source: str, column: Categories, numbers: list, unseen: float
) -> str:
    table = dict.fromkeys(MISSING_TEXT, np.nan)
    table |= {as_text(v): numbers[code] for v, code in column.by_value.items()}
    return graph.add(
        "LabelEncoder",
        source,
        keys_strings=list(table),
        values_floats=list(table.values()),
        default_float=unseen,
    )


def _add_numbered(
    graph: Graph, source: str, column: Categories, numbers: list, unseen: float
) -> str:
    """Categories that are numbers or times. No map takes doubles as its keys."""
    add, keys = graph.add, column.values
    if not keys:  # any one will do, with the number of all
        keys, numbers = [0], [unseen]
    elif column.are_times:
        keys = [key.split()[-1] for key in keys]
    values, missing = np.array(keys, float), np.array(np.nan, np.float32)
    if (values % 1 == 0).all():
        whole = add("Cast", source, to=INT64)
        found = add(
            "LabelEncoder",
            whole,
            keys_int64s=values.astype(np.int64).tolist(),
            values_int64s=list(range(len(values))),
            default_int64=0,
        )
    else:
        distances = add("Abs", add("Sub", source, values))
        found = add("ArgMin", distances, axis=1, keepdims=1)
    is_known = add("Equal", add("Gather", values, found), source)
    known = add("Gather", np.array(numbers, np.float32), found)
    result = add("Where", is_known, known, np.array(unseen, np.float32))
    return add("Where", add("Equal", source, source), result, missing)


def add_derived(
    graph: Graph, X: str, derived: Sequence[Derived], source: Callable[[int], str]
) -> str:
    """The float matrix X with these columns after it. Their sources are doubles."""
    add, columns = graph.add, []

    def apply(operator: str, x: str, *others: Any) -> str:
        if operator == "Steps":
            knots, levels = others  # an infinite knot, since there may be no other
            return graph.add_steps(x, np.append(knots, np.inf), levels)[0]
        attributes: dict = {"fmod": 1} if operator == "Mod" else {}
        return add(operator, x, *others, **attributes)

    for column in derived:
        exact = column.formula(apply, list(map(source, column.sources)))
        values = add("Cast", exact, to=FLOAT)
        missing = np.array(np.nan, np.float32)
        columns.append(add("Where", add("IsInf", values), missing, values))
    return add("Concat", X, *columns, axis=1) if columns else X
