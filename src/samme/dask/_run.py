"""One fit on a cluster: plan from a sample, load the partitions, and train."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from dask import delayed
from numpy.typing import NDArray

from samme._config.config import Config
from samme._data.arrays import indices
from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._fit.controls.callbacks import Callbacks
from samme._fit.controls.early_stopping import AsEstimator
from samme._fit.run import n_followed
from samme._fit.training import Training
from samme._learners.setup import members_random
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._model.totals import FollowedRows
from samme._selection.selection import Selection, select
from samme._selection.temperature import HeldOutTemperature
from samme._threads import Threads
from samme._trees.data.dense import dense_bins
from samme.dask._learner import ClusterLearner, Grower
from samme.dask._partition import BinnedPartition, Partition
from samme.dask._reading import Reader, summed
from samme.dask._table import Block, Table, drawn_rows

SAMPLED_ROWS = 100_000  # on the client, and for a member of the user's own estimator
MOST_GROWTH = 1000  # of a row's weight under the default tree


def run(
    config: Config,
    table: Table,
    sample: Block,
    data: Dataset,
    seed: int,
    as_estimator: AsEstimator,
    callbacks: Callbacks | None,
) -> tuple[Model, str, list[NDArray]]:
    """`data` is made of the sample."""
    cluster, selection = table.cluster, _select(config, data, seed, table.n_rows)
    _, plan, calibration, *_ = selection
    reader = _reader(table, selection)
    selection = selection._replace(data=data.with_schema(reader.schema))
    if config.is_automatic and plan.is_native:
        X = reader.training_rows(sample.X)
        reader.bins = dense_bins(X, None, config.n_bins or 0, Threads(1)).without_gaps()

    # With no pilot to read the temperature from, a few rows are kept out for it.
    rng, n = np.random.default_rng([seed, 1]), n_followed(len(data.classes))
    held_out, followed = 0.0, sample.take(np.flatnonzero(sample.weights))
    if config.temperature == "auto" and not calibration:
        held_out = min(n / table.n_rows, 0.1)
        if len((unseen := table.sample(held_out, seed + 1)).y):
            followed = unseen
    followed = followed.take(at_most(n, len(followed.y), rng))
    followed = Block(
        reader.training_rows(followed.X), reader.labels(followed), followed.weights
    )

    total = float(table.class_weights.sum())
    for_workers = replace(config, scoring=None, random_state=None)
    grower = Grower(for_workers, plan, data.classes, total, reader.bins)
    local = grower.learner(followed, seed, Threads(1))
    shared = cluster.send((reader, local.ensemble.first(0)))
    partitions = cluster.compute(
        [
            delayed(_load)(
                block, i, shared, total, table.n_rows, [seed + 1, i], held_out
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
        config,
        selection,
        learner,
        rows,
        lambda: HeldOutTemperature(rows),
        table.class_weights,
        rng,
        as_estimator,
    ).run(callbacks)


def _select(config: Config, data: Dataset, seed: int, n_rows: int) -> Selection:
    with Threads(config.n_jobs) as threads:
        if config.is_automatic:
            return select(config, data, seed, threads, n_rows=n_rows)
        own = select(replace(config, sample_size="auto"), data, seed, threads)
    size: Any = SAMPLED_ROWS if config.sample_size == "auto" else config.sample_size
    plan = own.plan._replace(sample_size=size if size < n_rows else None)
    return own._replace(plan=plan)


def _reader(table: Table, selection: Selection) -> Reader:
    data, placement = selection.data, selection.placement
    reader, cluster = Reader(data.schema, data.classes), table.cluster
    if placement and (columns := placement.columns):
        reader.axes = {j: axis for j, (axis, *_) in columns.items()}
        count, sent = delayed(Reader.category_totals), cluster.send(copy(reader))
        parts = [count(sent, block) for block in table.blocks]
        reader.totals = cluster.results(
            lambda: cluster.reduce(summed, cluster.compute(parts))
        )
        places = {j: axis.places(reader.totals[j]) for j, axis in reader.axes.items()}
        reader.schema = reader.schema.with_places(places)
    return reader


def _load(
    block: Block,
    number: int,
    shared: tuple[Reader, Ensemble],
    total: float,
    n_rows: int,
    seed: list[int],
    held_out: float,
) -> Partition | None:
    reader, ensemble = shared
    rows = np.flatnonzero((block.weights > 0) & ~drawn_rows(block, seed, held_out))
    if not len(rows):
        return None
    block = block.take(rows) if len(rows) < len(block.y) else block
    X, labels = reader.training_rows(block.X), reader.labels(block)
    arguments = number, X, labels, block.weights / total, ensemble
    if reader.bins is None:
        return Partition(*arguments)
    return BinnedPartition(
        reader.bins, np.clip(n_rows / 50, 10, MOST_GROWTH), *arguments
    )
