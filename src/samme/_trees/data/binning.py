"""The bins that each column's values are grouped into, once per fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BINS = 255  # with NaN, what one byte can tell apart


class Bins(NamedTuple):
    """The range of values in each bin of each feature.

    Feature j's bin with code c is number starts[j] + c. Code 0 stands for NaN.
    """

    starts: NDArray[np.int64]
    lows: NDArray[np.float32]  # the smallest training value in each bin
    highs: NDArray[np.float32]  # the largest

    def without_gaps(self) -> "Bins":
        """Return the bins widened until neighbours meet, half way between them.

        Values that the bins were not made from then also fall into one.
        """
        lows = self.lows.copy()
        highs = self.highs.copy()
        below = np.flatnonzero(highs[:-1] < lows[1:])  # the bins below a gap
        above = below + 1
        middles = (highs[below] / 2 + lows[above] / 2).clip(highs[below])
        highs[below] = np.minimum(middles, np.nextafter(lows[above], -np.inf))
        lows[above] = np.nextafter(highs[below], np.inf)
        return Bins(self.starts, lows, highs)
