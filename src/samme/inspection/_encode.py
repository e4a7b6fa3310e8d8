"""A table as the numbers that tree members see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._boosters import model_of, require_trees
from samme._data.arrays import read_numbers
from samme._data.schema import Schema
from samme._layout import as_dense
from samme._model.plain import checksum, to_plain
from samme._types import Estimator, Table
from samme._unwrapping import unwrap


def _checksum_of(schema: Schema) -> int:
    """Return a checksum that is equal for schemas that encode columns alike."""
    return checksum(to_plain(schema.saved()))


class Encoded(np.ndarray):
    """The array that `encode` returns, which remembers the schema that encoded it.

    Its values alone could not tell it from a user's array, which is still to encode.
    """

    schema: Schema | None = None

    def is_encoded_for(self, schema: Schema) -> bool:
        """Tell whether this array was encoded by the given schema, or an equal one.

        False means that it can be read as the user's own numbers. If the schema would
        change those, the array is ambiguous, and ValueError is raised.
        """
        if self.schema is schema:
            return True
        if self.schema and _checksum_of(self.schema) == _checksum_of(schema):
            return True
        if schema.changes_numbers:
            raise ValueError(
                "X is from encode, but not for this model. Encode the rows again, or "
                "pass np.asarray(X) if these are the model's own columns."
            )
        return False

    def __array_finalize__(self, source: object) -> None:
        """Keep the schema in the views and copies that NumPy makes of this array."""
        self.schema = getattr(source, "schema", None)

    def __array_wrap__(
        self, array: NDArray, _: object = None, is_scalar: bool = False
    ) -> Any:
        """Return a ufunc's result as a plain array or scalar: it is not encoded X."""
        return np.asarray(array)[()]


def encode(model: Estimator, X: Table) -> NDArray[np.float32]:
    """Return X as the dense float32 matrix that tree members and ONNX's matrix take.

    It has one column for each of X's. A category becomes the number that the model
    gave it, a date its rank among the training dates, and a missing value NaN. After
    them come the further columns of categories, and any that are derived from dates.
    :func:`encoded_names` names them all.
    """
    model = unwrap(model)
    fitted = model_of(model)
    require_trees(fitted, "encode")
    X = read_numbers(fitted.schema.encoded(model._checked(X, fitted.schema)))
    matrix = np.ascontiguousarray(as_dense(X), np.float32).view(Encoded)
    matrix.schema = fitted.schema
    return matrix


def encoded_names(model: Estimator) -> list[str]:
    """Return the name of each column of :func:`encode`, as ``export_text`` takes them.

    A column of many categories gives several. "town (score 1)" is a number that says
    which classes each town goes with, and "town (code)" numbers the towns.
    """
    model = unwrap(model)
    fitted = model_of(model)
    require_trees(fitted, "encoded_names")
    schema = fitted.schema
    n_columns = model.n_features_in_
    given = model._column_names()
    names = given + [""] * len(schema.further)
    for j, column in schema.categories.items():
        if column.encodings is not None:
            parts = [f"score {axis + 1}" for axis in range(len(column.encodings))]
            if column.shows_code:
                parts.append("code")
            positions = schema.positions(j, n_columns)
            for position, part in zip(positions, parts, strict=True):
                names[position] = f"{given[j]} ({part})"
    return names + [column.name(given) for column in schema.timed]
