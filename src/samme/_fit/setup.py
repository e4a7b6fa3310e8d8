"""The one set-up of every fit: from the arguments of `fit` to a problem."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_random_state

from samme._config.config import Config
from samme._config.constraints import with_constraints, with_monotone_levels
from samme._data.arrays import indices
from samme._data.dataset import Dataset, Part
from samme._data.heavy_rows import relative
from samme._data.hints import Hint
from samme._data.rare_categories import recounted
from samme._data.schema import Schema
from samme._data.target import (
    known_labels,
    log_class_weights,
    read_target,
    read_weights,
)
from samme._learners.base import MAX_SEED
from samme._selection.folds import can_judge, validation_rows
from samme._selection.problem import Problem
from samme._threads import Threads
from samme._types import Indices, Table
from samme._warnings import warn

# A class of so few rows gets a warning if each weighs as much as so many average rows.
FEW_ROWS, BLOWN_UP = 5, 20


class Arguments(NamedTuple):
    """Those of `fit`."""

    X: Table
    y: ArrayLike
    sample_weight: ArrayLike | None = None
    groups: ArrayLike | None = None
    X_val: Table = None
    y_val: ArrayLike | None = None
    sample_weight_val: ArrayLike | None = None


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed for the choices made once per fit, which leaves the members' seeds as
    scikit-learn's AdaBoost would draw them.
    """
    random = check_random_state(random_state)
    before = random.get_state(legacy=False)
    seed = int(random.randint(MAX_SEED))
    random.set_state(before)
    return seed


def set_up(
    config: Config,
    given: Arguments,
    seed: int,
    threads: Threads,
    checked: Callable[[Table, Schema], Table],
    completed: Callable[[Schema], Schema],
    earlier: Schema | None,
) -> Problem:
    """`checked` holds X_val against the schema, which `completed` may add to."""
    X, target = given.X, read_target(given.y)
    check_consistent_length(X, target.labels)
    weights = read_weights(given.sample_weight, len(target.labels))
    rows = Part.whole(X, None, target.labels, weights).take(np.flatnonzero(weights))
    for_splitter = config.splitter_parameters
    hint = Hint.read(config.cv, X, target.y, given.groups, for_splitter)
    counts: NDArray = np.zeros(len(target.classes))
    if given.X_val is not None:
        labels = known_labels(given.y_val, target.classes, "y_val")
        check_consistent_length(given.X_val, labels)
        own = read_weights(given.sample_weight_val, len(labels), "sample_weight_val")
        counts = np.bincount(labels, own > 0, len(counts))
        hint = hint._replace(has_X_val=True)
    while hint.is_given and not can_judge(hint, rows, counts, seed):
        hint, counts = _weaker(hint), 0 * counts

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
        data = data.with_validation(checked(given.X_val, data.schema), labels, own)
    _warn_of_outweighed_rows(config, data)
    problem = Problem(config, data, hint, seed, threads)
    if config.base.uses_preprocessing:
        data = recounted(data, distinct_rows=problem.observed.rows)
    return problem if data is problem.read else replace(problem, read=data)


def _warn_of_outweighed_rows(config: Config, data: Dataset) -> None:
    """Warn if weights make much of a class that may be no more than a typing error."""
    n_classes, train = len(data.classes), data.train
    if config.class_weight is None and not np.ptp(train.weights):
        return
    sizes = np.bincount(train.labels, minlength=n_classes)
    totals = np.bincount(train.labels, relative(train.weights), n_classes)
    log_factors = log_class_weights(config.class_weight, data.classes, totals)
    totals = totals * np.exp(log_factors - log_factors[sizes > 0].max()).clip(max=1)
    shares = totals / totals.sum()
    is_blown_up = (sizes <= FEW_ROWS) & (shares > BLOWN_UP * sizes / sizes.sum())
    if is_blown_up.any():
        label = np.argmax(shares * is_blown_up)
        n_rows = "one row" if sizes[label] == 1 else f"{sizes[label]} rows"
        warn(
            f"The class {data.classes.tolist()[label]!r} has only {n_rows} of "
            f"{sizes.sum():,}, but the weights give it {shares[label]:.0%} of the "
            "total, so it may be predicted far too often. If the label is mistyped, "
            "correct it. Otherwise merge the class, drop it, or lower its weight."
        )


def _weaker(hint: Hint) -> Hint:
    """The hint without its first source of held-out rows."""
    if hint.has_X_val:
        weaker = hint._replace(has_X_val=False)
    else:
        weaker = (
            hint._replace(splits=None) if hint.splits else hint._replace(groups=None)
        )
    warn(
        f"Rows held out as {hint.source} share under two classes with training, "
        f"and so can judge nothing. Rows are held out as {weaker.source} instead."
    )
    return weaker


def _held_back(hint: Hint, rows: Part, size: float, seed: int) -> Indices:
    """The positions of the rows to stop early on."""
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
