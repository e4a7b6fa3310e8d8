"""Keep equal rows of different classes from coming to hold all the weight."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.hashing import has_repeats, hash_rows, scramble
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable

MOST_TAKEN = 0.1  # how much of the other rows' weight they may take over


class Conflicts(NamedTuple):
    rows: NDArray[np.intp]
    limit: float  # on their share of the weight

    @classmethod
    def among(
        cls, table: BinnedTable, weights: NDArray, threads: Threads
    ) -> "Conflicts | None":
        """Rows and weights are in the table's order."""
        labels = table.labels
        keys = np.zeros(len(labels), np.uint64)  # equal for rows in the same bins
        for codes in table.codes:
            keys = scramble(keys) + hash_rows(codes, threads)
        if not has_repeats(keys):
            return None
        order = keys.argsort()
        keys, labels = keys[order], labels[order]
        clashes = keys[1:][(keys[1:] == keys[:-1]) & (labels[1:] != labels[:-1])]
        rows = np.sort(order[np.isin(keys, clashes)])
        share = weights[rows].sum() / weights.sum()
        # Where most rows are such, they are what there is to learn.
        return cls(rows, share + (1 - share) * MOST_TAKEN) if 0 < share < 0.5 else None
