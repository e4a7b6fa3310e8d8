"""Tell from a training column what kind it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from samme._data.columns import HIGH_NOVELTY, Categories, Numbers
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
    """Return how to read a training column: as Numbers or as Categories.

    `rows` are the positions of the training rows in `cells`, and `is_category` says
    whether the user marked the column as categorical. Times are always ranked.

    If the base estimator `uses_preprocessing`, numbers that float32 would merge become
    ranks, an ordered category keeps the levels that these rows lack, and an unordered
    one keeps those of two rows or more, the commonest first. Otherwise such numbers get
    a warning, and the categories are those of these rows.
    """
    column = Numbers(cells.kind or NUMBER)
    if cells.kind is None or is_category:
        distinct, positions = cells.factorised()
        counts = _count(distinct, positions)
        numbers = None if is_category else numbers_or_times(cells.name, counts)
        if numbers is None:
            return _infer_categories(
                cells,
                counts=_count(distinct, positions[rows]),
                n_rows=len(rows),
                is_declared=is_category,
                uses_preprocessing=uses_preprocessing,
            )
        column = numbers
    values = column.unranked(cells)[rows].astype(float)
    values = values[~np.isnan(values)]
    if not len(values):
        return Categories([])
    if abs(values).max() > float(np.finfo(np.float32).max):  # refused later, by name
        return column
    if column.kind == NUMBER:
        pair = merged_pair(values)
        if not pair:
            return column
        if not uses_preprocessing:
            warn_of_merging(cells.name, pair)
            return column
    column.knots, column.ranks = knots_and_ranks(np.unique(values))
    return column


def _infer_categories(
    cells: Cells,
    *,
    counts: Counter[Plain],
    n_rows: int,
    is_declared: bool,
    uses_preprocessing: bool,
) -> Categories:
    """Return a column's categories, and warn if they look like dates, amounts or IDs.

    `counts` has how often each value occurs in the `n_rows` training rows, and
    `is_declared` says whether the user marked the column as categorical.
    """
    has_warned = False
    if not is_declared:
        has_warned = warn_if_unread(cells.name, counts)
    if counts and uses_preprocessing and cells.order is not None:
        counts.update(dict.fromkeys(map(plain, cells.order), 0))
    found = categories_of(counts, cells.order, by_frequency=uses_preprocessing)
    found.was_complete = counts.total() == n_rows
    if len(counts) > FEW_CATEGORIES and not (has_warned or found.is_ordered):
        _warn_if_mostly_distinct(cells.name, found.novelty)
    return found


def _count(distinct: Sequence[Plain], positions: NDArray) -> Counter[Plain]:
    """Return how many rows have each value, leaving out missing values.

    `positions` has each row's position in `distinct`.
    """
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
    """Return the Categories of a column whose values occur with these counts.

    They follow `order`, the levels of an ordered dtype, if it is given. Otherwise they
    are sorted by value or, with `by_frequency`, the commonest come first and those of a
    single row are left out.
    """
    values: list
    if order is not None:
        values = [
            value for value in dict.fromkeys(map(plain, order)) if value in counts
        ]
    elif len({(isinstance(v, str), isinstance(v, Time)) for v in counts}) <= 1:
        values = list(counts)  # all text, all times or all numbers, so they compare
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
        return Categories(values, is_ordered=order is not None, novelty=novelty)
    return Categories(
        values=[value for value in values if counts[value] > 1],
        novelty=novelty,
        omitted=kind_of_omitted(rare, has_text),
    )


def kind_of_omitted(
    values: Sequence[Plain], has_text: bool
) -> Literal["words", "numbers", "mixed"]:
    """Return whether the rare categories left out are "words", "numbers" or "mixed".

    `has_text` says whether any category of the column is a string. If so, and some of
    `values` are or spell numbers, they count as mixed.
    """
    if all(isinstance(value, str) and as_number(value) is None for value in values):
        return "words"
    return "mixed" if has_text else "numbers"


def _warn_if_mostly_distinct(name: ColumnName, novelty: float) -> None:
    """Warn if `novelty`, the share of rows with a unique value, suggests IDs."""
    if novelty > HIGH_NOVELTY:
        warn(
            f"In column {name!r}, {novelty:.0%} of the rows have a value that no other "
            "row has, as with free text, names or IDs. Trees take whole values as "
            "categories, and can learn nothing from those. Drop the column, or turn "
            "its words into numbers with a TfidfVectorizer."
        )
