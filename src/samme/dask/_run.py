"""One fit on a cluster: plan from a sample, load the partitions, and train."""

from copy import copy
from dataclasses import replace

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._config.config import Config
from samme._config.constraints import with_constraints
from samme._data.arrays import indices
from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.training import Training
from samme._learners.setup import members_random
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._model.totals import FollowedRows, n_followed
from samme._selection.folds import Folds, Runs
from samme._selection.selection import AutomaticSelection, Selection
from samme._selection.temperature import HeldOutTemperature
from samme._threads import Threads
from samme._trees.data.dense import dense_bins
from samme.dask._learner import ClusterLearner, Grower
from samme.dask._partition import BinnedPartition, Partition
from samme.dask._reading import Reader, Stretch, summed
from samme.dask._table import Block, Table, drawn_rows

MOST_GATHERED = 100_000  # rows on the client, and for a member of the user's estimator
MOST_GROWTH = 1000  # of a row's weight under the default tree


def run(
    config: Config,
    table: Table,
    sample: Block,
    data: Dataset,
    folds: Folds,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
    threads: Threads,
) -> tuple[Model, str, list[NDArray]]:
    """`data` is made of the sample."""
    config = with_constraints(config, data)
    cluster, seed, classes = table.cluster, folds.seed, data.classes
    selection = _select(config, data, folds, threads, table.n_rows)
    reader = _reader(table, sample, selection)
    plan = selection.plan
    selection = selection.with_schema(reader.schema)
    if not config.is_automatic:
        size = config.sample_size if config.sample_size != "auto" else MOST_GATHERED
        plan = plan._replace(sample_size=size if size and size < table.n_rows else None)
    followed = sample.weighted()
    X = reader.training_rows(followed)
    if config.is_automatic and plan.is_native:
        reader.bins = dense_bins(X, None, config.n_bins or 0, threads).without_gaps()

    # With no folds to read the temperature from, a few rows are kept out for it.
    rng, n, held_out = np.random.default_rng([seed, 1]), n_followed(len(classes)), 0.0
    if config.temperature == "auto" and not selection.holds_rows_out:
        held_out = min(n / table.n_rows, 0.1)
        if len((unseen := table.sample(held_out, seed + 1)).y):
            followed, X = unseen, reader.training_rows(unseen)
    followed = Block(X, reader.labels(followed), followed.weights)
    followed = followed.take(at_most(n, len(followed.y), rng))

    total = float(table.class_weights.sum())
    for_workers = replace(config, scoring=None, random_state=None, cv="auto")
    grower = Grower(for_workers, plan, classes, total, reader.bins)
    local = grower.learner(followed, seed, Threads(1))
    shared = cluster.send((reader, local.ensemble.first(0), total, table.n_rows))
    partitions = cluster.compute(
        [
            delayed(_load)(
                block, i, table.stretches[i], shared, [seed + 1, i], held_out
            )
            for i, block in enumerate(table.blocks)
        ]
    )
    has_rows = cluster.results(lambda: cluster.map(bool, partitions))
    kept = {i: partitions[i] for i in np.flatnonzero(has_rows).tolist()}
    random = members_random(config.random_state)
    learner = ClusterLearner(cluster, kept, grower, local, table.n_rows, random)

    rows = FollowedRows(local.ensemble, local.task.train, indices(len(followed.y)))
    return Training(
        selection,
        learner,
        rows,
        lambda: HeldOutTemperature(rows.at, [local.task.train]),
        table.class_weights,
        rng,
        as_estimator,
    ).run(callbacks)


def _select(
    config: Config, data: Dataset, folds: Folds, threads: Threads, n_rows: int
) -> Selection:
    if config.is_automatic:
        return AutomaticSelection(config, data, folds, threads, n_rows=n_rows)
    # On a cluster, the user's estimator too is fitted on samples.
    return Selection(replace(config, sample_size="auto"), data, folds, threads)


def _reader(table: Table, sample: Block, selection: Selection) -> Reader:
    data, placement, cluster = selection.read, selection.placement, table.cluster
    runs = Runs.of(np.searchsorted(data.classes, sample.y), selection.folds.seed)
    mean_weight = table.class_weights.sum() / table.n_rows
    reader = Reader(data.schema, data.classes, runs, mean_weight)
    if placement and placement.axes:
        reader.placement = placement = placement._replace(schema=data.schema)
        count, sent = delayed(Reader.category_totals), cluster.send(copy(reader))
        pairs = zip(table.blocks, table.stretches, strict=True)
        parts = [count(sent, *pair) for pair in pairs]
        totals = cluster.results(lambda: cluster.reduce(summed, cluster.compute(parts)))
        reader.placement = placement._replace(totals=totals).placed()
        reader.schema = reader.placement.schema
    return reader


def _load(
    block: Block,
    number: int,
    stretch: Stretch,
    shared: tuple[Reader, Ensemble, float, int],
    seed: list[int],
    held_out: float,
) -> Partition | None:
    reader, ensemble, total, n_rows = shared
    rows = np.flatnonzero((block.weights > 0) & ~drawn_rows(block, seed, held_out))
    if not len(rows):
        return None
    block = block.take(rows) if len(rows) < len(block.y) else block
    X, labels = reader.training_rows(block, stretch), reader.labels(block)
    arguments = number, X, labels, block.weights / total, ensemble
    if reader.bins is None:
        return Partition(*arguments)
    return BinnedPartition(
        reader.bins, np.clip(n_rows / 50, 10, MOST_GROWTH), *arguments
    )
