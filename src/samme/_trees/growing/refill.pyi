import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.tree import Tree

def snap_to_bins(tree: Tree, bins: Bins) -> NDArray[np.uint32]: ...
def refill(
    tree: Tree,
    leaves: NDArray[np.intp],
    order: NDArray[np.int32],
    class_ends: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> tuple[Tree, NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]: ...
