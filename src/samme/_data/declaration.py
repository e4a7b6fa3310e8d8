"""Read the `categorical_features` parameter."""

from collections.abc import Iterable, Sequence

import numpy as np

from samme._types import ColumnName

# `categorical_features`: "from_dtype", names, positions, a boolean for each, or None.
Declaration = str | Iterable[ColumnName] | None


def declared_positions(
    categorical: Declaration, names: list | None, n_columns: int
) -> set[int] | None:
    """Return the positions of the columns that `categorical_features` marks.

    Return None for "from_dtype", which leaves it to the dtypes. `names` and `n_columns`
    describe the columns of X. Integers are taken for names if X has them all as names.
    """
    if isinstance(categorical, str):
        return None
    given = np.asarray([] if categorical is None else list(categorical))
    if given.dtype == bool and given.shape == (n_columns,):
        return set(np.flatnonzero(given).tolist())
    known: Sequence[ColumnName] = names or ()
    if given.dtype.kind in "iu":
        are_names = all(item in known for item in given.tolist())
        if not are_names:
            known = range(n_columns)
        elif {*given} <= {*range(n_columns)} and {known[i] for i in given} != {*given}:
            raise ValueError(
                f"categorical_features={given.tolist()} could be names or positions of "
                "X's columns. Give one boolean for each column."
            )
    unknown = [item for item in given.tolist() if item not in known]
    if given.dtype == bool or unknown:
        raise ValueError(
            f"categorical_features must hold names of X's columns, positions from 0 to "
            f"{n_columns - 1}, or one boolean for each column. Got "
            f"{unknown or given!r}."
        )
    return {known.index(item) for item in given.tolist()}
