"""Keep a partition's rows and boosting weights on a worker.

The weights are kept in place, so that tasks form no chain. They follow from the rows
and the steps so far: a partition that was lost, copied or spilled catches up.
"""

from typing import NamedTuple, TypeAlias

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
from samme._trees.tree import Tree
from samme._types import Estimator, Floats, Indices, Labels, Table
from samme.dask._groups import Groups
from samme.dask._table import Block

FittedMember: TypeAlias = Tree | Estimator

# Besides X, a row has a label, a starting weight, a current weight and a group.
BYTES_PER_ROW = 4 + 8 + 8 + 8


class Behind(Exception):
    """Raised by a partition that has missed weight updates which a request omits."""


class Step(NamedTuple):
    """One boosting round's update of the weights, which any partition can replay."""

    attempt: int  # the member's number among all that were tried
    fitted: FittedMember
    alpha: float  # the member's weight in the ensemble
    normalisers: dict[int, float]  # by partition, to bring all weights to a sum of 1


class Request(NamedTuple):
    """The state of the fit, which the client sends with every task of a round."""

    n_steps: int  # updates of the weights so far
    steps: dict[int, Step | None]  # by number: the latest, or all. None is a restart
    attempt: int  # the current member's number among all that were tried
    fitted: FittedMember | None = None  # the current member, once it is fitted

    @property
    def member(self) -> FittedMember:
        """The member to evaluate, in a request that was made after it was fitted."""
        assert self.fitted is not None
        return self.fitted


class MemberOutputs(NamedTuple):
    """A member's predictions for a partition's rows, grouped by output and class."""

    attempt: int  # the member's number among all that were tried
    proba: ClassTable | None  # None if they are those of the tree's leaves
    grouping: Grouping
    counts: NDArray | None = None  # of each group's rows, for the default tree

    def probabilities(self, fitted: FittedMember) -> ClassTable:
        """Return the class probabilities of each output of the member `fitted`.

        A default tree's leaves are refilled from all rows after these outputs are
        cached, so its probabilities are read from the tree.
        """
        return fitted.shares if self.proba is None else self.proba


class Partition:
    """One partition's training rows and their boosting weights, for any base estimator.

    `number` is its position in the table, and `start` holds its rows' weights before
    the first round. `ensemble` has no members: it supplies the boosting rule, and the
    way to predict with a member.
    """

    def __init__(
        self, number: int, X: Table, labels: Labels, start: Floats, ensemble: Ensemble
    ) -> None:
        self.number = number
        self.X = X
        self.labels = labels
        self.ensemble = ensemble
        self.start = start
        # The number of steps applied and the weights after them. They are one value so
        # that a task on another thread never sees one without the other.
        self.state = (0, start)
        self.outputs: MemberOutputs | None = None

    def __sizeof__(self) -> int:
        """Return the bytes held, by which Dask decides what to spill or move."""
        return sizeof(self.X) + BYTES_PER_ROW * len(self.labels)

    def sample(self, request: Request, size: float | None, seed: int) -> Block:
        """Return this partition's part of a sample of about `size` rows of the table.

        A row of weight w is drawn with probability min(1, size * w), and its weight is
        divided by that probability. A `size` of None takes every row that has weight.
        """
        weights = self._weights(request)
        threshold = 1 / size if size else 0  # a heavier row is always drawn
        uniform = np.random.default_rng([seed, self.number]).random(len(weights))
        rows = np.flatnonzero(weights > threshold * uniform)
        return Block(
            X=self._take_rows(rows),
            y=self.labels[rows],
            weights=weights[rows].clip(threshold),
        )

    def error(self, request: Request) -> tuple[float, float]:
        """Return the weight of rows that the request's member gets wrong, and of all.

        Summed over the partitions, their ratio is the member's weighted error.
        """
        outputs = self._requested_outputs(request)
        return outputs.grouping.wrong_and_all(outputs.probabilities(request.member))

    def groups(self, request: Request) -> Groups:
        """Return the rows' weight and count by class and leaf of the request's tree."""
        outputs = self._requested_outputs(request)
        assert outputs.counts is not None
        return Groups(
            leaves=outputs.grouping.outputs,
            labels=outputs.grouping.labels,
            weights=outputs.grouping.weights,
            counts=outputs.counts,
        )

    def extent(self, request: Request, alpha: float) -> Extent:
        """Return what the client needs to normalise the next update of the weights.

        That is the range of the exponents and the sum of the new weights, if the
        request's member joins the ensemble with weight `alpha`. No weight changes yet.
        """
        outputs = self._requested_outputs(request)
        return self._update(outputs, request.member, alpha).extent

    def _weights(self, request: Request) -> Floats:
        """Apply the request's steps that are still due, and return the rows' weights.

        Raises `Behind` if the request lacks one of those steps.
        """
        n_applied, weights = self.state
        if n_applied > request.n_steps:  # Dask is running an old task again
            n_applied = 0
            weights = self.start
        for number in range(n_applied, request.n_steps):
            if number not in request.steps:
                raise Behind
            step = request.steps[number]
            weights = self.start if step is None else self._reweighted(weights, step)
            self.state = (number + 1, weights)
        return weights

    def _reweighted(self, weights: Floats, step: Step) -> Floats:
        """Return the rows' weights after one boosting step, given those before it."""
        outputs = self._cached_outputs(step.attempt, step.fitted, weights)
        update = self._update(outputs, step.fitted, step.alpha)
        return update.applied(weights, step.normalisers[self.number])

    def _requested_outputs(self, request: Request) -> MemberOutputs:
        """Return the predictions of the request's member, with up-to-date weights."""
        weights = self._weights(request)
        return self._cached_outputs(request.attempt, request.member, weights)

    def _cached_outputs(
        self, attempt: int, fitted: FittedMember, weights: Floats
    ) -> MemberOutputs:
        """Return a member's predictions for the rows, reusing the last if they are its.

        `attempt` identifies the member, which a round asks about several times.
        """
        outputs = self.outputs
        if outputs is None or outputs.attempt != attempt:
            outputs = self._evaluate(attempt, fitted, weights)
            self.outputs = outputs
        return outputs

    def _update(
        self, outputs: MemberOutputs, fitted: FittedMember, alpha: float
    ) -> Update:
        """Return the factors by which a member of weight `alpha` reweights the rows."""
        rule = self.ensemble.rule
        votes = rule.votes(outputs.probabilities(fitted), alpha)
        return Update(outputs.grouping, votes, rule.n_classes)

    def _evaluate(
        self, attempt: int, fitted: FittedMember, weights: Floats
    ) -> MemberOutputs:
        """Return a member's predictions for the rows, each row as a group by itself."""
        proba, output_of_row = self.ensemble.member_proba(fitted, self.X)
        grouping = Grouping(output_of_row, self.labels, weights)
        return MemberOutputs(attempt, proba, grouping)

    def _take_rows(self, rows: Indices) -> Table:
        """Return the rows of X at these positions."""
        return take_rows(self.X, rows)


