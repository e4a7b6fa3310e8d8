from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree

class Rows:
    n_rows: int
    n_features: int
    def __init__(
        self, X: NDArray[np.float32] | sparse.csr_array, n_features: int
    ) -> None: ...

class Predictor:
    def __init__(self, trees: Sequence[Tree], tables: Sequence[ClassTable]) -> None: ...
    def add_votes(
        self, X: Rows, totals: NDArray[np.float64], start: int, stop: int
    ) -> None: ...

def leaves_of(tree: Tree, X: Rows) -> NDArray[np.intp]: ...
