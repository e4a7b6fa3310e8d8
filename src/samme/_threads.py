"""Threads that last for one call.

The compiled kernels release the GIL, so Python's own threads can run them. Nothing
outlives the call, which is why a fork, or another user thread, finds nothing to break.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from joblib import cpu_count
from sklearn import config_context, get_config

MAX_THREADS = 256

Task = TypeVar("Task")
Result = TypeVar("Result")


class Threads:
    is_closed = False  # long tasks look at it, to end soon after an error or Ctrl-C

    def __init__(self, n_jobs: int | None) -> None:
        # Not joblib's effective_n_jobs, which counts processes, or a cluster's cores.
        count = cpu_count() + 1 + n_jobs if n_jobs and n_jobs < 0 else n_jobs or 1
        self.count = int(min(max(count, 1), MAX_THREADS))
        self._pool: ThreadPoolExecutor | None = None  # a short call never needs one

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.is_closed = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def run(self, work: Callable[[int], None], every: bool = True) -> None:
        """Call work(0) on this thread, and work(1), work(2), ... on the others."""
        self._pool = self._pool or ThreadPoolExecutor(max(1, self.count - 1))
        settings = get_config()  # which scikit-learn keeps for each thread

        def configured(thread: int) -> None:
            with config_context(**settings):
                work(thread)

        others = [
            self._pool.submit(configured, thread) for thread in range(1, self.count)
        ]
        work(0)
        for other in others:
            if every or not other.cancel():  # waking a thread can outlast the work
                other.result()

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        if self.count == 1 or len(tasks) <= 1:
            return [function(task) for task in tasks]
        results: list = [None] * len(tasks)
        waiting = list(enumerate(tasks))[::-1]

        def work(_: int) -> None:
            while True:
                try:
                    index, task = waiting.pop()
                except IndexError:
                    return
                results[index] = function(task)

        try:
            self.run(work, every=False)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others stop too
        return results

    def map_ranges(
        self, function: Callable[[int, int], None], n: int, step: int
    ) -> None:
        self.map(lambda start: function(start, min(start + step, n)), range(0, n, step))
