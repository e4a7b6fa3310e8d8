import numpy as np
from numpy.typing import NDArray

from samme._types import Floats

def scale(
    weights: Floats,
    rows: NDArray[np.int32] | None,
    groups: NDArray[np.int32],
    factors: Floats,
    floor: float,
    result: Floats,
) -> None: ...
