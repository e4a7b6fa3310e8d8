from collections.abc import Callable

from samme._threads import Threads

class Team:
    size: int
    def __init__(self, threads: Threads) -> None: ...
    def gather(self, lead: Callable[[], object]) -> None: ...
