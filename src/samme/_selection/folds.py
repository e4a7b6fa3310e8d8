"""Step 1. Cut the rows into folds: by X_val, `cv` or `groups`, or else in blocks.

A fold can judge a class only if it both trains on it and holds some of it out. A class
that the folds cannot judge is cut into stretches of its own rows, one for each fold.
"""

from math import ceil, isqrt
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from samme._data.arrays import indices, take_rows
from samme._data.dataset import Part
from samme._data.hashing import as_matrix, has_repeats
from samme._data.hints import Hint, Split
from samme._types import Indices, Labels, Table

N_FOLDS = 4  # unless `cv` says otherwise
N_BLOCKS = 48  # of neighbouring rows
MOST_MOVED = 100  # rows, by which a block's start seeks a break
# Its multiples fall evenly between 0 and 1, with no period that the rows could share.
GOLDEN = (5**0.5 - 1) / 2
# A trial knows a class if it has this much of the rows of it that are its due.
KNOWN = 1 / 3
ENOUGH_RARE = 50  # rows that a verdict on rarer classes needs


def cut(
    hint: Hint, rows: Part, n_validation: NDArray, enough_rows: float, seed: int
) -> list[Split]:
    """The folds, as indices into `rows`; none if these are too few.

    `n_validation` counts by class some further rows that the last fold holds out.
    """
    labels, sizes = rows.labels, np.bincount(rows.labels, minlength=len(n_validation))
    if len(labels) < 2 * N_FOLDS and not (hint.is_given or hint.n_folds):
        return []
    splits = _as_hinted(hint, rows, seed)
    if (is_unjudged := ~_are_judged(splits, labels, n_validation))[sizes > 0].any():
        n_parts, moved = hint.n_folds or N_FOLDS, np.flatnonzero(is_unjudged[labels])
        parts = (n_parts * _quantiles(labels, indices(len(labels))) + labels)[moved]
        for k, split in enumerate(splits):
            is_held_out = parts.astype(int) % n_parts == k % n_parts
            sides = zip(split, (~is_held_out, is_held_out), strict=True)
            splits[k] = Split(
                *(
                    np.union1d(np.setdiff1d(own, moved), moved[new])
                    for own, new in sides
                )
            )
    if hint.has_X_val or hint.splits or hint.n_folds:
        return splits
    # Folds are taken until they hold out enough rows, of rarer classes too.
    counts = np.zeros(len(sizes))
    for k, split in enumerate(splits):
        counts += _judged(split, labels, sizes)
        n_rarer, n_missed = counts.sum() - counts.max(), sizes[counts == 0].sum()
        if counts.sum() >= enough_rows and n_rarer >= ENOUGH_RARE > n_missed:
            return splits[: k + 1]
    return splits


def can_judge(hint: Hint, rows: Part, n_validation: NDArray, seed: int) -> bool:
    """Whether the hint's own folds can judge two classes, if the rows have two."""
    are_judged = _are_judged(_as_hinted(hint, rows, seed), rows.labels, n_validation)
    return are_judged.sum() >= 2 or (np.bincount(rows.labels) > 1).sum() < 2


def known_classes(train: Indices, labels: Labels, sizes: NDArray) -> NDArray[np.bool_]:
    due = sizes * len(train) / len(labels)
    return np.bincount(labels[train], minlength=len(sizes)) > KNOWN * due


