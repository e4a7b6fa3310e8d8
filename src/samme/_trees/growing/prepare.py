"""A training set made ready for growing. This is the work done once per fit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._caching import cached_property
from samme._layout import as_dense, is_mostly_zero, without_empty_columns
from samme._threads import Threads
from samme._trees.data.dense import BinnedDense, bin_dense
from samme._trees.data.sparse import bin_sparse
from samme._trees.growing.dense import DenseSplitter
from samme._trees.growing.flags import list_flags
from samme._trees.growing.grower import Grower
from samme._trees.growing.sparse import SparseSplitter
from samme._trees.growing.splitter import Splitter
from samme._trees.predicting.routing import Rows
from samme._trees.team import Team
from samme._types import Indices, Labels, Matrix

# Sums over rows are made by block, so blocks depend on the rows and never on threads.
# Joining their sums is serial work, so k blocks need k * k times this many rows.
BLOCK_UNIT = 1500
MOST_SUM_BLOCKS = 32  # which bounds that serial work on the largest tables
# Under this many values, a tree is grown before other threads can be of use.
FEWEST_SHARED = 20_000
# Room that any machine can spare, so that small tables also keep their histograms.
FEWEST_SPARE_BYTES = 2**25
# Empty columns, each of which would take 500 bytes. Fewer are kept, since dropping them
# changes the draws of columns, and a dense table must give the same trees.
FEWEST_DROPPED = 1000


def spare_bytes(codes: NDArray) -> int:
    """Return the memory allowed for parents' histograms, kept for subtraction.

    It is as much as the table's bin `codes` take, or more if the table is small.
    """
    return max(codes.nbytes, FEWEST_SPARE_BYTES)


def _block_bounds(n_rows: int) -> NDArray[np.int64]:
    """Return the bounds of the blocks of rows that threads sum one at a time.

    The blocks are of equal size, and their number is a power of 2.
    """
    affordable = isqrt(n_rows // BLOCK_UNIT)
    power_of_two = 1 << (affordable // 2).bit_length()  # rounded down, but at least 1
    n_blocks = min(power_of_two, MOST_SUM_BLOCKS)
    return n_rows * np.arange(n_blocks + 1, dtype=np.int64) // n_blocks


class BinnedTable:
    """Training rows in order of class, with each value as the code of its bin.

    Without `max_bins`, splits are exact. Of a table with many empty columns, it holds
    only the `filled_columns`, and the trees that are grown on it number only those.
    """

    filled_columns: NDArray[np.int32] | None = None
    conflicts: Indices | None = None  # kept here for the next learner on these rows

    def __init__(
        self,
        X: Matrix,
        labels: Labels,
        n_classes: int,
        max_bins: int | None,
        threads: Threads,
    ) -> None:
        """Sort and bin the rows X, whose `labels` are their classes' positions."""
        self.X = X
        self.n_classes = n_classes
        self.is_exact = max_bins is None
        # A stable sort of 16-bit integers is a radix sort.
        narrow_labels = labels.astype(np.min_scalar_type(n_classes))
        self.order = np.argsort(narrow_labels, kind="stable").astype(np.int32)
        self.labels = labels[self.order]
        self.blocks = _block_bounds(len(self.order))
        self.coded_rows = None  # the codes, to send down trees whose splits are by bin
        self._dense: BinnedDense | None = None
        if is_mostly_zero(X):
            self.X = sparse.csr_array(X)
            narrow, filled = without_empty_columns(self.X)
            if X.shape[1] - len(filled) >= FEWEST_DROPPED:
                self.X, self.filled_columns = narrow, filled
            self._sparse = bin_sparse(self.X[self.order], max_bins)
            self.bins = self._sparse.bins
        else:
            dense = bin_dense(X, self.order, max_bins, threads)
            self._dense = dense
            self.bins = dense.bins
            # Only coarse columns are ever read again.
            self._values = as_dense(X if dense.is_coarse.any() else X[:1])
            self._flags = list_flags(
                dense.bins, dense.codes, dense.offsets, dense.is_coarse
            )
            if not self.is_exact:
                self.coded_rows = Rows.of_codes(dense.codes, dense.offsets)
        self._idle_growers: dict[int, list[Grower]] = defaultdict(list)  # by threads

    @contextmanager
    def grower(self, threads: Threads) -> Iterator[Grower]:
        """Lend a grower of trees on this table, which nobody else is using.

        After the `with` block it is kept, so that its buffers serve the next caller.
        """
        if self.X.size < FEWEST_SHARED:
            threads = Threads(1)
        idle = self._idle_growers[threads.count]
        try:
            grower = idle.pop()
        except IndexError:
            grower = Grower(
                splitters=[self._splitter(threads.count) for _ in range(threads.count)],
                labels=self.labels,
                n_classes=self.n_classes,
                blocks=self.blocks,
                team=Team(threads),
            )
        yield grower
        idle.append(grower)

    def _splitter(self, n_threads: int) -> Splitter:
        """Return a new searcher of splits on this table, for one of `n_threads`."""
        if self._dense is None:
            return SparseSplitter(
                bins=self._sparse.bins,
                by_column=self._sparse.by_column,
                by_row=self._sparse.by_row,
                zero_codes=self._sparse.zero_codes,
                n_classes=self.n_classes,
            )
        return DenseSplitter(
            X=self._values,
            order=self.order,
            labels=self.labels,
            n_spare_bytes=spare_bytes(self._dense.codes) // n_threads,
            flags=self._flags,
            bins=self._dense.bins,
            codes=self._dense.codes,
            offsets=self._dense.offsets,
            is_coarse=self._dense.is_coarse,
        )

    @property
    def codes(self) -> Sequence[Matrix]:
        """Return matrices that, side by side, hold the bin codes of the sorted rows."""
        if self._dense is not None:
            return list(self._dense.codes)
        starts, entries = self._sparse.by_row
        stored = entries[:-1]
        # One more, so that no stored code is taken for one that is left out.
        codes = stored["code"] + 1
        return [sparse.csr_array((codes, stored["index"], starts), self.X.shape)]

    @cached_property
    def rows(self) -> Rows:
        """Return the training rows, sorted by class, ready to be sent down trees."""
        return Rows(self.X[self.order], self.X.shape[1])
