from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree
from samme._types import Floats, Indices

class Rows:
    n_rows: int
    def __init__(self, X: NDArray | sparse.csr_array, n_features: int) -> None: ...
    @staticmethod
    def of_codes(codes: NDArray[np.uint8], offsets: NDArray[np.int64]) -> Rows: ...

class Router:
    def __init__(self, tree: Tree, codes: NDArray[np.uint32] | None = None) -> None: ...
    def write_leaves(self, X: Rows, leaves: Indices, start: int, stop: int) -> None: ...
    def leaves(self, X: Rows) -> Indices: ...

class Predictor:
    def __init__(
        self, trees: Sequence[Tree], tables: Sequence[ClassTable], n_classes: int
    ) -> None: ...
    def add_votes(self, X: Rows, totals: Floats, first: int, last: int) -> None: ...
