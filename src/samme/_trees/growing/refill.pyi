import numpy as np
from numpy.typing import NDArray

from samme._trees.data.binning import Bins
from samme._trees.tree import Tree
from samme._types import Floats, Indices, Labels

def snap_to_bins(tree: Tree, bins: Bins) -> NDArray[np.uint32]: ...
def tally(
    n_nodes: int, leaves: NDArray[np.int32], labels: Labels, weights: Floats
) -> tuple[NDArray, ...]: ...
def refill(
    tree: Tree,
    leaves: Indices,
    labels: Labels,
    weights: Floats,
    counts: NDArray,
) -> Tree: ...
