"""Submit the tasks of one fit, and free their results when it ends."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar

from dask.delayed import Delayed
from distributed import Client, Future, default_client

# The most results that one task of a reduction combines. A larger number makes fewer
# tasks, but has one worker fetch and hold more at once.
FAN_IN = 16

Value = TypeVar("Value")


class Cluster:
    """A Dask client that records the futures it makes, in order to release them.

    Used as a context manager, it releases them all on exit. Left to Python, they would
    hold the workers' memory until a traceback or a reference cycle is collected.
    A `client` of None stands for the current one.
    """

    def __init__(self, client: Client | None) -> None:
        try:
            self.client = client or default_client()
        except ValueError as error:
            raise ValueError(
                "samme.dask needs a distributed.Client. Start one, or pass client=."
            ) from error
        self.futures: list[Future] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release(n_kept=0)

    def release(self, n_kept: int) -> None:
        """Free the results of all recorded futures but the oldest `n_kept`."""
        while len(self.futures) > n_kept:
            self.futures.pop().release()

    def results(self, make_tasks: Callable[[], Future | Sequence[Future]]) -> Any:
        """Call `make_tasks`, and return the values of the futures that it returns.

        Every future made during the call is then released, even after an error.
        """
        n_kept = len(self.futures)
        try:
            return self.client.gather(make_tasks())
        finally:
            self.release(n_kept)

    def run(self, tasks: Sequence[Delayed]) -> list:
        """Compute delayed tasks, and return their values, which no worker keeps."""
        return self.results(lambda: self.compute(tasks))

    def compute(self, tasks: Sequence[Delayed]) -> list[Future]:
        """Start delayed tasks on the workers, and return a future for each."""
        return self._record(self.client.compute(list(tasks)))

    def submit(self, function: Callable, *arguments: object) -> Future:
        """Start `function(*arguments)` on a worker, and return its future."""
        return self._record([self.client.submit(function, *arguments, pure=False)])[0]

    def map(
        self, function: Callable, items: Sequence[object], **shared: Any
    ) -> list[Future]:
        """Start `function(item, **shared)` for each item, and return the futures."""
        return self._record(self.client.map(function, items, pure=False, **shared))

    def send(self, value: object) -> Future:
        """Upload a value once, and return a future that many tasks can take.

        Unlike a value from `Client.scatter`, it survives the loss of a worker.
        """
        return self.submit(Opaque.open, Opaque(value))

    def reduce(self, combine: Callable, futures: list[Future]) -> Future:
        """Return a future of all the futures' values combined, by a tree reduction.

        `combine` takes a list of values and returns one. The order is fixed, so the
        rounding of a sum does not depend on the workers.
        """
        while True:
            starts = range(0, len(futures), FAN_IN)
            futures = [self.submit(combine, futures[i : i + FAN_IN]) for i in starts]
            if len(futures) == 1:
                return futures[0]

    def _record(self, futures: list[Future]) -> list[Future]:
        """Add futures to those that will be released, and return them."""
        self.futures += futures
        return futures


class Opaque(Generic[Value]):
    """A wrapper that keeps Dask from searching a value's lists and tuples for tasks."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def open(self) -> Value:
        """Return the wrapped value."""
        return self.value
