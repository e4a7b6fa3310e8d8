"""A cached property that is safe beside threads and forks."""

from collections.abc import Callable
from typing import Generic, TypeVar

Result = TypeVar("Result")


class cached_property(Generic[Result]):
    """Compute an attribute on first use, like `functools.cached_property`.

    Up to Python 3.11, that one holds one lock for all instances of a class. Fits on
    other threads wait for it, and a forked child waits for ever.
    """

    def __init__(self, compute: Callable[..., Result]) -> None:
        self.compute = compute

    def __get__(self, instance: object, _: type | None = None) -> Result:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))
