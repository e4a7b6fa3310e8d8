import numpy as np
from numpy.typing import NDArray

from samme._types import Indices

def bin_ends(
    values: NDArray[np.float32], rows_up_to: NDArray[np.int64], max_bins: int
) -> Indices: ...
def sorted_bins(columns: NDArray[np.float32], max_bins: int) -> tuple[NDArray, ...]: ...
