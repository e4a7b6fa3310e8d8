import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins

def list_flags(
    bins: Bins, codes: NDArray[np.uint8], offsets: NDArray[np.int64], is_coarse: NDArray
) -> tuple[NDArray, NDArray, NDArray] | None: ...
