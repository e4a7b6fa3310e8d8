"""From the rows as they were read, to the rows and the plan to boost."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._config.config import Config
from samme._data.copies import Observations, observations
from samme._data.dataset import Dataset
from samme._learners.setup import Plan, users_plan
from samme._selection.pilot import choose
from samme._selection.placement import Placement
from samme._threads import Threads


class Selection(NamedTuple):
    data: Dataset  # as the members see it
    plan: Plan
    calibration: list[NDArray] | None = None
    merged: Observations | None = None  # how the rows as read became those of `data`
    placement: Placement | None = None


def select(
    config: Config,
    data: Dataset,
    seed: int,
    threads: Threads,
    plan: Plan | None = None,
    n_rows: int = 0,
) -> Selection:
    """A `plan` is kept. With `n_rows`, the data is a sample of that many."""
    if not config.is_automatic:
        plan = plan or users_plan(config, len(data.classes))
        return Selection(data.with_schema(data.schema), plan)
    given = data.train
    merged = observations(given.X, given.labels, given.weights, threads)
    train = given.take(merged.rows)._replace(weights=merged.weights)
    placement = Placement(data.schema, train.X, train.labels, merged.keys)
    if placement.columns:
        train = train._replace(X=np.copy(train.X))
        placement.write([(train.X, slice(None))])
    data = data._replace(train=train)
    data = data.with_schema(data.schema.with_places(placement.places()))
    calibration = None
    if not plan:
        plan, calibration = choose(
            config, data, merged, placement, seed, threads, n_rows
        )
    return Selection(data, plan, calibration, merged, placement)
