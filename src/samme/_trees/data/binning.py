"""Group each column's values into bins, once per fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._types import Indices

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


def bin_ends(rows_up_to: NDArray, max_bins: int) -> Indices:
    """Choose the last value of each bin, from the running count of distinct values."""
    if len(rows_up_to) <= max_bins:
        return np.arange(len(rows_up_to))
    # A very common value, such as 0, would otherwise use up the quantiles it spans.
    sizes = np.diff(rows_up_to, prepend=0)
    if sizes.max() > 2 * rows_up_to[-1] / max_bins:
        common = sizes > rows_up_to[-1] / max_bins
        fair = sizes[~common].sum() / (max_bins - common.sum())
        rows_up_to = np.cumsum(np.where(common, np.ceil(fair), sizes))
    quantiles = np.arange(1, max_bins) * rows_up_to[-1] / max_bins
    return np.union1d(np.searchsorted(rows_up_to, quantiles), [len(rows_up_to) - 1])


def column_bins(
    column: NDArray, max_bins: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The lows and highs of a dense column's bins, after the one for NaN."""
    values = column.astype(np.float32)
    values.sort()
    values = values[: np.searchsorted(values, np.float32(np.nan))]
    nan = np.full(1, np.nan, np.float32)
    if not len(values):
        return nan, nan
    lasts = np.flatnonzero(np.append(values[1:] != values[:-1], True))
    lasts = lasts[bin_ends(lasts + 1, max_bins)]
    firsts = np.append(0, lasts[:-1] + 1)
    return np.append(nan, values[firsts]), np.append(nan, values[lasts])
