"""A partition's rows and weights, on a worker.

The weights are kept in place, so that tasks form no chain. They follow from the rows
and the steps so far: a partition that was lost, copied or spilled catches up.
"""

from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from samme._algorithm.rules import EPSILON
from samme._algorithm.table import ClassTable
from samme._algorithm.update import Extent, Grouping, Update
from samme._data.arrays import take_rows
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._trees.data.binning import Bins
from samme._trees.data.dense import dense_codes
from samme._trees.growing.refill import snap_to_bins, tally
from samme._trees.predicting.routing import Router, Rows
from samme.dask._groups import Groups
from samme.dask._table import Block


class Behind(Exception):
    """A partition needs more steps than the latest."""


class Step(NamedTuple):
    """One change of the weights."""

    attempt: int
    fitted: Any
    alpha: float
    normalisers: dict[int, float]  # by partition


class Request(NamedTuple):
    """What every task of a round is told."""

    n_steps: int
    steps: dict[int, Step | None]  # by number: the latest, or all. None is a restart
    attempt: int  # counts the members that were tried
    fitted: Any = None


class MemberOutputs(NamedTuple):
    """A member's outputs on the partition's rows."""

    attempt: int
    shares: ClassTable | None  # None for those of the member's leaves
    grouping: Grouping
    counts: NDArray | None = None  # of each group's rows


class Partition:
    """For any base estimator. `ensemble` has no members."""

    def __init__(
        self, number: int, X: Any, labels: NDArray, start: NDArray, ensemble: Ensemble
    ) -> None:
        self.number, self.X, self.labels, self.ensemble = number, X, labels, ensemble
        self.start, self.state = start, (0, start)
        self.outputs: MemberOutputs | None = None

    def __sizeof__(self) -> int:
        return sizeof(self.X) + 28 * len(self.labels)

    def sample(self, request: Request, size: float | None, seed: int) -> Block:
        """A row is drawn with chance min(1, size w), and its weight divided by that."""
        weights = self._weights(request)
        least = 1 / size if size else 0
        chances = np.random.default_rng([seed, self.number]).random(len(weights))
        rows = np.flatnonzero(weights > least * chances)
        return Block(self._rows(rows), self.labels[rows], weights[rows].clip(least))

    def error(self, request: Request) -> tuple[float, float]:
        """The weight of the rows that the member gets wrong, and of all."""
        _, shares, grouping, _ = self._outputs(request)
        return grouping.wrong_and_all(shares or request.fitted.shares)

    def groups(self, request: Request) -> Groups:
        _, _, grouping, counts = self._outputs(request)
        assert counts is not None
        return Groups(*grouping[:3], counts)

    def extent(self, request: Request, alpha: float) -> Extent:
        return self._update(self._outputs(request), request.fitted, alpha).extent

    def _weights(self, request: Request) -> NDArray:
        done, weights = self.state
        if done > request.n_steps:  # Dask is running an old task again
            done, weights = 0, self.start
        for number in range(done, request.n_steps):
            if number not in request.steps:
                raise Behind
            step = request.steps[number]
            weights = self._reweighted(weights, step) if step else self.start
            self.state = number + 1, weights
        return weights

    def _reweighted(self, weights: NDArray, step: Step) -> NDArray:
        outputs = self._cached(step.attempt, step.fitted, weights)
        change = self._update(outputs, step.fitted, step.alpha)
        return change.applied(weights, step.normalisers[self.number])

    def _outputs(self, request: Request) -> MemberOutputs:
        return self._cached(request.attempt, request.fitted, self._weights(request))

    def _cached(self, attempt: int, fitted: Any, weights: NDArray) -> MemberOutputs:
        outputs = self.outputs
        if outputs is None or outputs.attempt != attempt:
            self.outputs = outputs = MemberOutputs(
                attempt, *self._evaluate(fitted, weights)
            )
        return outputs

    def _update(self, outputs: MemberOutputs, fitted: Any, alpha: float) -> Update:
        rule = self.ensemble.rule
        votes = rule.votes(outputs.shares or fitted.shares, alpha)
        return Update(outputs.grouping, votes, rule.n_classes)

    def _evaluate(self, fitted: Any, weights: NDArray) -> tuple:
        shares, rows = self.ensemble.member_proba(fitted, self.X)
        return shares, Grouping(rows, self.labels, weights)

    def _rows(self, rows: NDArray) -> Any:
        return take_rows(self.X, rows)


class BinnedPartition(Partition):
    """For the default tree: a byte for each value, and the rows in order of class."""

    def __init__(self, bins: Bins, most_growth: float, *arguments: Any) -> None:
        number, X, labels, start, ensemble = arguments
        order = labels.argsort(kind="stable").astype(np.int32)
        codes, self.offsets = dense_codes(X, order, bins, Threads(1))
        super().__init__(number, codes, labels[order], start[order], ensemble)
        self.bins, self.most_growth = bins, most_growth

    def _evaluate(self, fitted: Any, weights: NDArray) -> tuple:
        tree = fitted._replace(threshold=fitted.threshold.copy())
        router = Router(tree, snap_to_bins(tree, self.bins))
        leaves = router.leaves(Rows.of_codes(self.X, self.offsets))
        groups, *fields, counts = tally(len(tree.left), leaves, self.labels, weights)
        return None, Grouping._make([*fields, groups]), counts

    def _rows(self, rows: NDArray) -> NDArray[np.uint8]:
        return np.hstack(self.X[:, rows])[:, : len(self.offsets)]

    def _reweighted(self, weights: NDArray, step: Step) -> NDArray:
        """Equal rows of different classes would come to hold all the weight, and no
        partition can tell which they are.
        """
        limits = np.maximum(self.most_growth * self.start, EPSILON)
        return np.minimum(super()._reweighted(weights, step), limits)
