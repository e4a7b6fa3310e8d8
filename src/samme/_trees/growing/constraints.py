"""Monotone and interaction constraints, by the positions of features."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samme._trees.growing.monotone import monotone_shares
from samme._trees.tree import Tree


class Sets(NamedTuple):
    """Sets of features in two flat arrays, which compiled code can read.

    Set i is members[starts[i]:starts[i + 1]].
    """

    starts: NDArray[np.int32]
    members: NDArray[np.int32]

    @classmethod
    def of(cls, sets: Sequence[Collection[int]]) -> "Sets":
        """Return these sets of feature positions, packed into flat arrays."""
        members = [feature for features in sets for feature in sorted(features)]
        starts = np.cumsum([0, *map(len, sets)], dtype=np.int32)
        return cls(starts, np.array(members, np.int32))

    def listed(self) -> list[set[int]]:
        """Return the packed sets of feature positions as a list of Python sets."""
        by_set = np.split(self.members, self.starts[1:-1])
        return [set(features.tolist()) for features in by_set]


class Constraints(NamedTuple):
    """The monotone and interaction constraints that a tree must obey."""

    # Of the second class's share, as each feature rises: 1, -1, or 0 for either.
    directions: NDArray[np.int8] | None = None
    most_on_path: int = 0  # features between the root and a leaf; 0 for any number
    sets: Sets | None = None  # or else a path keeps within one of these

    def allows(self, sources: Collection[int]) -> bool:
        """Tell whether trees may split on a new feature computed from `sources`.

        They may if none of those features is monotone, and all of them may interact.
        """
        if self.directions is not None and self.directions[list(sources)].any():
            return False
        if self.sets:
            return any(allowed.issuperset(sources) for allowed in self.sets.listed())
        return len(sources) == 1 or not self.most_on_path

    def extended(self, n_features: int, added: Sequence[Collection[int]]) -> Self:
        """Return the constraints for a table with new features after its `n_features`.

        `added` has, for each new feature, those that it is computed from. It is not
        monotone, and joins every interaction set that holds all of them.
        """
        directions = self.directions
        if directions is not None:
            directions = np.pad(directions, (0, len(added)))
        sets = self.sets
        if sets:
            widened = []
            for allowed in sets.listed():
                joining = {
                    feature
                    for feature, sources in enumerate(added, start=n_features)
                    if allowed.issuperset(sources)
                }
                widened.append(allowed | joining)
            sets = Sets.of(widened)
        return self._replace(directions=directions, sets=sets)

    def on_columns(self, columns: NDArray) -> Self:
        """Return the constraints for a table of only the columns at these positions."""
        directions = self.directions
        if directions is not None:
            directions = directions[columns]
        sets = self.sets
        if sets:
            by_set = np.split(sets.members, sets.starts[1:-1])
            sets = Sets.of(
                [np.flatnonzero(np.isin(columns, allowed)) for allowed in by_set]
            )
        return self._replace(directions=directions, sets=sets)

    def enforced(self, tree: Tree) -> Tree:
        """Return the tree with its leaves' class shares clipped to be monotone.

        The splits stay as they are, since the grower chose them under the constraints.
        """
        if self.directions is None:
            return tree
        return tree._replace(shares=monotone_shares(tree, self.directions))
