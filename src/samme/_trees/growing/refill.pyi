import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.tree import Tree

def snap_to_bins(tree: Tree, bins: Bins) -> NDArray[np.uint32]: ...
def tally(
    n_nodes: int,
    leaves: NDArray[np.intp],
    labels: NDArray[np.int32],
    order: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> list[NDArray]: ...
def refill(
    tree: Tree,
    leaves: NDArray[np.intp],
    labels: NDArray[np.int32],
    totals: NDArray[np.float64],
    counts: NDArray,
) -> Tree: ...
