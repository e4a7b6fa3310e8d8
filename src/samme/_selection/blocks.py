"""Deal rows into folds when nothing says which of them belong together.

Related rows, such as a customer's or a day's, mostly lie together. So the table is cut
into blocks of neighbouring rows. A block that is held out whole stands for new
customers. The rows of the other blocks are held out singly, while their neighbours are
trained on, and stand for new rows of known customers.
"""

from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from samme._data.arrays import indices, take_rows
from samme._data.dataset import Part
from samme._data.hashing import as_matrix, has_repeats
from samme._layout import without_empty_columns
from samme._types import Floats, Indices, Labels, Table

# Long blocks show how new customers differ, but a tiny table needs several all the
# same, or no trial could learn what changes along it.
FEWEST_BLOCKS, MOST_BLOCKS = 8, 48
# With both kinds, there are FINER times as many, so that each fold has enough whole.
FINER = 1.5
MOST_MOVED = 100  # rows, by which a block's start seeks a break
# Its multiples fall evenly between 0 and 1, with no period that the rows could share.
GOLDEN = (5**0.5 - 1) / 2


class Deal(NamedTuple):
    """Says when each row is held out, and whether without its neighbours."""

    # From 0 to 1. The rows in any range of turns lie all over the table.
    turns: Floats
    is_single: NDArray[np.bool_]


def deal(rows: Part, single_share: float, n_folds: int, seed: int) -> Deal:
    """Give each row a turn from 0 to 1, whose range says which fold holds it out.

    Turns are given row by row in `single_share` of the blocks, and block by block in
    the others. Rows with equal keys stay together.
    """
    rng, n_rows = np.random.default_rng(seed), len(rows.labels)
    n_blocks = _number_of_blocks(n_rows, n_folds, has_both_kinds=0 < single_share < 1)
    places = (rng.random() + GOLDEN * indices(n_blocks)) % 1
    ranks = places.argsort(kind="stable").argsort()[_block_of_each_row(rows, n_blocks)]

    n_whole = round(n_blocks * (1 - single_share))
    is_single, turns = ranks >= n_whole, (ranks + 0.5) / max(n_whole, 1)
    turns[is_single] = _even_turns(rows.labels[is_single], rng)
    if rows.keys is not None and has_repeats(rows.keys):
        _, firsts, numbers = np.unique(
            rows.keys, return_index=True, return_inverse=True
        )
        return Deal(turns[firsts][numbers], is_single[firsts][numbers])
    return Deal(turns, is_single)


def _number_of_blocks(n_rows: int, n_folds: int, has_both_kinds: bool) -> int:
    """Return about half the root of the rows, and as many of a kind for each fold."""
    root = isqrt(n_rows)
    wanted = min(max(root // 2, min(root, FEWEST_BLOCKS)), MOST_BLOCKS)
    if has_both_kinds:
        return 2 * n_folds * max(round(FINER * wanted / (2 * n_folds)), 1)
    return n_folds * ceil(wanted / n_folds)


def _block_of_each_row(rows: Part, n_blocks: int) -> Indices:
    """Return each row's number among so many blocks of about equal length."""
    n_rows = len(rows.labels)
    starts = indices(n_blocks)[1:] * n_rows // n_blocks
    reach = min(n_rows // n_blocks // 2, MOST_MOVED)
    if rows.X is not None and reach:
        starts = _at_breaks(rows.X, starts, reach)
    return starts.searchsorted(indices(n_rows), "right")


def _at_breaks(X: Table, starts: Indices, reach: int) -> Indices:
    """Move each start on to where a customer or a day ends, so that none is cut in two.

    There, columns change in which neighbours agree more often than strangers do. A
    start is a row of X, and moves by less than `reach` rows.
    """
    near = as_matrix(take_rows(X, (starts[:, None] + indices(reach + 1) - 1).ravel()))
    near = near.astype(np.float32)
    if sparse.issparse(near):
        near = without_empty_columns(sparse.csr_array(near))[0]
    changes, by_chance = near[1:] != near[:-1], near[reach + 1 :] != near[: -reach - 1]
    weights = np.log((by_chance.sum(axis=0) + 1) / (changes.sum(axis=0) + 1)).clip(0)
    strengths = np.append(changes @ np.ravel(weights), 0).reshape(-1, reach + 1)
    return starts + strengths[:, :-1].round(6).argmax(axis=1)


def _even_turns(labels: Labels, rng: np.random.Generator) -> Floats:
    """Return random turns that spread each class evenly between 0 and 1."""
    shuffled = rng.permutation(len(labels))
    # Classes go by their first rows, so that what they are called changes nothing.
    _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
    by_class = shuffled[firsts[classes[shuffled]].argsort(kind="stable")]
    turns = np.empty(len(labels))
    turns[by_class] = (rng.random() + GOLDEN * indices(len(labels))) % 1
    return turns
