"""Tell from a training column what kind it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import Categories, Numbers
from samme._data.containers import Cells
from samme._data.precision import knots_and_ranks, merged_pair, warn_of_merging
from samme._data.text import numbers_or_times, warn_if_unread
from samme._data.values import NUMBER, Plain, Time, as_number, as_text, plain
from samme._types import ColumnName
from samme._warnings import warn

FEW_CATEGORIES = 10  # which may all differ in a small table without being free text


def infer(
    cells: Cells, rows: NDArray, is_category: bool, uses_preprocessing: bool
) -> Numbers | Categories:
    """Judge by these rows.

    If the base `uses_preprocessing`, numbers that float32 would merge become ranks, an
    ordered category keeps the levels that these rows lack, and an unordered one has
    those of two rows or more, the commonest first. In any other, such numbers get a
    warning, and the categories are those of these rows. Times are always ranked.
    """
    column = Numbers(cells.kind or NUMBER)
    if cells.kind is None or is_category:
        distinct, positions = cells.factorised()
        counts = _count(distinct, positions)
        numbers = None if is_category else numbers_or_times(cells.name, counts)
        if numbers is None:
            counts = _count(distinct, positions[rows])
            is_unread = not is_category and warn_if_unread(cells.name, counts)
            if counts and uses_preprocessing and cells.order is not None:
                counts.update(dict.fromkeys(map(plain, cells.order), 0))
            found = categories_of(counts, cells.order, by_frequency=uses_preprocessing)
            found.was_complete = counts.total() == len(rows)
            if len(counts) > FEW_CATEGORIES and not (is_unread or found.is_ordered):
                _warn_if_mostly_distinct(cells.name, found.novelty)
            return found
        column = numbers
    values = column.unranked(cells)[rows].astype(float)
    values = values[~np.isnan(values)]
    if not len(values):
        return Categories([])
    if abs(values).max() > float(np.finfo(np.float32).max):  # refused later, by name
        return column
    if column.kind != NUMBER or (pair := merged_pair(values)):
        if column.kind != NUMBER or uses_preprocessing:
            column.knots, column.ranks = knots_and_ranks(np.unique(values))
        else:
            warn_of_merging(cells.name, pair)
    return column


def _count(distinct: Sequence[Plain], positions: NDArray) -> Counter[Plain]:
    counts: Counter[Plain] = Counter()
    for value, size in zip(distinct, np.bincount(positions).tolist(), strict=False):
        if size and value is not None:
            counts[value] += size
    return counts


def categories_of(
    counts: Mapping[Plain, int],
    order: Sequence[object] | None = None,
    by_frequency: bool = False,
) -> Categories:
    values: list
    if order is not None:
        values = [
            value for value in dict.fromkeys(map(plain, order)) if value in counts
        ]
    elif len({isinstance(v, str) + 2 * isinstance(v, Time) for v in counts}) <= 1:
        values = list(counts)
        values.sort()
    else:
        values = sorted(set(map(as_text, counts)))
    has_text = any(isinstance(value, str) for value in counts)
    rare = [value for value, size in counts.items() if size == 1]
    if any(isinstance(value, str | Time) for value in values):
        values = list(dict.fromkeys(map(as_text, values)))
        by_text: Counter[Plain] = Counter()
        for value, size in counts.items():
            by_text[as_text(value)] += size
        counts = by_text
    # Good and Turing's estimate: the share of rows whose category was seen once.
    novelty = sum(size == 1 for size in counts.values()) / max(sum(counts.values()), 1)
    if by_frequency and order is None:
        values.sort(key=lambda value: -counts[value])
    # One row teaches nothing about its category, whose name may well be a person's.
    if not (by_frequency and order is None and novelty):
        return Categories(values, order is not None, novelty)
    found = Categories([value for value in values if counts[value] > 1], False, novelty)
    found.omitted = kind_of_omitted(rare, has_text)
    return found


def kind_of_omitted(
    values: Sequence[Plain], has_text: bool
) -> Literal["words", "numbers", "mixed"]:
    """Describe the categories that are left out of a column, which may have text."""
    if all(isinstance(value, str) and as_number(value) is None for value in values):
        return "words"
    return "mixed" if has_text else "numbers"


def _warn_if_mostly_distinct(name: ColumnName, novelty: float) -> None:
    if novelty > 0.5:
        warn(
            f"In column {name!r}, {novelty:.0%} of the rows have a value that no other "
            "row has, as with free text, names or IDs. Trees take whole values as "
            "categories, and can learn nothing from those. Drop the column, or turn "
            "its words into numbers with a TfidfVectorizer."
        )
