"""What the user says about the rows to hold out: `cv` and `groups`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samme._data.target import read_groups
from samme._types import CrossValidation, Indices, Keys, Table

MOST_SPLITS = 100  # each costs more fits, and a generator of splits may never end
# For each word that `cv` takes, the share of the rows that are held out singly. The
# others are held out in blocks of neighbours.
SINGLE_SHARES = {"auto": 0.5, "blocks": 0.0, "rows": 1.0}


class Split(NamedTuple):
    """The positions of one fold's training rows and held-out rows."""

    train: Indices
    held_out: Indices


class Hint(NamedTuple):
    """What the user said, by `cv`, `groups` or `X_val`, about the rows to hold out.

    Rows are named by their positions in the table as the user gave it.
    """

    groups: Keys | None = None
    splits: list[Split] | None = None
    n_folds: int | None = None  # if `cv` is a number
    has_X_val: bool = False  # whether fit was given separate validation rows
    # Of the rows that are held out singly, if nothing above says which to hold out.
    single_share: float = SINGLE_SHARES["auto"]

    @classmethod
    def read(
        cls,
        cv: CrossValidation,
        X: Table,
        y: NDArray,
        groups: ArrayLike | None,
        for_splitter: Mapping[str, object],
    ) -> Self:
        """Check the user's `cv` and `groups`, and return them as a Hint.

        If `cv` is a splitter, its `split` is called with X, y and the keyword arguments
        in `for_splitter`.
        """
        keys = None if groups is None else read_groups(groups, len(y))
        n_folds = int(cv) if isinstance(cv, Integral) else None
        if keys is not None and n_folds:
            n_folds = min(n_folds, max(len(np.unique(keys)), 2))
        if isinstance(cv, str):
            return cls(keys, single_share=SINGLE_SHARES[cv])
        if isinstance(cv, Integral | None):
            return cls(keys, n_folds=n_folds)
        split: Callable = getattr(cv, "split", lambda *_, **__: cv)
        return cls(keys, splits=_checked_splits(split(X, y, **for_splitter), len(y)))

    @property
    def is_given(self) -> bool:
        """Tell whether the user said which rows to hold out, and not just how many."""
        return bool(self.has_X_val or self.splits or self.groups is not None)

    @property
    def source(self) -> str:
        """Return a phrase for messages that says which rows are held out."""
        if self.has_X_val:
            return "X_val"
        if self.splits:
            return "the splits of cv"
        if self.groups is not None:
            return "whole groups"
        if self.single_share == 0:
            return "blocks of neighbouring rows"
        if self.single_share == 1:
            return "single rows"
        return "blocks of neighbouring rows and single rows"


def _checked_splits(given: Iterable, n_rows: int) -> list[Split]:
    """Return the (train, test) pairs from `cv` as Splits, or raise ValueError."""
    splits = []
    for number, pair in enumerate(islice(given, MOST_SPLITS + 1)):
        name = f"Split {number} of cv"
        if not (np.iterable(pair) and len(pair := list(pair)) == 2):
            raise ValueError(
                f"{name} is not a pair of training rows and held-out rows. To name "
                "each row's group, pass groups to fit."
            )
        train, held_out = pair
        split = Split(
            train=_positions(train, n_rows, name),
            held_out=_positions(held_out, n_rows, name),
        )
        if len(shared := np.intersect1d(split.train, split.held_out)):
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
    """Return one side of a split, given as positions or a mask, as checked positions.

    `name` says which split it is, for error messages.
    """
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
