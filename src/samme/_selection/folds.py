"""Cut the rows into folds: by X_val, `cv` or `groups`, or else by `blocks`.

A fold can judge a class only if it both trains on it and holds some of it out. A class
that the folds cannot judge is cut into stretches of its own rows, one for each fold.
"""

from math import ceil
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices
from samme._data.dataset import Part
from samme._data.hints import Hint, Split
from samme._selection.blocks import deal
from samme._types import Indices, Labels

N_FOLDS = 4  # unless `cv` says otherwise
# A trial knows a class if it trains on this share of the rows of it that it should.
KNOWN = 1 / 3
ENOUGH_RARE = 50  # rows that it takes to judge the rarer classes


class Folds(NamedTuple):
    """The splits, as indices into the rows that were cut."""

    splits: list[Split]
    is_single: NDArray[np.bool_]  # whether a row is held out without its neighbours


def cut(
    hint: Hint, rows: Part, n_validation: NDArray, enough_rows: float, seed: int
) -> Folds:
    """Cut the rows into folds, or into none if they are too few.

    `n_validation` counts by class some further rows that the last fold holds out.
    """
    labels, sizes = rows.labels, np.bincount(rows.labels, minlength=len(n_validation))
    if len(labels) < 2 * N_FOLDS and not (hint.is_given or hint.n_folds):
        return Folds([], np.zeros(len(labels), bool))
    splits, is_single = _as_hinted(hint, rows, seed)
    is_unjudged = ~_are_judged(splits, labels, n_validation)[labels]
    if is_unjudged.any():
        splits = _in_stretches(splits, labels, is_unjudged, hint.n_folds or N_FOLDS)
    if not (hint.has_X_val or hint.splits or hint.n_folds):
        splits = _as_many_as_needed(splits, labels, sizes, enough_rows)
    return Folds(splits, is_single)


def can_judge(hint: Hint, rows: Part, n_validation: NDArray, seed: int) -> bool:
    """Tell whether the hint's own folds can judge two classes, if the rows have two."""
    splits = _as_hinted(hint, rows, seed).splits
    are_judged = _are_judged(splits, rows.labels, n_validation)
    return are_judged.sum() >= 2 or (np.bincount(rows.labels) > 1).sum() < 2


def known_classes(train: Indices, labels: Labels, sizes: NDArray) -> NDArray[np.bool_]:
    """Tell for each class whether the rows at positions `train` have enough of it.

    `labels` are those of all rows, and `sizes` counts them by class.
    """
    expected = sizes * len(train) / len(labels)
    return np.bincount(labels[train], minlength=len(sizes)) > KNOWN * expected


def validation_rows(hint: Hint, rows: Part, size: float, seed: int) -> Indices:
    """Return the positions of the rows to stop early on: `size` of them, or that share.

    They follow the hint, as the folds do. No class gives over half its rows, unless
    more than that is asked for.
    """
    labels, n = rows.labels, len(rows.labels)
    n_wanted = int(size) if isinstance(size, Integral) else ceil(size * n)
    if n_wanted >= n:
        return indices(0)
    if hint.groups is not None:
        ranks = _group_ranks(hint.groups[rows.positions], seed)[1].astype(float)
    elif hint.splits:
        ranks = -rows.positions.astype(float)  # the latest first
    else:
        turns = deal(rows, hint.single_share, N_FOLDS, seed).turns
        by_class = _quantiles(labels, turns)
        ranks = by_class.argsort(kind="stable").argsort().astype(float)
    if hint.splits:
        ranks[~np.isin(rows.positions, hint.splits[-1].held_out)] = np.inf
    is_spare = _quantiles(labels, ranks) < max(n_wanted / n, 0.5)
    return rows.positions[is_spare & (ranks < np.partition(ranks, n_wanted)[n_wanted])]


