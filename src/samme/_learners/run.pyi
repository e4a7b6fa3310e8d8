import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Member
from samme._algorithm.rules import Rule
from samme._trees.growing.grower import Grower
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import Settings
from samme._types import Floats

def subsampled(n_rows: int, n_seen: int, seed: int) -> NDArray[np.uint8]: ...

class CompiledLoop:
    n_members: int
    n_idle: int
    heaviest: float
    work: int
    def __init__(
        self,
        *,
        table: BinnedTable,
        weights: Floats,
        rule: Rule,
        settings: Settings,
        conflicts: tuple[NDArray, float] | None,
        n_rows: float,
        n_seen: int,
        sample_size: float,
        retries: int,
    ) -> None: ...
    def advance(self, grower: Grower, seeds: NDArray[np.int64]) -> list[Member]: ...
    def replay(self, grower: Grower, member: Member) -> Member: ...
