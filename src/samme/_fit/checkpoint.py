"""Remember the state of a fit after some round, to go back to it or on from it."""

from typing import Any, Protocol

from samme._learners.base import RetryingLearner
from samme._types import SavedState


class Resumable(Protocol):
    """A part of a fit whose state changes from round to round."""

    def state(self) -> object:
        """Return that state as plain data."""

    def restore(self, state: Any) -> None:
        """Take back what `state` gave."""


class Checkpoint:
    """The states of the learner and of the other `parts` of a fit, by their names."""

    n_members: int
    states: SavedState

    def __init__(self, learner: RetryingLearner, **others: Resumable) -> None:
        self.members = learner.members
        self.parts: dict[str, Resumable] = {"learner": learner, **others}

    def take(self) -> None:
        """Remember every part's present state, in place of the last one."""
        self.n_members = len(self.members)
        self.states = {name: part.state() for name, part in self.parts.items()}

    def restore(self, states: SavedState) -> None:
        """Put each part that is named in `states` into the state given there."""
        for name in states.keys() & self.parts.keys():
            self.parts[name].restore(states[name])

    def roll_back(self) -> None:
        """Drop the members that came after the last `take`, and undo their rounds."""
        if self.n_members < len(self.members):
            del self.members[self.n_members :]
            self.restore(self.states)
