import numpy as np
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree

def monotone_shares(tree: Tree, directions: NDArray[np.int8]) -> ClassTable: ...
