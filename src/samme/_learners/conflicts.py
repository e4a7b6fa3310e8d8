"""Keep equal rows of different classes from coming to hold all the weight."""

import numpy as np

from samme._data.hashing import has_repeats, hash_rows, scramble
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats, Indices

MOST_TAKEN_OVER = 0.1  # how much of the other rows' weight they may take over
# Past this share of the weight they are what there is to learn. Holding them down would
# keep the trees from finding each cell's commonest class.
MOST_BOUNDED = 0.2


def conflicts_among(
    table: BinnedTable, weights: Floats, threads: Threads
) -> tuple[Indices, float] | None:
    """Return the rows that equal one of another class, and the limit on their weight.

    Return None if no limit is needed. Rows and `weights` are in the table's order.
    """
    if table.conflicts is None:
        table.conflicts = _conflicting_rows(table, threads)
    share = weights[table.conflicts].sum() / weights.sum()
    if not 0 < share < MOST_BOUNDED:
        return None
    return table.conflicts, share + (1 - share) * MOST_TAKEN_OVER


def _conflicting_rows(table: BinnedTable, threads: Threads) -> Indices:
    """Return the rows that lie in the same bins as a row of another class."""
    keys = np.zeros(len(table.labels), np.uint64)  # equal for rows in the same bins
    for codes in table.codes:
        keys = scramble(keys) + hash_rows(codes, threads)
    if not has_repeats(keys):
        return np.empty(0, np.intp)
    order = keys.argsort()
    keys, labels = keys[order], table.labels[order]
    clashes = keys[1:][(keys[1:] == keys[:-1]) & (labels[1:] != labels[:-1])]
    return np.sort(order[np.isin(keys, clashes)])
