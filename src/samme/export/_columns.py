"""The ONNX operators that read a column as the model's schema does."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import UNSEEN, Categories, Numbers
from samme._data.derived import Derived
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


def add_column(graph: Graph, source: str, column: Numbers | Categories) -> list[str]:
    """Return the column's features, as the trees take them."""
    if isinstance(column, Numbers):
        ranks = source if column.knots is None else _add_ranks(graph, source, column)
        return [graph.add("Cast", ranks, to=FLOAT)]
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


def _add_ranks(graph: Graph, source: str, column: Numbers) -> str:
    add, knots, ranks = graph.add, np.asarray(column.knots), np.asarray(column.ranks)
    passed = add("Cast", add("GreaterOrEqual", source, knots), to=INT64)
    piece = add("ReduceSum", passed, np.ones(1, np.int64), keepdims=1)
    slopes = np.pad(
        np.diff(ranks) / np.diff(knots), 1, constant_values=column.mean_slope
    )
    start, base = (add("Gather", np.append(v[0], v), piece) for v in (knots, ranks))
    rise = add("Mul", add("Gather", slopes, piece), add("Sub", source, start))
    return add("Add", rise, base)


def add_derived(
    graph: Graph, X: str, derived: Sequence[Derived], source: Callable[[int], str]
) -> str:
    """The float matrix X with these columns after it. Their sources are doubles."""
    add, columns = graph.add, []

    def apply(operator: str, *inputs: str | NDArray) -> str:
        return (
            add(operator, *inputs, fmod=1)
            if operator == "Mod"
            else add(operator, *inputs)
        )

    for column in derived:
        exact = column.formula(apply, list(map(source, column.sources)))
        values = add("Cast", exact, to=FLOAT)
        missing = np.array(np.nan, np.float32)
        columns.append(add("Where", add("IsInf", values), missing, values))
    return add("Concat", X, *columns, axis=1) if columns else X
