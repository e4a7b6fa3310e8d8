"""A partition's rows and weights, on a worker.

The weights are kept in place, so that tasks form no chain. They follow from the rows
and the steps so far: a partition that was lost, copied or spilled catches up.
"""

from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from samme._algorithm.rules import EPSILON, is_wrong, loss_exponents, loss_factors
from samme._algorithm.table import ClassTable
from samme._data.arrays import take_rows
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._trees.data.binning import Bins
from samme._trees.data.dense import dense_codes
from samme._trees.growing.refill import snap_to_bins, tally
from samme._trees.growing.tally import Groups
from samme._trees.predicting.predictor import Router, Rows
from samme.dask._table import Block


class Behind(Exception):
    """A partition needs more steps than the latest."""


class Step(NamedTuple):
    """One change of the weights."""

    attempt: int
    fitted: Any
    alpha: float
    scales: dict[int, float]  # that bring all partitions' new weights to a total of 1


class Request(NamedTuple):
    """What every task of a round is told."""

    n_steps: int
    steps: dict[int, Step | None]  # by number: the latest, or all. None is a restart
    attempt: int  # counts the members that were tried
    fitted: Any = None


class Outputs(NamedTuple):
    """A member's outputs, for groups of rows with one output and one label."""

    attempt: int
    shares: ClassTable | None  # None for those of the member's leaves
    members: Any  # each row's group
    groups: Groups


class Partition:
    """For any base estimator. `ensemble` has no members."""

    def __init__(
        self, number: int, X: Any, labels: NDArray, start: NDArray, ensemble: Ensemble
    ) -> None:
        self.number, self.X, self.labels, self.ensemble = number, X, labels, ensemble
        self.start, self.state = start, (0, start)
        self.outputs: Outputs | None = None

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
        _, shares, _, groups = self._outputs(request)
        wrong = is_wrong(shares, groups.leaves, groups.labels)  # type: ignore[arg-type]
        return (groups.weights * wrong).sum(), groups.weights.sum()

    def groups(self, request: Request) -> Groups:
        return self._outputs(request).groups

    def change(self, request: Request, alpha: float) -> tuple[float, float, float]:
        """The least and greatest exponent, and the total of the new weights."""
        outputs = self._outputs(request)
        exponents = self._exponents(outputs, request.fitted, alpha)
        total = (outputs.groups.weights * loss_factors(exponents)).sum()
        return exponents.min(), exponents.max(), total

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
        factors = loss_factors(self._exponents(outputs, step.fitted, step.alpha))
        factors *= step.scales[self.number]
        return self._bounded(weights * factors[outputs.members])

    def _outputs(self, request: Request) -> Outputs:
        return self._cached(request.attempt, request.fitted, self._weights(request))

    def _cached(self, attempt: int, fitted: Any, weights: NDArray) -> Outputs:
        outputs = self.outputs
        if outputs is None or outputs.attempt != attempt:
            self.outputs = outputs = Outputs(attempt, *self._evaluate(fitted, weights))
        return outputs

    def _exponents(self, outputs: Outputs, fitted: Any, alpha: float) -> NDArray:
        rule, (leaves, labels, *_) = self.ensemble.rule, outputs.groups
        votes = rule.votes(outputs.shares or fitted.shares, alpha)
        return loss_exponents(votes, leaves, labels, rule.n_classes)

    def _evaluate(self, fitted: Any, weights: NDArray) -> tuple[Any, Any, Groups]:
        shares, rows = self.ensemble.shares(fitted, self.X)
        return shares, slice(None), Groups(rows, self.labels, weights, np.empty(0))

    def _rows(self, rows: NDArray) -> Any:
        return take_rows(self.X, rows)

    def _bounded(self, weights: NDArray) -> NDArray:
        return np.maximum(weights, EPSILON, out=weights)


class BinnedPartition(Partition):
    """For the default tree: a byte for each value, and the rows in order of class."""

    def __init__(self, bins: Bins, most_growth: float, *arguments: Any) -> None:
        number, X, labels, start, ensemble = arguments
        order = labels.argsort(kind="stable").astype(np.int32)
        codes, self.offsets = dense_codes(X, order, bins, Threads(1))
        super().__init__(number, codes, labels[order], start[order], ensemble)
        self.bins, self.most_growth = bins, most_growth

    def _evaluate(self, fitted: Any, weights: NDArray) -> tuple[Any, Any, Groups]:
        tree = fitted._replace(threshold=fitted.threshold.copy())
        router = Router(tree, snap_to_bins(tree, self.bins))
        leaves = router.leaves(Rows.of_codes(self.X, self.offsets))
        order = np.arange(len(leaves), dtype=np.int32)
        members, *groups = tally(len(tree.left), leaves, self.labels, order, weights)
        return None, members, Groups(*groups)

    def _rows(self, rows: NDArray) -> NDArray[np.uint8]:
        return np.hstack(self.X[:, rows])[:, : len(self.offsets)]

    def _bounded(self, weights: NDArray) -> NDArray:
        """Equal rows of different classes would come to hold all the weight, and no
        partition can tell which they are.
        """
        np.minimum(weights, self.most_growth * self.start, out=weights)
        return super()._bounded(weights)
