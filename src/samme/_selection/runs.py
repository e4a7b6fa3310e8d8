"""Decide when a plain fit starts boosting again.

A run is a stretch of rounds that begins from the starting weights. One long run ends by
learning the noise, so a model with many members is the sum of several runs.
"""

import sys
from collections.abc import Callable


class RunSchedule:
    """The length of the runs, which doubles for as long as held-out rows gain by it.

    A run ends only when the next member is asked for, so that nothing is decided by
    `n_estimators`.
    """

    def __init__(self, length: int, gains_by_doubling: Callable[[int], bool]) -> None:
        """Begin with runs of `length` rounds, or with 0 for one endless run.

        `gains_by_doubling` tells whether a run of some length should be twice as long.
        """
        self.length = length
        self.is_settled = False  # whether the length has stopped doubling
        self.gains_by_doubling = gains_by_doubling

    def starts_again(self, n_members: int) -> bool:
        """Tell whether the member after so many begins a new run.

        Where the first run would end, this may double the length instead.
        """
        if not (self.length and n_members and n_members % self.length == 0):
            return False
        if not self.is_settled and self.gains_by_doubling(n_members):
            self.length *= 2
            return False
        self.is_settled = True
        return True

    def end_of_run(self, n_members: int) -> int:
        """Return the number of members at which the run of the next member ends."""
        if not self.length:
            return sys.maxsize
        return (n_members // self.length + 1) * self.length

    def state(self) -> list:
        """Return what a warm start needs, as plain data."""
        return [self.length, self.is_settled]

    def restore(self, state: list) -> None:
        """Take back what `state` gave."""
        self.length, self.is_settled = state
