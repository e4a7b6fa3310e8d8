import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.growing.splitter import Splitter
from samme._types import Labels

class SparseSplitter(Splitter):
    def __init__(
        self,
        bins: Bins,
        all_entries: NDArray,
        zero_codes: NDArray[np.uint32],
        shared: tuple[NDArray, ...],
        n_classes: int,
    ) -> None: ...
    @staticmethod
    def shared_space(entries: NDArray, labels: Labels) -> tuple[NDArray, ...]: ...