class BinnedPartition(Partition):
    """A partition for the default tree, which keeps each value as a one-byte bin code.

    Its rows are sorted by class. No row's weight may grow to more than `most_growth`
    times its starting weight. The other arguments are those of `Partition`.
    """

    def __init__(
        self,
        bins: Bins,
        most_growth: float,
        number: int,
        X: Table,
        labels: Labels,
        start: Floats,
        ensemble: Ensemble,
    ) -> None:
        order = labels.argsort(kind="stable").astype(np.int32)
        codes, self.offsets = dense_codes(X, order, bins, Threads(1))
        super().__init__(number, codes, labels[order], start[order], ensemble)
        self.bins = bins
        self.most_growth = most_growth

    def _evaluate(
        self, attempt: int, fitted: FittedMember, weights: Floats
    ) -> MemberOutputs:
        """Send the rows down a tree, and return them grouped by leaf and class."""
        # Snapping writes to the thresholds, which other tasks share.
        tree = fitted._replace(threshold=fitted.threshold.copy())
        router = Router(tree, snap_to_bins(tree, self.bins))
        leaf_of_row = router.leaves(Rows.of_codes(self.X, self.offsets))
        group_of_row, leaves, labels, totals, counts = tally(
            len(tree.left), leaf_of_row, self.labels, weights
        )
        grouping = Grouping(leaves, labels, totals, of_rows=group_of_row)
        return MemberOutputs(attempt, proba=None, grouping=grouping, counts=counts)

    def _take_rows(self, rows: Indices) -> NDArray[np.uint8]:
        """Return the bin codes of the rows at these positions, a column per feature."""
        # The codes are stored in tiles of columns, of which the last is padded.
        n_features = len(self.offsets)
        return np.hstack(self.X[:, rows])[:, :n_features]

    def _reweighted(self, weights: Floats, step: Step) -> Floats:
        """Return the rows' weights after one boosting step, with their growth capped.

        Without the cap, equal rows of different classes would come to hold all the
        weight, and no partition can tell which rows those are.
        """
        limits = np.maximum(self.most_growth * self.start, EPSILON)
        return np.minimum(super()._reweighted(weights, step), limits)
