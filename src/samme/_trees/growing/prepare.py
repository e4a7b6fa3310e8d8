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
from samme._trees.data.dense import bin_dense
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
BLOCK_UNIT, MOST_BLOCKS = 1500, 32
# Under this many values, a tree is grown before other threads can be of use.
FEWEST_SHARED = 20_000


def spare_bytes(codes: NDArray) -> int:
    """The room for histograms that are kept to subtract from."""
    return max(codes.nbytes, 2**25)


class BinnedTable:
    """Training rows in order of class, with each value as the code of its bin.

    Without `max_bins`, splits are exact. Of a table that is mostly zero, it holds only
    the `filled_columns`, and the trees that are grown on it number only those.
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
        self.X, self.n_classes, self.is_exact = X, n_classes, max_bins is None
        # A stable sort of 16-bit integers is a radix sort.
        narrow = labels.astype(np.min_scalar_type(n_classes))
        self.order = order = np.argsort(narrow, kind="stable").astype(np.int32)
        self.labels = labels = labels[order]
        n = len(order)
        n_blocks = min(1 << (isqrt(n // BLOCK_UNIT) // 2).bit_length(), MOST_BLOCKS)
        self.blocks = n * np.arange(n_blocks + 1, dtype=np.int64) // n_blocks
        self._dense: tuple = ()
        self.coded_rows = None
        if not is_mostly_zero(X):
            self._dense = self.bins, codes, offsets, is_coarse = bin_dense(
                X, order, max_bins, threads
            )
            # Only coarse columns are ever read again.
            self._values = as_dense(X if is_coarse.any() else X[:1])
            self._flags = list_flags(*self._dense)
            self.coded_rows = None if self.is_exact else Rows.of_codes(codes, offsets)
        else:
            self.X, self.filled_columns = without_empty_columns(sparse.csr_array(X))
            self._sparse = bin_sparse(self.X[order], max_bins)
            self.bins = self._sparse[0]
        self._idle: dict[int, list[Grower]] = defaultdict(list)

    @contextmanager
    def grower(self, threads: Threads) -> Iterator[Grower]:
        """One that nobody else is using. Its buffers serve the next caller too."""
        threads = threads if self.X.size >= FEWEST_SHARED else Threads(1)
        idle = self._idle[threads.count]
        try:
            grower = idle.pop()
        except IndexError:
            options = self.labels, self.n_classes, self.blocks, Team(threads)
            grower = Grower(self._splitters(threads.count), *options)
        yield grower
        idle.append(grower)

    def _splitters(self, n: int) -> list[Splitter]:
        if not self._dense:
            return [SparseSplitter(*self._sparse, self.n_classes) for _ in range(n)]
        rows = self._values, self.order, self.labels, spare_bytes(self._dense[1]) // n
        return [DenseSplitter(*rows, self._flags, *self._dense) for _ in range(n)]

    @property
    def codes(self) -> Sequence[Matrix]:
        """Matrices that, side by side, hold the codes of the rows in `order`."""
        if self._dense:
            return self._dense[1]
        starts, entries = self._sparse[2]
        arrays = entries["code"][:-1] + 1, entries["index"][:-1], starts
        return [sparse.csr_array(arrays, self.X.shape)]

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.X[self.order], self.X.shape[1])
