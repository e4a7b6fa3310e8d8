import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree

def shares_without(
    tree: Tree,
    leaves: NDArray[np.intp],
    own_labels: NDArray[np.int32],
    own_weights: NDArray[np.float64],
) -> ClassTable: ...
