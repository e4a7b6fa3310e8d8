import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.growing.splitter import Splitter

class DenseSplitter(Splitter):
    def __init__(
        self,
        X: NDArray,
        order: NDArray[np.int32],
        bins: Bins,
        codes: NDArray[np.uint8],
        code_offsets: NDArray[np.int64],
        is_coarse: NDArray[np.uint8],
    ) -> None: ...
