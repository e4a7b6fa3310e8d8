import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.growing.splitter import Splitter
from samme._types import Labels

class DenseSplitter(Splitter):
    def __init__(
        self,
        X: NDArray,
        order: NDArray[np.int32],
        labels: Labels,
        n_spare_bytes: int,
        flags: tuple[NDArray, ...] | None,
        bins: Bins,
        codes: NDArray[np.uint8],
        offsets: NDArray[np.int64],
        is_coarse: NDArray[np.uint8],
    ) -> None: ...
