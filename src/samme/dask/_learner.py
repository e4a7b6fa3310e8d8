"""The learner whose rows are on workers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from samme._algorithm.table import ClassTable
from samme._algorithm.update import Grouping, normalisers
from samme._config.bases import Plan
from samme._config.config import Config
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


class MemberFitter(NamedTuple):
    """Fits a member to a sample, with the learner that a local fit would use."""

    config: Config
    plan: Plan
    classes: NDArray
    total_weight: float
    bins: Bins | None

    def learner(self, sample: Block, seed: int, threads: Threads) -> LocalLearner:
        X, labels, weights, _ = sample
        train = Part.whole(X, X, labels, weights)
        # The partitions have drawn the sample, and keep the weights.
        plan = self.plan._replace(sample_size=None, bounds_conflicts=False)
        options = self.total_weight, np.random.RandomState(seed), threads
        return make_learner(self.config, plan, train, self.classes, *options)

    def grow(self, samples: list[Block], seed: int, is_first: bool) -> tuple[Any, int]:
        X, labels, weights, _ = Block.join(samples)
        if not len(labels):
            raise RefusedSample("A round drew no rows. Raise sample_size.")
        if self.bins:
            X = self.bins.highs.take(X + self.bins.starts[:-1], mode="clip")
        with Threads(self.config.n_jobs) as threads:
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
    """A member, with its outputs on the few rows that the controls follow."""

    fitted: Any
    seed: int
    error: float
    shares: ClassTable
    rows: NDArray[np.intp]

    def share_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return self.rows[rows]


class ClusterLearner(PaperLearner):
    def __init__(
        self,
        cluster: Cluster,
        partitions: dict[int, Future],
        grower: MemberFitter,
        local: LocalLearner,
        n_rows: float,
        random: np.random.RandomState,
    ) -> None:
        """`local` has the followed rows, and the ensemble."""
        self.cluster, self.partitions, self.random = cluster, partitions, random
        self.grower, self.sent_grower = grower, cluster.send(grower)
        self.ensemble, self.followed, self.n_rows = local.ensemble, local.X, n_rows
        is_sampled = grower.plan.sample_size and len(grower.classes) > 1
        self.retries = RETRIES_IF_RANDOM if is_sampled else local.retries
        self.steps: list[Step | None] = []
        self.n_attempts = 0

    def attempt(self) -> ClusterFit:
        self.n_attempts += 1
        cluster, seed = self.cluster, int(self.random.randint(MAX_SEED))

        def grow(request: Future) -> Future:
            size = self.grower.plan.sample_size
            samples = self._map(Partition.sample, request, size=size, seed=seed)
            is_first = not self.ensemble.members
            return cluster.submit(
                MemberFitter.grow, self.sent_grower, samples, seed, is_first
            )

        fitted, member_seed = self._ask(grow)
        if self.grower.bins:
            groups = self._ask(
                lambda r: cluster.reduce(Groups.merged, self._map(Partition.groups, r)),
                fitted,
            )
            fitted = self.grower.config.constraints.enforced(groups.fill(fitted))
            wrong, total = Grouping(*groups[:3]).wrong_and_all(fitted.shares)
        else:
            errors = self._ask(lambda r: self._map(Partition.error, r), fitted)
            wrong, total = np.sum(errors, axis=0)
        outputs = self.ensemble.member_proba(fitted, self.followed)
        return ClusterFit(fitted, member_seed, float(wrong / total), *outputs)

    def error(self, fit: ClusterFit) -> float:
        return fit.error

    def reweight(self, fit: ClusterFit, votes: ClassTable, alpha: float) -> None:
        extents = self._ask(
            lambda r: self._map(Partition.extent, r, alpha=alpha), fit.fitted
        )
        if found := normalisers(extents, alpha):
            by_number = dict(zip(self.partitions, found, strict=True))
            self.steps.append(Step(self.n_attempts, fit.fitted, alpha, by_number))
            self.n_idle = 0

    def restart(self) -> None:
        self.steps.append(None)

    def _map(self, method: Callable, request: Future, **options: Any) -> list[Future]:
        partitions = list(self.partitions.values())
        return self.cluster.map(method, partitions, request=request, **options)

    def _ask(self, tasks: Callable[[Future], Any], fitted: Any = None) -> Any:
        """Run tasks with just what is new, or if a partition is behind, all steps."""
        n = len(self.steps)
        request = Request(n, dict(enumerate(self.steps)), self.n_attempts, fitted)
        # With every request: Dask may have given the last one to a partition's copy.
        latest = {n - 1: self.steps[-1]} if n else {}
        results, send = self.cluster.results, self.cluster.send
        try:
            return results(lambda: tasks(send(request._replace(steps=latest))))
        except Behind:
            return results(lambda: tasks(send(request)))
