"""One fit on a cluster: plan from a sample, load the partitions, and train."""

from copy import copy
from dataclasses import replace

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._data.arrays import indices
from samme._data.sampling import Sample
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.training import Training
from samme._learners.setup import members_random
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._model.totals import FollowedRows
from samme._selection.budgets import budget_for
from samme._selection.problem import Problem
from samme._selection.procedure import Choice
from samme._threads import Threads
from samme._trees.data.dense import dense_bins
from samme.dask._learner import ClusterLearner, MemberFitter
from samme.dask._partition import BinnedPartition, Partition
from samme.dask._reading import BlockEncoder, summed
from samme.dask._table import Block, DaskTable

MOST_GATHERED = 100_000  # rows on the client, and for a member of the user's estimator
MOST_GROWTH = 1000  # of a row's weight under the default tree


def run(
    problem: Problem,
    table: DaskTable,
    sample: Block,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
) -> tuple[Model, str, list[NDArray]]:
    """The problem is made of the sample."""
    cluster, seed, classes = table.cluster, problem.seed, problem.read.classes
    choice = Choice(problem, budget_for(problem.config), None)
    config, plan = problem.config_for(choice.candidate), choice.plan
    reader = _reader(table, problem := choice.problem)
    rows = reader.training_rows(sample.weighted())
    if config.base.uses_preprocessing and plan.is_native:
        bins = dense_bins(rows.X, config.n_bins or 0, problem.threads)
        reader.bins = bins.without_gaps()
    drawn = problem.followed_sample()
    rows = rows.take(problem.observed.rows[drawn.rows])._replace(weights=drawn.weights)

    total = float(table.class_weights.sum())
    for_workers = replace(
        config, scoring=None, random_state=None, cv="auto", splitter_parameters={}
    )
    grower = MemberFitter(for_workers, plan, classes, total, reader.bins)
    local = grower.learner(rows, seed, Threads(1))
    shared = cluster.send((reader, local.ensemble.first(0), total, table.n_rows))
    partitions = cluster.compute(
        [delayed(_load)(block, i, shared) for i, block in enumerate(table.blocks)]
    )
    has_rows = cluster.results(lambda: cluster.map(bool, partitions))
    kept = {i: partitions[i] for i in np.flatnonzero(has_rows).tolist()}
    random = members_random(config.random_state)
    learner = ClusterLearner(cluster, kept, grower, local, table.n_rows, random)

    followed = FollowedRows(
        local.ensemble, local.task.train, Sample(indices(len(rows.y)), rows.weights)
    )
    encoder, validation = reader.encoder, problem.read.validation
    validation = validation and encoder.new_rows(validation)
    data = problem.data._replace(schema=encoder.schema, validation=validation)
    totals = table.class_weights
    return Training(choice, data, learner, followed, totals, as_estimator).run(
        callbacks
    )


def _reader(table: DaskTable, problem: Problem) -> BlockEncoder:
    mean_weight, cluster = table.class_weights.sum() / table.n_rows, table.cluster
    encoder = problem.encoder._replace(mean_weight=mean_weight)
    reader = BlockEncoder(encoder, problem.read.classes)
    if encoder.axes:
        count, sent = delayed(BlockEncoder.category_totals), cluster.send(copy(reader))
        parts = [count(sent, block) for block in table.blocks]
        totals = cluster.results(lambda: cluster.reduce(summed, cluster.compute(parts)))
        reader.encoder = encoder.with_totals(totals)
    return reader


def _load(
    block: Block, number: int, shared: tuple[BlockEncoder, Ensemble, float, int]
) -> Partition | None:
    reader, ensemble, total, n_rows = shared
    if not block.weights.any():
        return None
    X, labels, weights, _ = reader.training_rows(block.weighted())
    arguments = number, X, labels, weights / total, ensemble
    if reader.bins is None:
        return Partition(*arguments)
    return BinnedPartition(
        reader.bins, np.clip(n_rows / 50, 10, MOST_GROWTH), *arguments
    )
