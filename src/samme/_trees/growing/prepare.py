"""Turn a training set into a grower. This is the work done once per fit."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._threads import Threads
from samme._trees.data.dense import bin_dense
from samme._trees.data.sparse import bin_sparse
from samme._trees.growing.dense import DenseSplitter
from samme._trees.growing.grower import Grower
from samme._trees.growing.sparse import SparseSplitter


def prepare(
    X: NDArray | sparse.csr_array,
    labels: NDArray[np.int32],
    n_classes: int,
    counts: NDArray | None,
    max_bins: int | None,
    threads: Threads,
) -> Grower:
    """Each row stands for `counts` rows. Without `max_bins`, splits are exact."""
    # A stable sort of 16-bit integers is a radix sort.
    narrow = labels.astype(np.min_scalar_type(n_classes))
    order = np.argsort(narrow, kind="stable").astype(np.int32)
    labels = labels[order]
    row_counts = np.ones(len(order), np.float32)
    if counts is not None:
        row_counts[:] = counts[order]
    splitters: list[DenseSplitter] | list[SparseSplitter]
    if isinstance(X, np.ndarray):
        binned = bin_dense(X, order, counts, max_bins, threads)
        splitters = [DenseSplitter(X, order, *binned) for _ in range(threads.count)]
    else:
        bins, entries, zero_codes = bin_sparse(X[order], row_counts, max_bins)
        shared = SparseSplitter.shared_space(entries, labels)
        splitters = [
            SparseSplitter(bins, entries, zero_codes, shared, n_classes)
            for _ in range(threads.count)
        ]
    return Grower(splitters, order, labels, row_counts, n_classes, threads)
