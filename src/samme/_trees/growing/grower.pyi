from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.splitter import Splitter
from samme._trees.team import Team
from samme._types import Labels

class Grower:
    def __init__(
        self,
        splitters: Sequence[Splitter],
        labels: Labels,
        n_classes: int,
        blocks: NDArray[np.int64],
        team: Team,
    ) -> None: ...
