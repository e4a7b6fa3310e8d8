from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from samme._threads import Threads
from samme._trees.growing.settings import Settings
from samme._trees.growing.splitter import Splitter
from samme._trees.tree import Tree
from samme._types import Floats, Labels

class Grower:
    def __init__(
        self,
        splitters: Sequence[Splitter],
        order: NDArray[np.int32],
        labels: Labels,
        n_classes: int,
        threads: Threads,
        by_block: Callable[[Callable[[slice], tuple[int, int]]], list[tuple[int, int]]],
    ) -> None: ...
    def grow(
        self,
        weights: Floats,
        settings: Settings,
        seed: int,
        rate: float = 0,
    ) -> tuple[Tree, NDArray[np.int32]]: ...