def validation_rows(hint: Hint, rows: Part, size: float, seed: int) -> Indices:
    """The positions of the rows to stop early on: at most this share, or this number.

    No class gives over half its rows, unless more than that is asked for.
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
        by_class = _quantiles(labels, _block_ranks(rows, N_FOLDS, seed))
        ranks = by_class.argsort(kind="stable").argsort().astype(float)
    if hint.splits:
        ranks[~np.isin(rows.positions, hint.splits[-1].held_out)] = np.inf
    is_spare = _quantiles(labels, ranks) < max(n_wanted / n, 0.5)
    return rows.positions[is_spare & (ranks < np.partition(ranks, n_wanted)[n_wanted])]


def _as_hinted(hint: Hint, rows: Part, seed: int) -> list[Split]:
    n, n_folds = len(rows.labels), hint.n_folds or N_FOLDS
    if hint.has_X_val:
        return [Split(indices(n), indices(0))]
    if hint.splits:
        sides = ([np.isin(rows.positions, own) for own in s] for s in hint.splits)
        return [Split(*map(np.flatnonzero, pair)) for pair in sides]
    if hint.groups is not None:
        # They are dealt class by class, so that each class's groups are spread evenly.
        firsts, ranks = _group_ranks(hint.groups[rows.positions], seed)
        turns = rows.labels[firsts].argsort(kind="stable").argsort()
        parts = turns[ranks] % n_folds
    else:
        ranks = _block_ranks(rows, n_folds, seed)
        if rows.keys is not None and has_repeats(rows.keys):
            _, firsts, numbers = np.unique(rows.keys, True, True)
            ranks = ranks[firsts][numbers]
        parts = ranks * n_folds // (ranks.max() + 1)
    sides = ([parts != k, parts == k] for k in range(n_folds))
    return [Split(*map(np.flatnonzero, pair)) for pair in sides]


def _block_ranks(rows: Part, n_folds: int, seed: int) -> Indices:
    """Each row's block, numbered so that any range of them lies all over the table."""
    n_rows = len(rows.labels)
    # Long blocks show how new customers or days differ. But if a tiny table had only
    # one block in each fold, no trial could learn what changes along it.
    root = isqrt(n_rows)
    wanted = min(N_BLOCKS, max(root // 2, min(root, 2 * N_FOLDS)))
    n_blocks = n_folds * ceil(wanted / n_folds)  # as many in each
    starts = indices(n_blocks)[1:] * n_rows // n_blocks
    if rows.X is not None and (reach := min(n_rows // n_blocks // 2, MOST_MOVED)):
        starts = _at_breaks(rows.X, n_rows, starts, reach)
    turns = (np.random.default_rng(seed).random() + GOLDEN * indices(n_blocks)) % 1
    return turns.argsort().argsort()[starts.searchsorted(indices(n_rows), "right")]


def _at_breaks(X: Table, n_rows: int, starts: Indices, reach: int) -> Indices:
    """Move each start on to where a customer or a day ends, so that none is cut in two.

    There, columns change in which neighbours agree more often than strangers do.
    """
    near = as_matrix(take_rows(X, (starts[:, None] + indices(reach + 1) - 1).ravel()))
    near = near.astype(np.float32)
    changes, by_chance = near[1:] != near[:-1], near[reach + 1 :] != near[: -reach - 1]
    weights = np.log((by_chance.sum(axis=0) + 1) / (changes.sum(axis=0) + 1)).clip(0)
    strengths = np.append(changes @ np.ravel(weights), 0).reshape(-1, reach + 1)
    return starts + strengths[:, :-1].round(6).argmax(axis=1)


def _group_ranks(groups: NDArray, seed: int) -> tuple[Indices, Indices]:
    """The groups in random order, whatever they are called: each one's first row, and
    each row's group.
    """
    _, firsts, numbers = np.unique(groups, True, True)
    order = firsts.argsort()[np.random.default_rng(seed).permutation(len(firsts))]
    return firsts[order], order.argsort()[numbers]


def _quantiles(labels: Labels, ranks: NDArray) -> NDArray:
    """How far through its class each row is, when they are in the order of `ranks`."""
    sizes, places = np.bincount(labels), np.lexsort((ranks, labels)).argsort()
    return (places - (sizes.cumsum() - sizes)[labels] + 0.5) / sizes[labels]


def _judged(split: Split, labels: Labels, sizes: NDArray) -> NDArray:
    """By class, the number of held-out rows that the fold can judge."""
    held_out = np.bincount(labels[split.held_out], minlength=len(sizes))
    return held_out * known_classes(split.train, labels, sizes)


def _are_judged(splits: list[Split], labels: Labels, n_validation: NDArray) -> NDArray:
    """For each class, whether most of its held-out rows can be judged."""
    sizes = np.bincount(labels, minlength=len(n_validation))
    n_judged = sum(_judged(split, labels, sizes) for split in splits)
    n_held_out = sum(np.bincount(labels[s.held_out], None, len(sizes)) for s in splits)
    return 2 * n_judged + n_validation > n_held_out
