"""A table as the numbers that tree members see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import read_numbers
from samme._data.schema import Schema
from samme._layout import as_dense
from samme._model.saving import checksum
from samme._tools import model_of, require_trees, unwrapped
from samme._types import Estimator, Table


class Encoded(np.ndarray):
    """Marks a result of `encode`, which values cannot tell from the user's array."""

    schema: Schema | None = None

    def is_for(self, schema: Schema) -> bool:
        """If not, it is the table that the model of this schema takes."""
        own = self.schema
        if own and (own is schema or checksum(own.saved()) == checksum(schema.saved())):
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
    """
    fitted = model_of(model := unwrapped(model))
    require_trees(fitted, "encode")
    X = read_numbers(fitted.schema.encoded(model._checked(X, fitted.schema)))
    matrix = np.ascontiguousarray(as_dense(X), np.float32).view(Encoded)
    matrix.schema = fitted.schema
    return matrix
