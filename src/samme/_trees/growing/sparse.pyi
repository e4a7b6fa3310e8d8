import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.data.sparse import Entries
from samme._trees.growing.splitter import Splitter

class SparseSplitter(Splitter):
    def __init__(
        self,
        bins: Bins,
        by_column: Entries,
        by_row: Entries,
        zero_codes: NDArray[np.uint32],
        n_classes: int,
    ) -> None: ...
