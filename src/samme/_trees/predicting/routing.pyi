import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._trees.tree import Tree

class Rows:
    n_rows: int
    def __init__(self, X: NDArray | sparse.csr_array, n_features: int) -> None: ...
    @staticmethod
    def of_codes(codes: NDArray[np.uint8], offsets: NDArray[np.int64]) -> Rows: ...

class Router:
    def __init__(self, tree: Tree, codes: NDArray[np.uint32] | None = None) -> None: ...
    def leaves(self, X: Rows) -> NDArray[np.int32]: ...
