"""A training set made ready for growing. This is the work done once per fit."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads, cached_property
from samme._trees.data.dense import bin_dense
from samme._trees.data.sparse import bin_sparse
from samme._trees.growing.dense import DenseSplitter
from samme._trees.growing.grower import Grower
from samme._trees.growing.sparse import SparseSplitter
from samme._trees.growing.splitter import Splitter
from samme._trees.predicting.predictor import Rows
from samme._types import Labels, Matrix

# Sums over rows are made by block, so blocks depend on the rows and never on threads.
# Joining their sums is serial work, so k blocks need k * k times this many rows.
BLOCK_UNIT, MOST_BLOCKS = 1500, 32
# Under this many rows, a pass that does little with each is over before a thread wakes.
LIGHT_ROWS = 100_000


def spare_bytes(codes: NDArray) -> int:
    """The room for histograms that are kept to subtract from."""
    return max(codes.nbytes, 2**25)


class BinnedTable:
    """Without `max_bins`, splits are exact."""

    def __init__(
        self,
        X: Matrix,
        labels: Labels,
        n_classes: int,
        max_bins: int | None,
        threads: Threads,
    ) -> None:
        self.X, self.is_exact, self.threads = X, max_bins is None, threads
        # A stable sort of 16-bit integers is a radix sort.
        narrow = labels.astype(np.min_scalar_type(n_classes))
        self.order = order = np.argsort(narrow, kind="stable").astype(np.int32)
        self.labels = labels = labels[order]
        n = len(order)
        n_blocks = min(1 << (isqrt(n // BLOCK_UNIT) // 2).bit_length(), MOST_BLOCKS)
        bounds = [n * block // n_blocks for block in range(n_blocks + 1)]
        self.blocks = [slice(*pair) for pair in pairwise(bounds)]
        self.light_threads = threads if n >= LIGHT_ROWS else Threads(1)
        # Matrices that, side by side, hold the codes of the rows in `order`.
        self.codes: NDArray[np.uint8] | list[sparse.coo_array]
        self.coded_rows = None
        splitter: Callable[[], Splitter]
        if isinstance(X, np.ndarray):
            binned = bin_dense(X, order, max_bins, threads)
            self.bins, codes, offsets, _ = binned
            self.codes = codes
            if not self.is_exact:
                self.coded_rows = Rows.of_codes(codes, offsets)
            spare = spare_bytes(codes) // threads.count
            splitter = partial(DenseSplitter, X, order, labels, spare, *binned)
        else:
            self.bins, entries, zero_codes = bin_sparse(X[order], max_bins)
            places = entries["row"], entries["feature"]
            self.codes = [sparse.coo_array((entries["code"] + 1, places), X.shape)]
            shared = SparseSplitter.shared_space(entries, labels)
            splitter = partial(
                SparseSplitter, self.bins, entries, zero_codes, shared, n_classes
            )
        splitters = [splitter() for _ in range(threads.count)]
        by_block = partial(self.light_threads.map, tasks=self.blocks)
        self.grower = Grower(splitters, order, labels, n_classes, threads, by_block)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.X[self.order], self.X.shape[1])

    @cached_property
    def ranks(self) -> NDArray[np.int32]:
        """Each row's place in `order`."""
        ranks = np.empty_like(self.order)
        ranks[self.order] = np.arange(len(ranks), dtype=np.int32)
        return ranks
