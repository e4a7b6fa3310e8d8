"""The state of boosting after some round, from which it can go on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Calibration(NamedTuple):
    totals: NDArray  # of the sampled rows' leave-one-out votes
    temperatures: NDArray  # fitted at rounds 1, 2, 4, 8, ...
    softening: float  # the share of each target that is spread over all classes


class Checkpoint(NamedTuple):
    n_members: int
    weights: NDArray  # of every input row; 0 for one that took no part
    random_key: NDArray[np.uint32]
    random_position: int
    idle: int
    lowest_error: float
    calibration: Calibration | None

    def random_state(self) -> np.random.RandomState:
        random = np.random.RandomState(0)
        random.set_state(("MT19937", self.random_key, self.random_position, 0, 0.0))
        return random
