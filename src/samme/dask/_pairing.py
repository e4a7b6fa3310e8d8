"""Cut Dask's collections into partitions, with each row beside its label and weight."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import chain, pairwise
from typing import Any, TypeAlias

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from dask.delayed import Delayed
from dask.optimization import cull
from dask.utils import key_split
from numpy.typing import ArrayLike, NDArray

from samme._data.target import as_labels
from samme._types import Table
from samme.dask._cluster import Cluster

Collection: TypeAlias = da.Array | dd.DataFrame | dd.Series
ByRow: TypeAlias = Collection | ArrayLike | None  # a value for each row of X

PERSIST = "Call persist() on the whole frame, and take X and all else from the result."


def as_computed(X: Table) -> list[tuple[Delayed, float]]:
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


def paired(X: Table, cluster: Cluster, **by_row: ByRow) -> list[Delayed]:
    """For each partition, a lazy list of its part of X and of each of `by_row`."""
    X = _whole_rows(X)
    shuffles = _shuffles(X.dask)

    def cut(values: Collection) -> list[Delayed]:
        # Optimised apart, the columns of a frame would each get a shuffle of their own.
        if not (shuffles or isinstance(values, da.Array)):
            values = values.simplify()  # reads only the columns that it needs
        return _partitions(values, optimize=False)

    rows = cut(X)
    fields: list[list] = [rows]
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


def _whole_rows(X: Table) -> Collection:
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


def _partitions(values: Collection, optimize: bool) -> list[Delayed]:
    parts = values.to_delayed(optimize_graph=optimize)
    return parts.ravel().tolist() if isinstance(values, da.Array) else parts


def _lengths(values: Collection, parts: list[Delayed]) -> tuple[float, ...]:
    """NaN where it would take a pass to know."""
    return values.chunks[0] if isinstance(values, da.Array) else (np.nan,) * len(parts)


def _shuffles(graph: Mapping) -> set[str]:
    """Those that a graph has yet to run. Each gives the rows an order of its own."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    on_disk, others = _names_of_shuffles()
    # A task that Dask has fused with others has all their names in its own.
    if any(on_disk in name for name in names):
        raise ValueError(
            'A shuffle with shuffle_method="disk" gives the rows another order each '
            f"time that it runs. {PERSIST}"
        )
    return {name for name in names if any(other in name for other in others)}


@cache
def _names_of_shuffles() -> tuple[str, set[str]]:
    """What the installed Dask calls a shuffle on disk, and each of its other kinds.

    The names are not public, so they are read off the graphs of tiny frames. A graph's
    shape would not do: a repartition or a rolling mean can have that of a shuffle.
    """
    left, right = (dd.from_pandas(pd.DataFrame({"key": range(n)}), n) for n in (3, 2))
    shuffled = [
        left.shuffle("key", shuffle_method="tasks"),
        left.shuffle("key", shuffle_method="p2p"),
        left.merge(right, shuffle_method="p2p", broadcast=False),
        left.merge(right, shuffle_method="tasks", broadcast=True),
    ]
    others = set(map(_gathering_task, shuffled))
    with suppress(ValueError):  # Dask takes this method, but does not promise to
        others.add(_gathering_task(left.shuffle("key", shuffle_method="simple")))
    return _gathering_task(left.shuffle("key", shuffle_method="disk")), others


def _gathering_task(frame: dd.DataFrame) -> str:
    """The name of the last task at which a partition takes rows from the others."""
    keys = frame.__dask_keys__()
    _, inputs = cull(dict(frame.__dask_graph__()), keys)
    n_readers = Counter(chain.from_iterable(inputs.values()))
    key = keys[0]
    while [n_readers[source] for source in inputs[key]] == [1]:
        (key,) = inputs[key]
    return key_split(key)


def _recut(
    parts: list[Delayed], like: list[Delayed], name: str, cluster: Cluster
) -> list[Delayed]:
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


def _of_one_length(names: list[str], X: Table, *by_row: Any) -> list:
    for name, values in zip(names, by_row, strict=True):
        if np.ndim(values) and len(values) != len(X):
            raise ValueError(
                f"A partition of X has {len(X):,} rows, and that of {name} "
                f"{len(values):,}. Take both from one frame, or give them the same "
                "partitions."
            )
    return [X, *by_row]
