"""Cut Dask's collections into partitions, with each row beside its label and weight."""

import re
from itertools import pairwise
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.target import as_labels
from samme.dask._cluster import Cluster

# The names of the tasks that deal rows out to other partitions.
ON_DISK = "shuffle-partition"
SHUFFLE = re.compile(
    rf"{ON_DISK}|(shuffle|hash-join)-transfer|group-\w+shuffle|inter-broadcastjoin"
)
PERSIST = "Call persist() on the whole frame, and take X and all else from the result."


def as_computed(X: Any) -> list[tuple[Any, float]]:
    """The partitions of `X.compute()`, each with its length, or NaN if unknown."""
    parts = _partitions(X := _whole_rows(X), optimize=True)
    shuffles = _shuffles(parts[0].dask)
    is_shuffled_frame = shuffles and not isinstance(X, da.Array)
    # compute() asks for one partition, and Dask may then sort it with no shuffle.
    whole = is_shuffled_frame and X.repartition(npartitions=1).optimize().dask
    if whole and _shuffles(whole) != shuffles:
        raise ValueError(
            "X is sorted lazily, so rows with equal keys would be in another order in "
            f"the predictions than in X.compute(). {PERSIST}"
        )
    return list(zip(parts, _lengths(X, parts), strict=True))


def paired(X: Any, cluster: Cluster, **by_row: Any) -> list:
    """For each partition, a lazy list of its part of X and of each of `by_row`."""
    X = _whole_rows(X)
    shuffles = _shuffles(X.dask)

    def cut(values: Any) -> list:
        # Optimised apart, the columns of a frame would each get a shuffle of their own.
        if not (shuffles or isinstance(values, da.Array)):
            values = values.simplify()  # reads only the columns that it needs
        return _partitions(values, optimize=False)

    fields = [rows := cut(X)]
    for name, values in by_row.items():
        if values is None or np.isscalar(values):
            fields.append([values] * len(rows))
            continue
        if not isinstance(values, da.Array | dd.Series | dd.DataFrame):
            values = da.from_array(as_labels(values, name), name=False, chunks=-1)
        if _shuffles(values.dask) != shuffles:
            raise ValueError(
                f"X and {name} do not come from the same shuffle, sort or merge, so "
                f"their rows may be in different orders. {PERSIST}"
            )
        parts = cut(values)
        if len(parts) != len(rows) or np.any(
            abs(np.subtract(_lengths(X, rows), _lengths(values, parts))) > 0
        ):
            parts = _recut(parts, rows, name, cluster)
        fields.append(parts)
    check = delayed(_of_one_length)
    return [check(list(by_row), *parts) for parts in zip(*fields, strict=True)]


def _whole_rows(X: Any) -> Any:
    if isinstance(X, dd.DataFrame | dd.Series):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(
            f"X is a {type(X).__name__}, and samme.dask fits Dask arrays and frames. "
            "For data in memory, use the estimator of the same name in samme."
        )
    if X.ndim != 2 or not isinstance(X._meta, np.ndarray):
        raise ValueError("X must be a Dask frame, or a dense Dask array of rows.")
    return X.rechunk({1: -1})


def _partitions(values: Any, optimize: bool) -> list:
    parts = values.to_delayed(optimize_graph=optimize)
    return parts.ravel().tolist() if isinstance(values, da.Array) else parts


def _lengths(values: Any, parts: list) -> tuple:
    """NaN where it would take a pass to know."""
    return values.chunks[0] if isinstance(values, da.Array) else (np.nan,) * len(parts)


def _shuffles(graph: Any) -> set[str]:
    """Those that a graph has yet to run. Each gives the rows an order of its own."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    if any(name.startswith(ON_DISK) for name in names):
        raise ValueError(
            'A shuffle with shuffle_method="disk" gives the rows another order each '
            f"time that it runs. {PERSIST}"
        )
    return set(filter(SHUFFLE.match, names))


def _recut(parts: list, like: list, name: str, cluster: Cluster) -> list:
    bounds, own = (
        np.cumsum([0, *cluster.run([*map(delayed(len), items)])])
        for items in (like, parts)
    )
    if bounds[-1] != own[-1]:
        raise ValueError(f"X has {bounds[-1]:,} rows, but {name} has {own[-1]:,}.")
    arrays = [*map(delayed(np.asarray), parts)]

    def pieces(start: int, stop: int) -> list:
        overlapping = np.flatnonzero((own[:-1] < stop) & (start < own[1:]))
        return [arrays[i][max(start - own[i], 0) : stop - own[i]] for i in overlapping]

    return [delayed(_joined)(pieces(*pair)) for pair in pairwise(bounds)]


def _joined(parts: list[NDArray]) -> NDArray:
    return np.concatenate(parts) if parts else np.empty(0)


def _of_one_length(names: list[str], X: Any, *by_row: Any) -> list:
    for name, values in zip(names, by_row, strict=True):
        if np.ndim(values) and len(values) != len(X):
            raise ValueError(
                f"A partition of X has {len(X):,} rows, and that of {name} "
                f"{len(values):,}. Take both from one frame, or give them the same "
                "partitions."
            )
    return [X, *by_row]
