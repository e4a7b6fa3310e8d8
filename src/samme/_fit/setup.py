"""The one set-up of every fit: from the arguments of `fit` to a problem."""

from collections.abc import Callable
from math import isqrt, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_random_state

from samme._config.config import Config
from samme._config.constraints import with_constraints, with_monotone_levels
from samme._data.arrays import indices
from samme._data.dataset import Dataset, Part
from samme._data.hints import Hint
from samme._data.schema import Schema
from samme._data.target import (
    known_labels,
    read_target,
    read_weights,
)
from samme._fit.outweighed import warn_of_outweighed_rows
from samme._fit.unlike_validation import warn_of_unlike_validation
from samme._learners.base import MAX_SEED
from samme._selection.folds import can_judge, validation_rows
from samme._selection.prepared import Problem, prepare_rows
from samme._threads import Threads
from samme._types import Indices, Table
from samme._warnings import warn

# Each further thread gains less, so k threads need k * k times this many values in X.
THREAD_UNIT = 2500


class Arguments(NamedTuple):
    """The data that the user passed to `fit`."""

    X: Table
    y: ArrayLike
    sample_weight: ArrayLike | None = None
    groups: ArrayLike | None = None
    X_val: Table = None
    y_val: ArrayLike | None = None
    sample_weight_val: ArrayLike | None = None


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """Return a seed for the choices made once per fit, without moving the generator on.

    So the members get the seeds that scikit-learn's AdaBoost would draw.
    """
    random = check_random_state(random_state)
    before = random.get_state(legacy=False)
    seed = int(random.randint(MAX_SEED))
    random.set_state(before)
    return seed


def threads_for(config: Config, X: Table) -> Threads:
    """Return the threads of a fit on X. By default, only native trees get several."""
    n_values = prod(getattr(X, "shape", ())) if config.is_native() else 0
    return Threads(config.n_jobs, n_useful=isqrt(n_values // THREAD_UNIT))


def set_up(
    config: Config,
    given: Arguments,
    *,
    seed: int,
    threads: Threads,
    checked: Callable[[Table, Schema], Table],
    completed: Callable[[Schema], Schema],
    earlier: Schema | None,
) -> Problem:
    """Check and read the data that `fit` was given, and prepare its rows.

    `completed` may add to the schema that is learnt from X, and `checked` holds X_val
    against it. A warm start gives its `earlier` schema.
    """
    X, target = given.X, read_target(given.y)
    check_consistent_length(X, target.labels)
    weights = read_weights(given.sample_weight, len(target.labels))
    rows = Part.whole(X, None, target.labels, weights).take(np.flatnonzero(weights))
    for_splitter = config.splitter_parameters
    hint = Hint.read(config.cv, X, target.y, given.groups, for_splitter)
    n_validation: NDArray = np.zeros(len(target.classes))
    if given.X_val is not None:
        labels = known_labels(given.y_val, target.classes, "y_val")
        check_consistent_length(given.X_val, labels)
        validation_weights = read_weights(
            given.sample_weight_val, len(labels), "sample_weight_val"
        )
        n_validation = np.bincount(labels, validation_weights > 0, len(n_validation))
        hint = hint._replace(has_X_val=True)
    while hint.is_given and not can_judge(hint, rows, n_validation, seed):
        hint = _weaker(hint)
        n_validation = np.zeros(len(target.classes))

    held_back = indices(0)
    if config.early_stopping and config.validation_fraction and not hint.has_X_val:
        held_back = _held_back(hint, rows, config.validation_fraction, seed)
    reading = config.reading(X)
    if (
        not reading.uses_preprocessing
    ):  # or else its categories hold numbers from the labels
        reading = reading._replace(earlier=earlier)
    data = Dataset.read(X, target, weights, reading, held_back)
    data = data._replace(schema=completed(data.schema))
    config = with_constraints(config, data)
    data = with_monotone_levels(data, config.constraints)
    if hint.has_X_val:
        data = data.with_validation(
            checked(given.X_val, data.schema), labels, validation_weights
        )
        assert data.validation is not None
        warn_of_unlike_validation(data.train.X, data.validation.X)
    warn_of_outweighed_rows(config, data)
    prepared = prepare_rows(config, data, hint, threads)
    return Problem(config=config, rows=prepared, seed=seed, threads=threads)


def _weaker(hint: Hint) -> Hint:
    """Return the hint without its first source of held-out rows, and warn of that."""
    if hint.has_X_val:
        weaker = hint._replace(has_X_val=False)
    elif hint.splits:
        weaker = hint._replace(splits=None)
    else:
        weaker = hint._replace(groups=None)
    warn(
        f"Rows held out as {hint.source} share under two classes with training, "
        f"and so can judge nothing. Rows are held out as {weaker.source} instead."
    )
    return weaker


def _held_back(hint: Hint, rows: Part, size: float, seed: int) -> Indices:
    """Return the positions of the rows to stop early on: `size`, or that share."""
    found = validation_rows(hint, rows, size, seed)
    n_classes = len(np.unique(rows.labels[rows.positions.searchsorted(found)]))
    if hint.is_given and n_classes < 2:
        return _held_back(_weaker(hint), rows, size, seed)
    if not len(found):
        raise ValueError(
            f"validation_fraction={size} cannot be taken from {len(rows.labels)} rows "
            "while each class keeps one to train on. Lower it, pass X_val and y_val, "
            "or set early_stopping=False."
        )
    return found
