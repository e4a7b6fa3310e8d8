"""The one source of held-out rows: `cv`, or else `groups`, or else runs of neighbours.

Without splits from the user, each row gets a *turn* between 0 and 1. Rows that must
stay together share a turn, and a fold holds out a range of turns.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from math import ceil
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samme._config.config import MOST_SPLITS
from samme._data.arrays import indices
from samme._data.hashing import has_repeats
from samme._data.target import read_groups
from samme._types import CrossValidation, Floats, Indices, Keys, Labels, Table

N_RUNS = 48
# "auto" takes folds until it has so many rows, and so many outside the commonest class.
ENOUGH_HELD_OUT = 1200, 50
N_PARTS = 4  # of which a fold holds out one, unless `cv` says otherwise
# Its multiples fall evenly between 0 and 1, with no period that the rows could share.
GOLDEN = (5**0.5 - 1) / 2


class Split(NamedTuple):
    train: Indices
    held_out: Indices


class Runs(NamedTuple):
    """Stretches of neighbouring rows, measured as shares of the table."""

    lengths: Floats  # by class
    first_turn: float

    @classmethod
    def of(cls, labels: NDArray, seed: int) -> Self:
        """Classes that span the table share their runs. One that fills only a stretch,
        as in a table sorted by class, has that stretch cut up.
        """
        n, rows = len(labels), indices(len(labels))
        first, last = np.full(labels.max() + 1, n), np.zeros(labels.max() + 1, int)
        np.minimum.at(first, labels, rows)
        np.maximum.at(last, labels, rows)
        stretches = n / 2 ** np.floor(np.log2(n / (last - first + 1).clip(1)))
        n_runs = np.minimum(N_RUNS, np.sqrt(stretches))
        return cls(stretches / n_runs / n, np.random.default_rng(seed).random())

    def turns(self, shares: Floats, labels: Labels) -> Floats:
        """Of rows that lie these shares of the way through the table."""
        return (self.first_turn + GOLDEN * np.floor(shares / self.lengths[labels])) % 1


@dataclass(frozen=True)
class Folds:
    """Positions are those of the rows in the table as the user gave it."""

    seed: int
    groups: Keys | None = None
    splits: list[Split] | None = None
    n_folds: int | None = None
    shuffles: bool = False  # whether early stopping draws its rows, as up to format 2

    @classmethod
    def read(
        cls,
        cv: CrossValidation,
        X: Table,
        y: NDArray,
        groups: ArrayLike | None,
        seed: int,
    ) -> Self:
        keys = None if groups is None else read_groups(groups, len(y))
        n_folds = int(cv) if isinstance(cv, Integral) else None
        if keys is not None:
            _require_groups(len(np.unique(keys)), n_folds)
        if isinstance(cv, str | Integral):
            return cls(seed, keys, n_folds=n_folds)
        split: Callable = getattr(cv, "split", lambda *_: cv)
        return cls(seed, keys, _checked(split(X, y, groups), len(y)))

    @property
    def is_given(self) -> bool:
        return bool(self.groups is not None or self.splits or self.n_folds)

    @property
    def description(self) -> str:
        if self.splits:
            return "the splits of cv"
        return "runs of neighbouring rows" if self.groups is None else "whole groups"

    def turns(self, positions: Indices, labels: Labels) -> Floats:
        if self.groups is None:
            shares = (indices(len(labels)) + 0.5) / len(labels)
            return Runs.of(labels, self.seed).turns(shares, labels)
        _, firsts, groups = np.unique(self.groups[positions], True, True)
        _require_groups(len(firsts), self.n_folds)
        order = np.random.default_rng(self.seed).permutation(len(firsts))
        ranks = order[firsts.argsort().argsort()]  # whatever the groups are called
        return (ranks[groups] + 0.5) / len(firsts)

    def parts(
        self, positions: Indices, labels: Labels, keys: Keys | None = None
    ) -> Indices:
        """The number of the fold that holds out each row. Equal keys stay together."""
        if self.splits:
            parts = np.full(len(labels), len(self.splits))
            for number, split in enumerate(self.splits):
                parts[np.isin(positions, split.held_out)] = number
            return parts
        turns = self.turns(positions, labels)
        if keys is not None and has_repeats(keys):
            _, firsts, numbers = np.unique(keys, True, True)
            turns = turns[firsts][numbers]
        return (turns * (self.n_folds or N_PARTS)).astype(np.intp)

    def split(
        self, positions: Indices, labels: Labels, parts: Indices | None = None
    ) -> list[Split]:
        """The folds, as indices into these rows. One with an empty side is left out."""
        if self.splits:
            sides = [[np.isin(positions, rows) for rows in s] for s in self.splits]
        else:
            parts = self.parts(positions, labels) if parts is None else parts
            sides = [[parts != k, parts == k] for k in range(self.n_folds or N_PARTS)]
        splits = [Split(*map(np.flatnonzero, pair)) for pair in sides]
        splits = [split for split in splits if min(map(len, split))]
        if self.splits or self.n_folds:
            return splits
        if len(labels) < 2 * N_PARTS and self.groups is None:
            return []
        is_rarer = labels != np.bincount(labels).argmax()
        counts = [(len(rows), is_rarer[rows].sum()) for _, rows in splits]
        totals = np.cumsum(np.reshape(counts, (-1, 2)), axis=0)
        return splits[: 1 + (totals < ENOUGH_HELD_OUT).any(axis=1).sum()]

    def validation_rows(
        self, positions: Indices, labels: Labels, size: float
    ) -> Indices:
        """Those of these rows to stop early on: a share of them, or a number."""
        is_count = isinstance(size, Integral)
        n_rows = int(size) if is_count else ceil(size * len(labels))
        if self.splits:
            rows = np.flatnonzero(np.isin(positions, self.splits[-1].held_out))
        elif self.groups is None:
            order = self.turns(positions, labels).argsort(kind="stable")
            if self.shuffles:
                order = np.random.default_rng(self.seed).permutation(len(labels))
            rows = stratified_part(labels, n_rows, order)
        else:
            turns = self.turns(positions, labels)
            last = np.zeros(labels.max() + 1)  # each class keeps its last group
            np.maximum.at(last, labels, turns)
            free = np.flatnonzero(~np.isin(turns, last))
            limit = np.sort(turns[free])[:n_rows].max(initial=0)
            rows = free[turns[free] <= limit]
        if not 0 < len(rows) < len(labels) or (is_count and size >= len(labels)):
            raise ValueError(
                f"validation_fraction={size} cannot be taken from {len(labels)} rows, "
                f"as {self.description}, while each class keeps one to train on. Lower "
                "it, pass X_val and y_val, or set early_stopping=False."
            )
        return rows


def stratified_part(labels: NDArray, size: int, order: Indices) -> Indices:
    """Up to `size` rows, with classes in proportion, that leave each class a row.

    Each class gives the rows that come first in `order`.
    """
    order = order[np.argsort(labels[order], kind="stable")]
    class_sizes = np.bincount(labels)
    sizes = class_sizes[labels[order]]
    ranks = indices(len(labels)) - (class_sizes.cumsum() - class_sizes)[labels[order]]
    may_leave = ranks < sizes - 1
    turns = ((ranks + 0.5) / sizes)[may_leave]
    return np.sort(order[may_leave][np.argsort(turns, kind="stable")[:size]])


def _require_groups(n_groups: int, n_folds: int | None) -> None:
    if n_groups < (needed := n_folds or 2):
        found = "one group" if n_groups == 1 else f"{n_groups} groups"
        raise ValueError(
            f"groups has {found} to train on, and holding out whole groups takes "
            f"{needed} or more. Give finer groups, or leave groups out."
        )


def _checked(given: Iterable, n_rows: int) -> list[Split]:
    splits = []
    for number, pair in enumerate(islice(given, MOST_SPLITS + 1)):
        name = f"Split {number} of cv"
        if not (np.iterable(pair) and len(pair := list(pair)) == 2):
            raise ValueError(
                f"{name} is not a pair of training rows and held-out rows. To name "
                "each row's group, pass groups to fit."
            )
        split = Split(*(_positions(rows, n_rows, name) for rows in pair))
        if len(shared := np.intersect1d(*split)):
            raise ValueError(
                f"{name} has row {shared[0]} on both sides. A row that is held out "
                "must not be trained on."
            )
        splits.append(split)
    if not 0 < len(splits) <= MOST_SPLITS:
        raise ValueError(
            f"cv gave {'too many' if splits else 'no'} splits, and must give from 1 to "
            f"{MOST_SPLITS}. Pass a list or a splitter, such as KFold(5); a generator "
            "is used up by its first fit."
        )
    return splits


def _positions(given: ArrayLike, n_rows: int, name: str) -> Indices:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"{name} has an empty side. Give each side some rows.")
    is_listing = rows.ndim == 1 and rows.dtype.kind in "iu"
    if not (is_listing and 0 <= rows.min() <= rows.max() < n_rows):
        raise ValueError(
            f"{name} must list positions of X's rows, from 0 to {n_rows - 1}, or have "
            "one boolean for each. Make the splits from the X that fit is given."
        )
    return rows.astype(np.intp)
