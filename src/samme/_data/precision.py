"""Find the values of a column that float32 would merge, and rank them instead."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._data.arrays import take_rows
from samme._data.values import as_text
from samme._types import ColumnName, Floats, Table
from samme._warnings import warn

EXACT_IN_FLOAT32 = 2**24  # float32 holds every whole number up to this
FLOAT64_ROUNDING = 1e-15  # a relative difference that rounding alone can cause
SAMPLED_ROWS = 2000  # in which to look for values that float32 merges
HARMLESS_SHARE = 1 / 50  # of measurements, which may merge by chance
MOST_REPORTED = 20  # columns of a sparse matrix, which could otherwise warn of millions
N_KNOTS = 64  # spread evenly over the ranks, before crowded values get their own
N_REFINEMENTS = 8  # each of which parts the values that still merge


def needs_a_look(X: Table, rows: NDArray) -> bool:
    """Tell whether a numeric table must be inspected column by column.

    It must if, in a sample of the positions `rows`, some column is all missing, or has
    values so large or so close that float32 may merge them.
    """
    sample = take_rows(X, _evenly_spaced_sample(rows))
    sample = check_array(sample, dtype=float, ensure_all_finite=False)
    is_large = (abs(sample) > EXACT_IN_FLOAT32).any()
    is_empty = np.isnan(sample).all(axis=0).any()
    return bool(is_large or is_empty or _is_crowded(np.sort(sample, axis=0)).any())


def merged_pair(values: Floats) -> list[float]:
    """Return two of a column's values that are equal as float32, as an example.

    The list is empty if none merge, or so few that it does no harm.
    """
    ordered = np.sort(_evenly_spaced_sample(values))
    if not _is_crowded(ordered):
        # Large whole numbers, such as dates, count down to the last digit.
        if np.median(abs(ordered)) <= EXACT_IN_FLOAT32 or (ordered % 1).any():
            return []
        ordered = np.unique(values)
    firsts = np.flatnonzero(_merges(ordered)[1])
    return ordered[firsts[0] : firsts[0] + 2].tolist() if len(firsts) else []


def warn_of_merging(name: ColumnName, pair: list[float]) -> None:
    """Warn that float32 cannot tell apart this pair of values in the column `name`."""
    warn(
        f"Trees work in float32, which cannot tell {as_text(pair[0])} from "
        f"{as_text(pair[1])} in column {name!r}. Shift or rescale that column, or "
        "give it as dates if it holds dates."
    )


def warn_if_sparse_values_merge(X: Table, names: Sequence[ColumnName] | None) -> None:
    """Warn of each column of a sparse table in which float32 merges distinct values.

    Such columns cannot be ranked as dense ones are, as that would fill in their zeros.
    """
    if sparse.issparse(X):
        stored = sparse.coo_array(X)
        columns = stored.col
        values = stored.data
    else:
        parts = [column.array.sp_values for _, column in X.items()]
        columns = np.arange(len(parts)).repeat([len(part) for part in parts])
        values = np.concatenate(parts)
    sizes = abs(values.astype(float))
    tiny = np.finfo(np.float32).tiny
    is_extreme = (sizes > EXACT_IN_FLOAT32) | ((sizes > 0) & (sizes < tiny))
    columns = columns[is_extreme]
    values = values[is_extreme].astype(float)
    for j in np.unique(columns)[:MOST_REPORTED].tolist():
        if pair := merged_pair(np.append(values[columns == j], 0)):
            warn_of_merging(names[j] if names else j, pair)


def knots_and_ranks(distinct: Floats) -> tuple[Floats, Floats]:
    """Return the x and y of a piecewise-linear map from values to about their ranks.

    `distinct` has a column's sorted distinct values. Once mapped, float32 tells them
    all apart. The knots are saved with a model, and the values may be people's IDs, so
    every knot lies between values.
    """
    if len(distinct) == 1:
        return np.zeros(1), np.zeros(1)
    # Gap g lies below value g. One more on each side holds the outermost knots.
    below_first = 2 * distinct[0] - distinct[1]
    above_last = 2 * distinct[-1] - distinct[-2]
    lows = np.append(below_first, distinct)
    highs = np.append(distinct, above_last)
    # Never every gap, as each value could then be worked out from the last.
    gaps = np.append(
        np.arange(0, len(distinct), 2 + len(lows) // N_KNOTS), len(distinct)
    )
    knots = (lows[gaps] + highs[gaps]) / 2
    ranks = gaps - 0.5
    # Between neighbouring floats there is no room, but beyond the ends there is.
    knots[0] = min(knots[0], np.nextafter(distinct[0], -np.inf))
    knots[-1] = max(knots[-1], np.nextafter(distinct[-1], np.inf))
    knots, ranks = _sorted_off_values(knots, ranks, distinct)
    for _ in range(N_REFINEMENTS if len(distinct) <= EXACT_IN_FLOAT32 else 0):
        line = np.interp(distinct, knots, ranks).astype(np.float32)
        gaps = 1 + np.flatnonzero(np.diff(line) == 0)
        if not len(gaps):
            break
        # A step in the gap parts its two values. Round knots have none of their digits.
        unit = 2.0 ** np.floor(np.log2((highs[gaps] - lows[gaps]) / 4))
        feet = (np.floor(lows[gaps] / unit) + 1) * unit
        tops = (np.ceil(highs[gaps] / unit) - 1) * unit
        knots, ranks = _sorted_off_values(
            knots=np.concatenate([knots, feet, tops]),
            ranks=np.concatenate([ranks, gaps - 0.75, gaps - 0.25]),
            values=distinct,
        )
    return knots, ranks


def _sorted_off_values(
    knots: Floats, ranks: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Return the knots and their ranks, sorted, less repeats and those on a value."""
    knots, firsts = np.unique(knots, return_index=True)
    is_kept = ~np.isin(knots, values)
    return knots[is_kept], ranks[firsts][is_kept]


def _evenly_spaced_sample(rows: NDArray) -> NDArray:
    """Return at most SAMPLED_ROWS of an array's entries, at a regular step."""
    return rows[:: ceil(len(rows) / SAMPLED_ROWS)]


def _merges(ordered: NDArray) -> tuple[NDArray, NDArray]:
    """Compare each value of a sorted column with the next, and return two masks.

    The first says where they differ by more than rounding, and the second where they do
    so and yet are equal as float32.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        differ = np.diff(ordered, axis=0) > FLOAT64_ROUNDING * abs(ordered[1:])
        return differ, differ & (np.diff(ordered.astype(np.float32), axis=0) == 0)


def _is_crowded(ordered: NDArray) -> NDArray:
    """Tell for each sorted column if float32 merges more values than by chance."""
    differ, merge = _merges(ordered)
    return merge.sum(axis=0) > HARMLESS_SHARE * differ.sum(axis=0)
