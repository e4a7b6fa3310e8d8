"""One fit on a cluster: choose on a sample, load the partitions, and train."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from dask import delayed
from distributed import Future

from samme._data.arrays import indices
from samme._data.sampling import Sample
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.training import Trained, Training
from samme._learners.setup import members_random
from samme._model.ensemble import Ensemble
from samme._model.totals import TrainSample
from samme._selection.budgets import plain_budget
from samme._selection.fitting import candidate_config, candidate_plan
from samme._selection.prepared import Problem
from samme._selection.search import Search
from samme._threads import Threads
from samme._trees.data.dense import dense_bins
from samme.dask._learner import ClusterLearner, MemberFitter
from samme.dask._partition import BinnedPartition, Partition
from samme.dask._reading import BlockEncoder, summed
from samme.dask._table import Block, DaskTable

MOST_GATHERED = 100_000  # rows on the client, and for a member of the user's estimator
# Under the default tree, a row's weight may grow to that of one in so many of the
# table's rows together, by a factor within these bounds. See `BinnedPartition`.
ONE_ROW_IN, LEAST_GROWTH, MOST_GROWTH = 50, 10, 1000


def run(
    problem: Problem,
    table: DaskTable,
    sample: Block,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
) -> Trained:
    """Boost on the whole table the candidate that does best on a `sample` of it.

    The problem is made of that sample. `as_estimator` wraps a model for a scorer.
    """
    search = Search(problem, plain_budget(problem.config))
    candidate = search.budget.candidates[search.keep_best()]
    problem = search.problem
    data, config = problem.rows.for_members(), candidate_config(problem, candidate)
    plan = candidate_plan(problem, candidate, data.train, n_rows=table.n_rows)

    encoder = _block_encoder(table, problem)
    rows = encoder.training_rows(sample.weighted())
    if config.base.uses_preprocessing and plan.is_native:
        bins = dense_bins(rows.X, config.n_bins or 0, problem.threads)
        encoder.bins = bins.without_gaps()
    fitter = MemberFitter(
        # Workers need none of these, which may hold rows or fail to pickle.
        config=replace(
            config, scoring=None, random_state=None, cv="auto", splitter_parameters={}
        ),
        plan=plan,
        classes=data.classes,
        total_weight=float(table.class_weights.sum()),
        bins=encoder.bins,
    )

    # A learner on a few rows holds the ensemble, and the rows that the controls watch.
    drawn = problem.draw_distinct_sample()
    rows = rows.take(problem.rows.observations.rows[drawn.rows])
    local = fitter.learner(
        rows._replace(weights=drawn.weights), problem.seed, Threads(1)
    )
    loader = PartitionLoader(
        encoder=encoder,
        ensemble=local.ensemble.first(0),
        total_weight=fitter.total_weight,
        n_rows=table.n_rows,
    )
    learner = ClusterLearner(
        cluster=table.cluster,
        partitions=_load_partitions(table, loader),
        fitter=fitter,
        local=local,
        n_rows=table.n_rows,
        random=members_random(config.random_state),
    )

    validation = problem.rows.ordinal_encoded.validation
    if validation is not None:
        validation = encoder.encoder.new_rows(validation)
    every_row = Sample(rows=indices(len(drawn.rows)), weights=drawn.weights)
    training = Training(
        search=search,
        data=data._replace(schema=encoder.encoder.schema, validation=validation),
        learner=learner,
        train_sample=TrainSample(local.ensemble, local.task.train, every_row),
        class_totals=table.class_weights,
        as_estimator=as_estimator,
    )
    return training.run(callbacks)


def _block_encoder(table: DaskTable, problem: Problem) -> BlockEncoder:
    """Return the sample's encoder, with the categories' totals from the whole table."""
    mean_weight, cluster = table.class_weights.sum() / table.n_rows, table.cluster
    encoder = problem.rows.encoder._replace(mean_weight=mean_weight)
    for_blocks = BlockEncoder(encoder, problem.rows.classes)
    if encoder.axes:
        count, sent = (
            delayed(BlockEncoder.category_totals),
            cluster.send(copy(for_blocks)),
        )
        parts = [count(sent, block) for block in table.blocks]
        totals = cluster.results(lambda: cluster.reduce(summed, cluster.compute(parts)))
        for_blocks.encoder = encoder.with_totals(totals)
    return for_blocks


@dataclass(frozen=True, kw_only=True)
class PartitionLoader:
    """What a worker needs to turn a block of the table into a partition to boost on."""

    encoder: BlockEncoder
    ensemble: Ensemble  # with no members
    total_weight: float  # of the whole table
    n_rows: int  # of the whole table

    def load(self, block: Block, number: int) -> Partition | None:
        """Return the partition of the block of this number, or None if it weighs 0."""
        if not block.weights.any():
            return None
        rows = self.encoder.training_rows(block.weighted())
        start = rows.weights / self.total_weight
        if self.encoder.bins is None:
            return Partition(number, rows.X, rows.y, start, self.ensemble)
        most_growth = np.clip(self.n_rows / ONE_ROW_IN, LEAST_GROWTH, MOST_GROWTH)
        return BinnedPartition(
            self.encoder.bins, most_growth, number, rows.X, rows.y, start, self.ensemble
        )


def _load_partitions(table: DaskTable, loader: PartitionLoader) -> dict[int, Future]:
    """Load the table's blocks on the workers, and return by number those with rows."""
    cluster, load = table.cluster, delayed(PartitionLoader.load)
    sent = cluster.send(loader)
    partitions = cluster.compute(
        [load(sent, block, number) for number, block in enumerate(table.blocks)]
    )
    has_rows = cluster.results(lambda: cluster.map(bool, partitions))
    return {number: partitions[number] for number in np.flatnonzero(has_rows).tolist()}
