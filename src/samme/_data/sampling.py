"""Choose rows."""

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices


def at_most(size: int, n_rows: int, rng: np.random.Generator) -> NDArray[np.intp]:
    if n_rows <= size:
        return indices(n_rows)
    return np.sort(rng.choice(n_rows, size, replace=False, shuffle=False))
