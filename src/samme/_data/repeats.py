"""Tell real repeats, which were observed one by one, from copies of a row.

Rows with equal X form a cell. There are two signs of real repeats: rows of one cell
differ in class, or the columns have so few values that rows agree by chance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import entropy

from samme._data.arrays import indices, take_rows
from samme._data.sampling import at_most
from samme._layout import without_empty_columns
from samme._threads import dot
from samme._types import Floats, Indices, Labels, Matrix

MOST_LEVELS = 20  # of a column with fractions, past which it holds measurements
CROWDED_CELL_SIZE = 10  # more equal rows than a join or a bootstrap usually makes
FEW_DISAGREE = 0.03  # a share that mistakes in copied labels may reach
EVENING = 0.05  # of log K, the rise in the classes' entropy that shows oversampling
# In any table, a cell is real if its size times the odds of that reaches this.
ENOUGH_EVIDENCE = 64
# A sample of this many times sqrt(n) rows has some hundreds of pairs of equal rows if
# most of the n rows repeat.
SAMPLE_SIZE_FACTOR = 20


class Repeats(NamedTuple):
    """Which rows of a table are equal, in arrays with one entry for each row."""

    cells: Indices  # one number for rows of equal X
    sets: Indices  # one number for rows of equal X and class
    labels: Labels
    counts: Floats  # the times that the row was seen


def are_real(X: Matrix, repeats: Repeats) -> NDArray[np.bool_]:
    """Tell for each row whether it and its equals are separate observations.

    Where the answer is False, rows with its X are taken for copies of one another.
    """
    by_chance = _share_by_chance(X, repeats)
    by_labels = _share_by_labels(repeats)
    if (by_chance > 0 or by_labels > FEW_DISAGREE) and _is_crowded_by_itself(repeats):
        return np.ones(len(repeats.cells), bool)
    real_share = max(by_chance, by_labels)
    sizes = np.bincount(repeats.cells, repeats.counts)[repeats.cells]
    return sizes * real_share >= ENOUGH_EVIDENCE * (1 - real_share)


def are_whole(values: Floats) -> bool:
    """Tell whether all the values are whole numbers, up to rounding error."""
    return np.allclose(values, np.rint(values), rtol=1e-12, atol=0)


def _is_crowded_by_itself(repeats: Repeats) -> bool:
    """Tell whether most rows have many equals, in a way that copying does not explain.

    Repeating a whole table multiplies every count, and oversampling evens the classes.
    """
    cells, sets, labels, _ = repeats
    cell_sizes = np.bincount(cells)
    set_sizes = np.bincount(sets)
    factor = np.gcd.reduce(set_sizes)
    if (cell_sizes == factor).all():  # as in a planned experiment
        factor = 1
    without_repeats = np.bincount(labels, 1 / set_sizes[sets])
    rise = entropy(np.bincount(labels)) - entropy(without_repeats)
    is_evened = rise > EVENING * np.log(np.count_nonzero(without_repeats))
    return bool(
        np.median(cell_sizes[cells]) >= CROWDED_CELL_SIZE * factor and not is_evened
    )


def _n_pairs(kinds: NDArray, counts: Floats) -> float:
    """Return the number of ordered pairs of rows that have the same value in `kinds`.

    Row i stands for `counts[i]` rows.
    """
    sizes = np.bincount(kinds, counts)
    return float(dot(sizes, sizes - 1))


def _share_by_labels(repeats: Repeats) -> float:
    """Estimate from the labels what share of the pairs of equal rows are not copies.

    Separate observations are taken to differ in class as often as any two rows do, and
    copies never.
    """
    cells, sets, labels, counts = repeats
    n_rows = counts.sum()
    n_equal = _n_pairs(cells, counts)
    among_equals = (n_equal - _n_pairs(sets, counts)) / max(n_equal, 1)
    among_all = 1 - _n_pairs(labels, counts) / (n_rows * (n_rows - 1))
    return min(among_equals / among_all, 1) if among_all > 0 else 0


def _share_by_chance(X: Matrix, repeats: Repeats) -> float:
    """Estimate what share of the pairs of equal rows would be equal by chance alone.

    The columns are taken to be independent. The share is 0 if one holds continuous
    measurements, of which no two agree by chance.
    """
    if not are_whole(repeats.counts):
        return 0
    n_rows = len(repeats.cells)
    sample_size = int(SAMPLE_SIZE_FACTOR * n_rows**0.5)
    chosen = at_most(sample_size, n_rows, np.random.default_rng(0))
    rows = sparse.csr_array(take_rows(X, chosen), dtype=np.float32)
    sample = without_empty_columns(rows)[0].tocsc()
    n_columns = sample.shape[1]
    counts = repeats.counts[chosen]

    # A level is one of a column's values other than 0.
    column_of_entry = indices(n_columns).repeat(np.diff(sample.indptr))
    levels, level_of_entry = np.unique(
        (column_of_entry << 32) + sample.data.view(np.uint32), return_inverse=True
    )
    column_of_level = levels >> 32
    fractions = np.bincount(column_of_entry, np.nan_to_num(sample.data) % 1, n_columns)
    n_levels = np.bincount(column_of_level, minlength=n_columns)
    if (n_levels[fractions > 0] > MOST_LEVELS).any():
        return 0

    sizes = np.bincount(level_of_entry, counts[sample.indices])
    total = counts.sum()
    n_zeros = total - np.bincount(column_of_level, sizes, n_columns)
    n_agreeing = n_zeros * (n_zeros - 1)
    n_agreeing += np.bincount(column_of_level, sizes * (sizes - 1), n_columns)
    n_pairs = total * (total - 1)
    expected = n_pairs * np.prod(n_agreeing / n_pairs)
    return min(expected / max(_n_pairs(repeats.cells[chosen], counts), 1), 1)
