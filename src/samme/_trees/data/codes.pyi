import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins

TILE: int

def write_codes(
    X: NDArray,
    order: NDArray[np.int32],
    bins: Bins,
    codes: NDArray[np.uint8],
    start: int,
) -> None: ...
