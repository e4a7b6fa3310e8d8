"""Sample and encode the rows of each fold, for the trials that run on it.

A trial is a short fit of one candidate setting on one fold, as in a grid search.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices
from samme._data.dataset import Part
from samme._data.encoder import Encoder
from samme._data.hints import Split
from samme._data.sampling import Sample, keeping_rare_classes
from samme._model.totals import train_sample_size
from samme._selection.budgets import Budget
from samme._selection.folds import cut, known_classes
from samme._selection.prepared import Problem
from samme._types import Indices

MOST_SCORES = 1_500_000  # rows times classes that a trial trains on, to bound its time
# The folds together hold out as many rows as one trains on, and none over a third.
FEWEST_SHARES = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Fold:
    """One fold. Its target encoding is fitted on its training rows only.

    Row numbers are positions in `PreparedRows.distinct`.
    """

    train: Sample
    held_out_rows: Indices
    unscored_rows: Indices  # held out as well, but more than the trials need
    encoder: Encoder
    held_out: list[Part]  # encoded: `held_out_rows`, and then any validation rows
    train_sample: Part  # encoded: a few training rows, whose scores are recorded too
    weight_share: float  # of the training rows, in the weight of all
    knows_class: NDArray[np.bool_]  # whether it trains on enough rows of each class

    @property
    def n_judged_classes(self) -> int:
        """The number of classes that the fold both knows and holds out."""
        labels = np.hstack([part.labels for part in self.held_out])
        return int(self.knows_class[np.unique(labels)].sum())


@dataclass(frozen=True, kw_only=True, eq=False)
class TrialFolds:
    """The folds of one fit."""

    folds: list[Fold]
    # Whether a row is held out while the rows beside it in the table are trained on.
    is_single: NDArray[np.bool_]
    # If no rows can be held out, the only fold is judged on its own training rows.
    holds_rows_out: bool


def make_trial_folds(problem: Problem, budget: Budget) -> TrialFolds:
    """Cut the problem's rows into folds, on no more rows than the budget allows.

    Unless the user set their number, folds are taken until they hold out enough rows.
    """
    rows, hint = problem.rows.distinct, problem.rows.hint
    n_classes = len(problem.rows.classes)
    # A splitter's last split gave early stopping its rows, and it also judges them.
    validation = None
    if hint.has_X_val or hint.splits:
        validation = problem.rows.ordinal_encoded.validation
    n_validation = np.bincount(validation.labels if validation else [], None, n_classes)
    splits, is_single = cut(hint, rows, n_validation, budget.enough_rows, problem.seed)

    most_rows = min(budget.most_rows, MOST_SCORES // n_classes)
    folds = _sampled_folds(problem, splits, validation, most_rows)
    holds_rows_out = any(fold.n_judged_classes for fold in folds)
    if not holds_rows_out:
        every_row = indices(len(rows.labels))
        split = Split(train=every_row, held_out=every_row)
        folds = _sampled_folds(problem, [split], None, most_rows)
    return TrialFolds(folds=folds, is_single=is_single, holds_rows_out=holds_rows_out)


def _sampled_folds(
    problem: Problem, splits: list[Split], validation: Part | None, most_rows: int
) -> list[Fold]:
    """Return a fold of each split that has rows on both sides.

    Each trains on at most about `most_rows`. The last also holds out `validation`.
    """
    rows = problem.rows.distinct
    rng = np.random.default_rng([problem.seed, 2])
    most_held_out = most_rows // max(len(splits), FEWEST_SHARES)
    n_recorded = 1 + train_sample_size(len(problem.rows.classes)) // max(len(splits), 1)

    def sample(size: int, side: Indices) -> Sample:
        """Draw about so many of the rows on one side of a split."""
        drawn = keeping_rare_classes(size, rows.labels[side], rows.weights[side], rng)
        return drawn._replace(rows=side[drawn.rows])

    folds = []
    for split in splits:
        further = None
        if validation is not None and split is splits[-1]:
            further = validation.sample(most_held_out, rng)
        if len(split.train) and (further is not None or len(split.held_out)):
            fold = _encoded_fold(
                problem,
                split,
                train=sample(most_rows, split.train),
                held_out=sample(most_held_out, split.held_out),
                validation=further,
                n_recorded=n_recorded,
            )
            folds.append(fold)
    return folds


def _encoded_fold(
    problem: Problem,
    split: Split,
    *,
    train: Sample,
    held_out: Sample,
    validation: Part | None,
    n_recorded: int,
) -> Fold:
    """Return the fold of these samples of a split's two sides.

    It holds out `validation` too, and records scores for `n_recorded` training rows.
    """
    rows = problem.rows.distinct
    train_rows = rows.take_sample(train)
    encoder = problem.rows.encoder_for(train_rows)
    parts = [rows.take_sample(held_out)]
    if validation is not None:
        parts.append(validation)
    recorded = train_rows.sample(n_recorded, np.random.default_rng(problem.seed))
    class_sizes = np.bincount(rows.labels, minlength=len(problem.rows.classes))
    return Fold(
        train=train,
        held_out_rows=held_out.rows,
        unscored_rows=np.setdiff1d(split.held_out, held_out.rows, assume_unique=True),
        encoder=encoder,
        held_out=[encoder.new_rows(part) for part in parts if len(part.labels)],
        train_sample=encoder.training_rows(recorded),
        weight_share=float(train.weights.sum() / rows.weights.sum()),
        knows_class=known_classes(train.rows, rows.labels, class_sizes),
    )
