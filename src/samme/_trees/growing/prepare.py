"""A training set made ready for growing. This is the work done once per fit."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads
from samme._trees.data.dense import bin_dense
from samme._trees.data.sparse import bin_sparse
from samme._trees.growing.dense import DenseSplitter
from samme._trees.growing.grower import Grower
from samme._trees.growing.refill import refill, snap_to_bins
from samme._trees.growing.settings import Settings
from samme._trees.growing.sparse import SparseSplitter
from samme._trees.predicting.predictor import Router, Rows
from samme._trees.tree import Tree

ROWS_PER_TASK = 2**15


class BinnedTable:
    """Each row stands for `counts` rows. Without `max_bins`, splits are exact."""

    def __init__(
        self,
        X: NDArray | sparse.csr_array,
        labels: NDArray[np.int32],
        n_classes: int,
        counts: NDArray | None,
        max_bins: int | None,
        threads: Threads,
    ) -> None:
        self.X, self.is_exact, self.threads = X, max_bins is None, threads
        # A stable sort of 16-bit integers is a radix sort.
        narrow = labels.astype(np.min_scalar_type(n_classes))
        self.order = order = np.argsort(narrow, kind="stable").astype(np.int32)
        self.class_ends = np.bincount(labels, minlength=n_classes).cumsum(
            dtype=np.int32
        )
        labels = labels[order]
        row_counts = np.ones(len(order), np.float32)
        if counts is not None:
            row_counts[:] = counts[order]
        # Matrices that, side by side, hold the codes of the rows in `order`.
        self.codes: Any
        self._coded_rows = None
        if isinstance(X, np.ndarray):
            binned = bin_dense(X, order, counts, max_bins, threads)
            self.bins, self.codes, offsets, _ = binned
            if not self.is_exact:
                self._coded_rows = Rows.of_codes(self.codes, offsets)
            splitter: Any = partial(DenseSplitter, X, order, *binned)
        else:
            self.bins, entries, zero_codes = bin_sparse(X[order], row_counts, max_bins)
            places = entries["row"], entries["feature"]
            self.codes = [sparse.coo_array((entries["code"] + 1, places), X.shape)]
            shared = SparseSplitter.shared_space(entries, labels)
            splitter = partial(
                SparseSplitter, self.bins, entries, zero_codes, shared, n_classes
            )
        splitters = [splitter() for _ in range(threads.count)]
        self.grower = Grower(splitters, order, labels, row_counts, n_classes, threads)

    def grow_on_sample(
        self, weights: NDArray, settings: Settings, seed: int, rate: float
    ) -> tuple[Tree, NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]:
        """Split on a sample drawn by weight, and fill the leaves from all rows."""
        tree, _ = self.grower.grow(weights, settings, seed, rate)
        codes = None if self.is_exact else snap_to_bins(tree, self.bins)
        router = Router(tree, codes if self._coded_rows else None)
        leaves = np.empty(len(weights), np.intp)
        route = partial(router.write_leaves, self._coded_rows or self._rows, leaves)
        self.threads.map_ranges(route, len(leaves), ROWS_PER_TASK)
        return refill(tree, leaves, self.order, self.class_ends, weights)

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self.X[self.order], self.X.shape[1])
