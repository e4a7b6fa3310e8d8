"""The learner whose rows are on workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from samme._algorithm.loop import Fitted
from samme._algorithm.table import ClassTable
from samme._algorithm.update import Grouping, normalisers
from samme._config.config import Config
from samme._config.plans import Plan
from samme._data.dataset import Part
from samme._learners.base import (
    MAX_SEED,
    RETRIES_IF_RANDOM,
    LocalLearner,
    PaperLearner,
    RefusedSample,
)
from samme._learners.setup import make_learner
from samme._threads import Threads
from samme._trees.data.binning import Bins
from samme._trees.growing.refill import snap_to_bins
from samme.dask._cluster import Cluster
from samme.dask._groups import Groups
from samme.dask._partition import Behind, Partition, Request, Step
from samme.dask._table import Block


@dataclass(frozen=True, kw_only=True)
class MemberFitter:
    """Fits a member to a sample, with the learner that a local fit would use."""

    config: Config
    plan: Plan
    classes: NDArray
    total_weight: float
    bins: Bins | None  # if partitions hold their rows as the codes of these

    def learner(self, sample: Block, seed: int, threads: Threads) -> LocalLearner:
        """Return a learner on these encoded rows, whose members have this seed."""
        return make_learner(
            config=self.config,
            # The partitions have drawn the sample, and keep the weights.
            plan=replace(self.plan, sample_size=None, bounds_conflicts=False),
            train=Part.whole(sample.X, sample.X, sample.y, sample.weights),
            classes=self.classes,
            total_weight=self.total_weight,
            random=np.random.RandomState(seed),
            threads=threads,
        )

    def grow(
        self, samples: list[Block], seed: int, is_first: bool
    ) -> tuple[Fitted, int]:
        """Return a member that is fitted to the partitions' samples, and its seed.

        Unless it `is_first`, a failure only drops the round.
        """
        X, labels, weights, _ = Block.join(samples)
        if not len(labels):
            raise RefusedSample("A round drew no rows. Raise sample_size.")
        if self.bins:
            X = self.bins.highs.take(X + self.bins.starts[:-1], mode="clip")
        with Threads(self.config.n_jobs, n_useful=1) as threads:
            try:
                learner = self.learner(Block(X, labels, weights), seed, threads)
                member = learner.advance(1)[0].member
            except ValueError as error:
                if is_first:
                    raise
                raise RefusedSample.of(self.plan.base, error) from error
        if self.bins:
            snap_to_bins(member.fitted, self.bins)
        return member.fitted, member.seed


class ClusterFit(NamedTuple):
    """A member, with its outputs on the few rows that the controls watch."""

    fitted: Fitted
    seed: int
    error: float
    shares: ClassTable
    rows: NDArray[np.intp]

    def share_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return where in `shares` these of the watched rows have their outputs."""
        return self.rows[rows]


class ClusterLearner(PaperLearner[ClusterFit]):
    """A learner that asks the workers for each step of a round."""

    def __init__(
        self,
        *,
        cluster: Cluster,
        partitions: dict[int, Future],
        fitter: MemberFitter,
        local: LocalLearner,
        n_rows: float,
        random: np.random.RandomState,
    ) -> None:
        """Boost on the numbered partitions, which together have `n_rows`.

        `local` is a learner on a few of those rows, whose ensemble gets the members.
        """
        self.cluster, self.partitions, self.random = cluster, partitions, random
        self.fitter, self.sent_fitter = fitter, cluster.send(fitter)
        self.ensemble, self.sample_X, self.n_rows = local.ensemble, local.X, n_rows
        is_sampled = fitter.plan.sample_size and len(fitter.classes) > 1
        self.retries = RETRIES_IF_RANDOM if is_sampled else local.retries
        self.steps: list[Step | None] = []
        self.n_attempts = 0

    def fit_member(self) -> ClusterFit:
        """Fit a member on one worker to a sample of all, and find its error on all."""
        self.n_attempts += 1
        cluster, seed = self.cluster, int(self.random.randint(MAX_SEED))

        def grow(request: Future) -> Future:
            """Return the future of a member, fitted to every partition's sample."""
            size = self.fitter.plan.sample_size
            samples = self._map(Partition.sample, request, size=size, seed=seed)
            is_first = not self.ensemble.members
            return cluster.submit(
                MemberFitter.grow, self.sent_fitter, samples, seed, is_first
            )

        fitted, member_seed = self._ask(grow)
        if self.fitter.bins:
            groups = self._ask(
                lambda r: cluster.reduce(Groups.merged, self._map(Partition.groups, r)),
                fitted,
            )
            fitted = self.fitter.config.constraints.enforced(groups.fill(fitted))
            grouping = Grouping(*groups[:3])
            wrong, total = grouping.wrong_and_all(fitted.shares)
        else:
            errors = self._ask(lambda r: self._map(Partition.error, r), fitted)
            wrong, total = np.sum(errors, axis=0)
        shares, rows = self.ensemble.member_proba(fitted, self.sample_X)
        error = float(wrong / total)
        return ClusterFit(
            fitted=fitted, seed=member_seed, error=error, shares=shares, rows=rows
        )

    def error(self, fit: ClusterFit) -> float:
        """Return the member's weighted error, which `fit_member` has found."""
        return fit.error

    def reweight(self, fit: ClusterFit, votes: ClassTable, alpha: float) -> None:
        """Record the step by which each partition will update its weights."""
        extents = self._ask(
            lambda r: self._map(Partition.extent, r, alpha=alpha), fit.fitted
        )
        if found := normalisers(extents, alpha):
            by_number = dict(zip(self.partitions, found, strict=True))
            self.steps.append(Step(self.n_attempts, fit.fitted, alpha, by_number))
            self.n_idle = 0

    def restart(self) -> None:
        """Record a step back to the starting weights."""
        self.steps.append(None)

    def _map(
        self, method: Callable, request: Future, **options: object
    ) -> list[Future]:
        """Call a method of `Partition` on each partition, with this request."""
        partitions = list(self.partitions.values())
        return self.cluster.map(method, partitions, request=request, **options)

    def _ask(
        self, tasks: Callable[[Future], Future | list[Future]], fitted: Fitted = None
    ) -> Any:
        """Return the results of the futures that `tasks` makes from a request.

        The request holds the member `fitted`, and the latest step of the weights. If a
        partition turns out to be behind, it is sent again with every step.
        """
        n = len(self.steps)
        request = Request(n, dict(enumerate(self.steps)), self.n_attempts, fitted)
        # With every request: Dask may have given the last one to a partition's copy.
        latest = {n - 1: self.steps[-1]} if n else {}
        results, send = self.cluster.results, self.cluster.send
        try:
            return results(lambda: tasks(send(request._replace(steps=latest))))
        except Behind:
            return results(lambda: tasks(send(request)))
