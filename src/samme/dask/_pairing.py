"""Cut Dask's collections into partitions, with each row beside its label and weight."""

from itertools import pairwise
from typing import TypeAlias

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask import delayed
from dask.array.utils import meta_from_array
from dask.delayed import Delayed
from numpy.typing import ArrayLike, NDArray

from samme._data.target import as_labels
from samme._types import Table
from samme.dask._cluster import Cluster
from samme.dask._shuffles import PERSIST, pending_shuffles

Collection: TypeAlias = da.Array | dd.DataFrame | dd.Series
ByRow: TypeAlias = Collection | ArrayLike | None  # a value for each row of X


def as_computed(X: Collection) -> list[tuple[Delayed, float]]:
    """Return each lazy partition of X with its number of rows, or NaN if unknown.

    The rows are in the order of `X.compute()`, so that predictions line up with it.
    If that cannot be ensured, a ValueError is raised.
    """
    X = _with_whole_rows(X)
    parts = _partitions(X, optimize=True)
    shuffles = pending_shuffles(parts[0].dask)
    if shuffles and not isinstance(X, da.Array):
        # compute() asks for one partition, and Dask may then sort it with no shuffle.
        as_one_partition = X.repartition(npartitions=1).optimize()
        if pending_shuffles(as_one_partition.dask) != shuffles:
            raise ValueError(
                "X is sorted lazily, so rows with equal keys would be in another order "
                f"in the predictions than in X.compute(). {PERSIST}"
            )
    return list(zip(parts, _known_lengths(X, parts), strict=True))


def paired(X: Collection, cluster: Cluster, **by_row: ByRow) -> list[Delayed]:
    """Return a lazy list for each partition of X: its rows, and their `by_row` values.

    `by_row` holds arguments such as `y`, lazy or in memory, under the names to use in
    errors. Each is cut to match X, but None or a scalar goes whole to every partition.
    One whose rows may be in another order than those of X raises a ValueError.
    """
    X = _with_whole_rows(X)
    shuffles = pending_shuffles(X.dask)
    X_parts = _partitions_for_pairing(X, is_shuffled=bool(shuffles))
    parts_by_argument: list[list] = [X_parts]
    for name, values in by_row.items():
        if values is None or np.isscalar(values):
            parts_by_argument.append([values] * len(X_parts))
            continue
        if not isinstance(values, da.Array | dd.Series | dd.DataFrame):
            values = da.from_array(as_labels(values, name), name=False, chunks=-1)
        if pending_shuffles(values.dask) != shuffles:
            raise ValueError(
                f"X and {name} do not come from the same shuffle, sort or merge, so "
                f"their rows may be in different orders. {PERSIST}"
            )
        parts = _partitions_for_pairing(values, is_shuffled=bool(shuffles))
        if _lengths_differ(_known_lengths(X, X_parts), _known_lengths(values, parts)):
            parts = _repartition_like(parts, X_parts, name, cluster)
        parts_by_argument.append(parts)
    check = delayed(_check_partition_lengths)
    names = list(by_row)
    return [check(names, *parts) for parts in zip(*parts_by_argument, strict=True)]


def _with_whole_rows(X: object) -> Collection:
    """Return X chunked by rows only, or raise if it is no Dask frame or dense array."""
    if isinstance(X, dd.DataFrame | dd.Series):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X is a {type(X).__name__}, and samme.dask fits Dask arrays and frames. "
            "For data in memory, use the estimator of the same name in samme."
        )
    if X.ndim != 2 or not isinstance(meta_from_array(X), np.ndarray):
        raise ValueError("X must be a Dask frame, or a dense Dask array of rows.")
    return X.rechunk({1: -1})


def _partitions_for_pairing(values: Collection, is_shuffled: bool) -> list[Delayed]:
    """Return a collection's lazy partitions, still sharing tasks with its source frame.

    If X and y were optimised apart, each would get a separate shuffle, with its rows in
    another order. `is_shuffled` tells whether the collection has a shuffle to run.
    """
    if not is_shuffled and not isinstance(values, da.Array):
        values = values.simplify()  # reads only the columns that it needs
    return _partitions(values, optimize=False)


def _partitions(values: Collection, optimize: bool) -> list[Delayed]:
    """Return a flat list of lazy partitions, from the optimised graph if `optimize`."""
    parts = values.to_delayed(optimize_graph=optimize)
    if isinstance(values, da.Array):
        return parts.ravel().tolist()
    return parts


def _known_lengths(values: Collection, parts: list[Delayed]) -> tuple[float, ...]:
    """Return the number of rows in each of `parts`, the partitions of `values`.

    It is NaN where only computing the partition would tell, as for any frame.
    """
    if isinstance(values, da.Array):
        return values.chunks[0]
    return (np.nan,) * len(parts)


def _lengths_differ(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """Return whether two collections' lengths of partitions are known to differ.

    NaN stands for an unknown length, which may match any other.
    """
    if len(first) != len(second):
        return True
    differences = np.subtract(first, second)
    return bool(differences[~np.isnan(differences)].any())


def _repartition_like(
    parts: list[Delayed], X_parts: list[Delayed], name: str, cluster: Cluster
) -> list[Delayed]:
    """Return the values in `parts` as lazy arrays, one as long as each of `X_parts`.

    Both are computed once, to count their rows. If the totals differ, the ValueError
    calls the values by `name`.
    """
    X_bounds = _row_bounds(X_parts, cluster)
    bounds = _row_bounds(parts, cluster)
    if X_bounds[-1] != bounds[-1]:
        raise ValueError(f"X has {X_bounds[-1]:,} rows, but {name} has {bounds[-1]:,}.")
    arrays = [delayed(np.asarray)(part) for part in parts]
    new_parts = []
    for start, stop in pairwise(X_bounds):
        overlapping = np.flatnonzero((bounds[:-1] < stop) & (start < bounds[1:]))
        pieces = [
            arrays[i][max(start - bounds[i], 0) : stop - bounds[i]] for i in overlapping
        ]
        new_parts.append(delayed(_concatenate_pieces)(pieces))
    return new_parts


def _row_bounds(parts: list[Delayed], cluster: Cluster) -> NDArray:
    """Compute lazy partitions, and return each one's first row and then the total."""
    lengths = cluster.run([delayed(len)(part) for part in parts])
    return np.cumsum([0, *lengths])


def _concatenate_pieces(pieces: list[NDArray]) -> NDArray:
    """Return the arrays end to end, or an empty array if there are none."""
    return np.concatenate(pieces) if pieces else np.empty(0)


def _check_partition_lengths(names: list[str], X: Table, *by_row: Table) -> list:
    """Return one partition's `[X, *by_row]`, or raise if their lengths differ.

    `names` has the name of each of `by_row`, for the error. None and scalars pass.
    """
    for name, values in zip(names, by_row, strict=True):
        if np.ndim(values) > 0 and len(values) != len(X):
            raise ValueError(
                f"A partition of X has {len(X):,} rows, and that of {name} "
                f"{len(values):,}. Take both from one frame, or give them the same "
                "partitions."
            )
    return [X, *by_row]
