"""The tasks of one fit, which all end with it."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar

from dask.delayed import Delayed
from distributed import Client, Future, default_client

FAN_IN = 16  # results that one task combines

Value = TypeVar("Value")


class Cluster:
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
        self.release(0)

    def release(self, n_kept: int) -> None:
        """Left to Python, they would live until a traceback or a cycle is collected."""
        while len(self.futures) > n_kept:
            self.futures.pop().release()

    def results(self, make_tasks: Callable[[], Future | Sequence[Future]]) -> Any:
        """Gather the futures that a call makes, and release all its tasks."""
        n_kept = len(self.futures)
        try:
            return self.client.gather(make_tasks())
        finally:
            self.release(n_kept)

    def run(self, tasks: Sequence[Delayed]) -> list:
        """The results of delayed tasks."""
        return self.results(lambda: self.compute(tasks))

    def compute(self, tasks: Sequence[Delayed]) -> list[Future]:
        return self._own(self.client.compute(list(tasks)))

    def submit(self, function: Callable, *arguments: object) -> Future:
        return self._own([self.client.submit(function, *arguments, pure=False)])[0]

    def map(
        self, function: Callable, items: Sequence[object], **shared: Any
    ) -> list[Future]:
        return self._own(self.client.map(function, items, pure=False, **shared))

    def send(self, value: object) -> Future:
        """Once for all tasks. Unlike a scattered value, it survives a lost worker."""
        return self.submit(Opaque.open, Opaque(value))

    def reduce(self, combine: Callable, futures: list[Future]) -> Future:
        """In an order that does not depend on the workers."""
        while True:
            starts = range(0, len(futures), FAN_IN)
            futures = [self.submit(combine, futures[i : i + FAN_IN]) for i in starts]
            if len(futures) == 1:
                return futures[0]

    def _own(self, futures: list[Future]) -> list[Future]:
        self.futures += futures
        return futures


class Opaque(Generic[Value]):
    """Keeps Dask from searching a value's lists and tuples for tasks."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def open(self) -> Value:
        return self.value
