"""A table as the numbers that tree members see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import read_numbers
from samme._data.schema import Schema
from samme._layout import as_dense
from samme._model.plain import checksum, to_plain
from samme._tools import model_of, require_trees, unwrapped
from samme._types import Estimator, Table


def _checksum_of(schema: Schema) -> int:
    return checksum(to_plain(schema.saved()))


class Encoded(np.ndarray):
    """Marks a result of `encode`, which values cannot tell from the user's array."""

    schema: Schema | None = None

    def is_for(self, schema: Schema) -> bool:
        """If not, it is the table that the model of this schema takes."""
        own = self.schema
        if own and (own is schema or _checksum_of(own) == _checksum_of(schema)):
            return True
        if schema.changes_numbers:
            raise ValueError(
                "X is from encode, but not for this model. Encode the rows again, or "
                "pass np.asarray(X) if these are the model's own columns."
            )
        return False

    def __array_finalize__(self, source: object) -> None:
        self.schema = getattr(source, "schema", None)

    def __array_wrap__(
        self, array: NDArray, _: object = None, is_scalar: bool = False
    ) -> Any:
        """What is computed from it is a plain array."""
        return np.asarray(array)[()]


def encode(model: Estimator, X: Table) -> NDArray[np.float32]:
    """Return X as the dense float32 matrix that tree members and ONNX's matrix take.

    It has one column for each of X's. A category becomes the number that the model
    gave it, a date its rank among the training dates, and a missing value NaN. After
    them come the further columns of categories, and any that are derived from dates.
    :func:`encoded_names` names them all.
    """
    fitted = model_of(model := unwrapped(model))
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
    fitted = model_of(model := unwrapped(model))
    require_trees(fitted, "encoded_names")
    schema, n_columns = fitted.schema, model.n_features_in_
    given = model._column_names()
    names = given + [""] * len(schema.further)
    for j, column in schema.categories.items():
        if column.encodings is not None:
            parts = [f"score {axis + 1}" for axis in range(len(column.encodings))]
            parts += ["code"] if column.shows_code else []
            for position, part in zip(
                schema.positions(j, n_columns), parts, strict=True
            ):
                names[position] = f"{given[j]} ({part})"
    return names + [column.name(given) for column in schema.timed]
