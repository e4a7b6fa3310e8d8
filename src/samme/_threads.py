"""Threads that last for one call.

The compiled kernels release the GIL, so Python's own threads can run them. Nothing
outlives the call, which is why a fork, or another user thread, finds nothing to break.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn import config_context, get_config

from samme._caching import cached_property
from samme._types import Floats

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Return the physical cores that this process may use, within OMP_NUM_THREADS.

    joblib and Dask set that variable in their workers, to share the machine out.
    """
    n_cores = cpu_count(only_physical_cores=True)
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit) or n_cores, n_cores) if limit.isdecimal() else n_cores


def dot(values: NDArray, weights: NDArray) -> Floats:
    """Return `values @ weights` for a vector of weights, on this thread alone.

    On long vectors BLAS would wake its own threads, which then spin on the cores of
    ours for a tenth of a second, and whose number would change the rounding.
    """
    return np.einsum("...i,i", values, weights)


class Threads:
    """A pool of threads, the caller's among them, that lasts for one `with` block."""

    is_closed = False  # long tasks look at it, to end soon after an error or Ctrl-C

    def __init__(self, n_jobs: int | None, n_useful: int = 1) -> None:
        """Take `n_jobs` threads, where -1 is one for each processor.

        None is one for each usable core, up to the `n_useful` that the work can repay.
        """
        self._n_jobs, self._n_useful = n_jobs, n_useful
        self._pool: ThreadPoolExecutor | None = None  # a short call never needs one

    @cached_property
    def count(self) -> int:
        """The number of threads. Finding it can take longer than a short call."""
        if self._n_jobs is None:
            return min(self._n_useful, usable_cores()) if self._n_useful > 1 else 1
        if self._n_jobs == 1:
            return 1
        # Not joblib's effective_n_jobs, which may count a cluster's cores.
        n_processors = cpu_count()
        if self._n_jobs < 0:
            return max(n_processors + 1 + int(self._n_jobs), 1)
        return min(int(self._n_jobs), n_processors)  # more would wait for each other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Cancel the work that has not started, and wait for the rest."""
        self.is_closed = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def run(self, work: Callable[[int], None]) -> None:
        """Call work(0) here and work(1), work(2), ... on the other threads, and wait.

        Calls that have not started when work(0) ends are dropped.
        """
        if self._pool is None:
            self._pool = ThreadPoolExecutor(max(1, self.count - 1))
        settings = get_config()  # which scikit-learn keeps for each thread

        def configured(thread: int) -> None:
            """Call `work` under the scikit-learn settings of the calling thread."""
            with config_context(**settings):
                work(thread)

        try:
            others = [self._pool.submit(configured, i) for i in range(1, self.count)]
        except RuntimeError as error:
            raise MemoryError(
                "A thread could not be started, for lack of memory or because the "
                "system allows no more. Set n_jobs=1."
            ) from error
        work(0)
        for other in others:
            if not other.cancel():  # waking a thread can outlast the work
                other.result()

    def map(
        self, function: Callable[[Item], Result], tasks: Sequence[Item]
    ) -> list[Result]:
        """Return function(task) for each task, in order, computed on the threads."""
        if len(tasks) <= 1 or self.count == 1:
            return [function(task) for task in tasks]
        results: list = [None] * len(tasks)
        waiting = list(enumerate(tasks))[::-1]

        def work(_: int) -> None:
            """Run tasks from the shared list and store the results, until it ends."""
            while True:
                try:
                    index, task = waiting.pop()
                except IndexError:
                    return
                results[index] = function(task)

        try:
            self.run(work)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others stop too
        return results

    def within_each(self, n_tasks: int) -> "Threads":
        """Return the threads that each of so many tasks of a `map` may call on.

        Few tasks leave threads idle, at once or as they end, and those then help the
        others. Many tasks keep all busy, and sharing would only add to their cost.
        """
        return self if n_tasks <= self.count else Threads(1)

    def map_ranges(
        self, function: Callable[[int, int], None], n: int, step: int
    ) -> None:
        """Call function(start, stop) on the threads, for each `step` items of `n`."""
        self.map(lambda start: function(start, min(start + step, n)), range(0, n, step))
