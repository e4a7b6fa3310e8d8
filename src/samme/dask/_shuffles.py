"""Find the shuffles, sorts and merges that a lazy Dask collection has yet to run.

Dask has no public way to ask whether a collection's rows will be reordered. Nor does a
graph's shape tell: a repartition or a rolling mean can have the shape of a shuffle. So
tiny frames are shuffled in each way that Dask offers, and the names of the tasks that
do it are looked for in the user's graph. No such name is written here.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

import dask.dataframe as dd
import pandas as pd
from dask.optimization import cull
from dask.utils import key_split

PERSIST = "Call persist() on the whole frame, and take X and all else from the result."


class ShuffleNames(NamedTuple):
    """The names that the installed Dask gives to the tasks that reorder rows."""

    on_disk: str  # whose order of rows changes from run to run
    repeatable: set[str]


def pending_shuffles(graph: Mapping) -> set[str]:
    """Return the names of the tasks in a Dask graph that reorder rows.

    A name includes a hash of the task's inputs, so two collections with equal results
    go through the same shuffles. A shuffle on disk raises a ValueError.
    """
    task_names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    known = _shuffle_names()
    # A task that Dask has fused with others has all their names in its name.
    if any(known.on_disk in name for name in task_names):
        raise ValueError(
            'A shuffle with shuffle_method="disk" gives the rows another order each '
            f"time that it runs. {PERSIST}"
        )
    return {
        name
        for name in task_names
        if any(shuffle in name for shuffle in known.repeatable)
    }


@cache
def _shuffle_names() -> ShuffleNames:
    """Return what Dask calls each kind of shuffle, from the graphs of tiny frames."""
    left = dd.from_pandas(pd.DataFrame({"key": range(3)}), npartitions=3)
    right = dd.from_pandas(pd.DataFrame({"key": range(2)}), npartitions=2)
    shuffled = [
        left.shuffle("key", shuffle_method="tasks"),
        left.shuffle("key", shuffle_method="p2p"),
        left.merge(right, shuffle_method="p2p", broadcast=False),
        left.merge(right, shuffle_method="tasks", broadcast=True),
    ]
    repeatable = {_name_of_gathering_task(frame) for frame in shuffled}
    with suppress(ValueError):  # Dask takes this method, but does not promise to
        simple = left.shuffle("key", shuffle_method="simple")
        repeatable.add(_name_of_gathering_task(simple))
    on_disk = _name_of_gathering_task(left.shuffle("key", shuffle_method="disk"))
    return ShuffleNames(on_disk=on_disk, repeatable=repeatable)


def _name_of_gathering_task(frame: dd.DataFrame) -> str:
    """Return the name of a frame's last task that takes rows from other partitions.

    It is found by walking back from the first partition, past each task whose only
    input no other task reads. The name is returned without its hash.
    """
    keys = frame.__dask_keys__()
    _, inputs_of = cull(dict(frame.__dask_graph__()), keys)
    n_readers = Counter(chain.from_iterable(inputs_of.values()))
    key = keys[0]
    while len(inputs_of[key]) == 1:
        (source,) = inputs_of[key]
        if n_readers[source] > 1:
            break
        key = source
    return key_split(key)
