"""Monotone and interaction constraints, by the positions of features."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.monotone import monotone_shares
from samme._trees.tree import Tree


class Sets(NamedTuple):
    """Set i is members[starts[i]:starts[i + 1]]."""

    starts: NDArray[np.int32]
    members: NDArray[np.int32]

    @classmethod
    def of(cls, sets: Sequence[Collection[int]]) -> "Sets":
        members = [member for own in sets for member in sorted(own)]
        starts = np.cumsum([0, *map(len, sets)], dtype=np.int32)
        return cls(starts, np.array(members, np.int32))

    def listed(self) -> list[set[int]]:
        return [set(own.tolist()) for own in np.split(self.members, self.starts[1:-1])]


class Constraints(NamedTuple):
    # Of the second class's share, as each feature rises: 1, -1, or 0 for either.
    directions: NDArray[np.int8] | None = None
    most_on_path: int = 0  # features between the root and a leaf; 0 for any number
    sets: Sets | None = None  # or else a path keeps within one of these

    def allows(self, sources: Collection[int]) -> bool:
        """Whether trees may split a function of these features, as one more feature."""
        if self.directions is not None and self.directions[list(sources)].any():
            return False
        if self.sets:
            return any(own.issuperset(sources) for own in self.sets.listed())
        return len(sources) == 1 or not self.most_on_path

    def extended(self, n_features: int, added: Sequence[Collection[int]]) -> Self:
        """For a table with such functions after its own features."""
        directions, sets = self.directions, self.sets
        if directions is not None:
            directions = np.pad(directions, (0, len(added)))
        if sets:
            numbered = list(enumerate(added, n_features))
            sets = Sets.of(
                [
                    own | {j for j, sources in numbered if own.issuperset(sources)}
                    for own in sets.listed()
                ]
            )
        return self._replace(directions=directions, sets=sets)

    def on_columns(self, columns: NDArray) -> Self:
        """Return the constraints for a table of only these columns."""
        directions, sets = self.directions, self.sets
        if directions is not None:
            directions = directions[columns]
        if sets:
            members = np.split(sets.members, sets.starts[1:-1])
            sets = Sets.of([np.flatnonzero(np.isin(columns, m)) for m in members])
        return self._replace(directions=directions, sets=sets)

    def enforced(self, tree: Tree) -> Tree:
        """The grower chooses the splits. The leaves follow once they are filled."""
        if self.directions is None:
            return tree
        return tree._replace(shares=monotone_shares(tree, self.directions))
