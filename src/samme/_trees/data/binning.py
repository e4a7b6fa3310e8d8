"""The bins that each column's values are grouped into, once per fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BINS = 255  # with NaN, what one byte can tell apart


class Bins(NamedTuple):
    """Feature j's bin with code c is number starts[j] + c. Code 0 stands for NaN."""

    starts: NDArray[np.int64]
    lows: NDArray[np.float32]  # the smallest training value in each bin
    highs: NDArray[np.float32]

    def without_gaps(self) -> "Bins":
        """Widened until they meet, for rows other than those that they came from."""
        lows, highs = self.lows.copy(), self.highs.copy()
        inner = np.flatnonzero(highs[:-1] < lows[1:])
        middles = (highs[inner] / 2 + lows[inner + 1] / 2).clip(highs[inner])
        highs[inner] = np.minimum(middles, np.nextafter(lows[inner + 1], -np.inf))
        lows[inner + 1] = np.nextafter(highs[inner], np.inf)
        return Bins(self.starts, lows, highs)