def _as_hinted(hint: Hint, rows: Part, seed: int) -> Folds:
    """Return the folds that the hint asks for, whatever classes they can judge."""
    n_rows, n_folds = len(rows.labels), hint.n_folds or N_FOLDS
    is_single = np.zeros(n_rows, bool)
    if hint.has_X_val:
        return Folds([Split(train=indices(n_rows), held_out=indices(0))], is_single)
    if hint.splits:
        splits = [
            Split(
                train=np.flatnonzero(np.isin(rows.positions, given.train)),
                held_out=np.flatnonzero(np.isin(rows.positions, given.held_out)),
            )
            for given in hint.splits
        ]
        return Folds(splits, is_single)
    if hint.groups is not None:
        # They are dealt class by class, so that each class's groups are spread evenly.
        firsts, ranks = _group_ranks(hint.groups[rows.positions], seed)
        turns = rows.labels[firsts].argsort(kind="stable").argsort()
        fold_of_row = turns[ranks] % n_folds
    else:
        dealt = deal(rows, hint.single_share, n_folds, seed)
        is_single = dealt.is_single
        fold_of_row = (dealt.turns * n_folds).astype(np.intp)
    splits = [
        Split(
            train=np.flatnonzero(fold_of_row != fold),
            held_out=np.flatnonzero(fold_of_row == fold),
        )
        for fold in range(n_folds)
    ]
    return Folds(splits, is_single)


def _in_stretches(
    splits: list[Split], labels: Labels, is_moved: NDArray[np.bool_], n_stretches: int
) -> list[Split]:
    """Cut the moved rows of each class into stretches, and hold one out per split."""
    moved = np.flatnonzero(is_moved)
    # Adding the label makes each class begin with another fold.
    places = n_stretches * _quantiles(labels, indices(len(labels))) + labels
    stretches = places[moved].astype(int) % n_stretches
    result = []
    for number, (train, held_out) in enumerate(splits):
        is_held_out = stretches == number % n_stretches
        result.append(
            Split(
                train=np.union1d(train[~is_moved[train]], moved[~is_held_out]),
                held_out=np.union1d(held_out[~is_moved[held_out]], moved[is_held_out]),
            )
        )
    return result


def _as_many_as_needed(
    splits: list[Split], labels: Labels, sizes: NDArray, enough_rows: float
) -> list[Split]:
    """Take splits until they hold out enough rows, of the rarer classes too."""
    counts = np.zeros(len(sizes))
    for n_taken, split in enumerate(splits, 1):
        counts += _judged(split, labels, sizes)
        n_rarer, n_missed = counts.sum() - counts.max(), sizes[counts == 0].sum()
        if counts.sum() >= enough_rows and n_rarer >= ENOUGH_RARE > n_missed:
            return splits[:n_taken]
    return splits


def _group_ranks(groups: NDArray, seed: int) -> tuple[Indices, Indices]:
    """Number the rows' groups in random order, whatever they are called.

    Return each group's first row, and the number of each row's group.
    """
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    order = firsts.argsort()[np.random.default_rng(seed).permutation(len(firsts))]
    return firsts[order], order.argsort()[numbers]


def _quantiles(labels: Labels, ranks: NDArray) -> NDArray:
    """Return how far through its class each row is, from 0 to 1, by its rank."""
    sizes, places = np.bincount(labels), np.lexsort((ranks, labels)).argsort()
    return (places - (sizes.cumsum() - sizes)[labels] + 0.5) / sizes[labels]


def _judged(split: Split, labels: Labels, sizes: NDArray) -> NDArray:
    """Count by class the held-out rows that a split can judge, given class sizes."""
    held_out = np.bincount(labels[split.held_out], minlength=len(sizes))
    return held_out * known_classes(split.train, labels, sizes)


def _are_judged(splits: list[Split], labels: Labels, n_validation: NDArray) -> NDArray:
    """Tell for each class whether most of its held-out rows can be judged.

    `n_validation` counts by class some further rows, which all can be.
    """
    sizes = np.bincount(labels, minlength=len(n_validation))
    n_judged = sum(_judged(split, labels, sizes) for split in splits)
    n_held_out = sum(np.bincount(labels[s.held_out], None, len(sizes)) for s in splits)
    return 2 * n_judged + n_validation > n_held_out
