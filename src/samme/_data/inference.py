"""Tell from a training column what kind it is."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from samme._data.arrays import take_rows
from samme._data.columns import Categories, Numbers, checksum
from samme._data.containers import Cells
from samme._data.values import NUMBER, Plain, Time, as_number, as_text, plain
from samme._types import ColumnName, Table
from samme._warnings import warn

EXACT_IN_FLOAT32 = 2**24
SAMPLED_ROWS = 2000  # in which to look for values that float32 merges
MANY = 20  # distinct values, past which a column of amounts is poorly served as text
DISGUISES = {
    "dates": re.compile(
        r"\d{4}[-/]\d\d?[-/]\d\d?([T ].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?"
    ),
    "numbers": re.compile(
        r"-?([$€£] ?-?[\d,.]+|[\d,.]+ ?[$€£%]|[\d,.]+ [a-zA-Z]+"
        r"|\d+(,\d+)*(\.\d+)?|\d+(\.\d{3})+,\d+)"
    ),
}
REMEDIES = {
    "dates": "convert it to dates with to_datetime. Dask turns date objects into such "
    "text, unless its setting dataframe.convert-string is False.",
    "numbers": "convert it to numbers.",
}


def infer(
    cells: Cells, rows: NDArray, is_category: bool, is_prepared: bool
) -> Numbers | Categories:
    """Judge by these rows.

    In a table that `is_prepared`, numbers that float32 would merge become ranks, an
    ordered category keeps the levels that these rows lack, and an unordered one has
    those of two rows or more, the commonest first. In any other, such numbers get a
    warning, and the categories are those of these rows. Times are always ranked.
    """
    column = Numbers(cells.kind or NUMBER)
    if cells.kind is None or is_category:
        distinct, positions = cells.factorised()
        counts = _count(distinct, positions)
        numbers = None if is_category else _as_numbers(cells.name, counts)
        if numbers is None:
            counts = _count(distinct, positions[rows])
            is_disguised = not is_category and _warn_if_disguised(cells.name, counts)
            if counts and is_prepared and cells.order is not None:
                counts.update(dict.fromkeys(map(plain, cells.order), 0))
            found = categories_of(counts, cells.order, by_frequency=is_prepared)
            found.was_complete = counts.total() == len(rows)
            if len(counts) > MANY / 2 and not (is_disguised or found.is_ordered):
                _warn_if_mostly_distinct(cells.name, found.novelty)
            return found
        column = numbers
    values = column.read(cells)[rows].astype(float)
    values = values[~np.isnan(values)]
    if not len(values):
        return Categories([])
    if abs(values).max() > float(np.finfo(np.float32).max):  # refused later, by name
        return column
    if column.kind != NUMBER or (pair := _merged_pair(values)):
        if column.kind != NUMBER or is_prepared:
            column.knots, column.ranks = _knots(np.unique(values))
        else:
            _warn_of_merging(cells.name, pair)
    return column


def warn_if_sparse_values_merge(X: Table, names: Sequence[ColumnName] | None) -> None:
    """Ranks would fill in the zeros, so extreme values can only be reported."""
    if sparse.issparse(X):
        stored = sparse.coo_array(X)
        columns, values = stored.col, stored.data
    else:
        parts = [column.array.sp_values for _, column in X.items()]
        columns = np.arange(len(parts)).repeat([len(part) for part in parts])
        values = np.concatenate(parts)
    sizes, tiny = abs(values.astype(float)), np.finfo(np.float32).tiny
    is_extreme = (sizes > EXACT_IN_FLOAT32) | ((sizes > 0) & (sizes < tiny))
    columns, values = columns[is_extreme], values[is_extreme].astype(float)
    for j in np.unique(columns)[:MANY].tolist():
        if pair := _merged_pair(np.append(values[columns == j], 0)):
            _warn_of_merging(names[j] if names else j, pair)


def _warn_of_merging(name: ColumnName, pair: list[Plain]) -> None:
    warn(
        f"Trees work in float32, which cannot tell {as_text(pair[0])} from "
        f"{as_text(pair[1])} in column {name!r}. Shift or rescale that column, or "
        "give it as dates if it holds dates."
    )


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


def _as_numbers(name: ColumnName, counts: Mapping[Plain, int]) -> Numbers | None:
    """What a column of objects holds, unless that is categories."""
    kinds = {value.kind for value in counts if isinstance(value, Time)}
    if kinds:
        time = next(value for value in counts if isinstance(value, Time))
        rest = [v for v in counts if not (isinstance(v, Time) and v.kind == time.kind)]
        if rest:
            other = f"a {rest[0].kind}" if isinstance(rest[0], Time) else repr(rest[0])
            raise ValueError(
                f"Column {name!r} holds {time.kind}s, and also {other}. Convert it to "
                "one type, with None for a missing value."
            )
        return Numbers(time.kind)
    if not any(isinstance(value, str) for value in counts):
        return Numbers()

    numbers = {value: as_number(value) for value in counts}
    odd = sorted(str(value) for value, number in numbers.items() if number is None)
    amounts = [n for v, n in numbers.items() if n is not None and n == n]
    n_odd_rows, n_rows = sum(counts[value] for value in odd), sum(counts.values())
    if not odd:  # whole numbers may be codes, unless nearly every row has its own
        is_amount = any(n % 1 for n in amounts) or len(amounts) > max(MANY, n_rows / 2)
        are_codes = len(set(amounts)) < len(amounts) <= MANY  # such as 1.1 and 1.10
        return Numbers() if is_amount and not are_codes else None
    are_gap_words = len(odd) <= 3 and not re.search(r"\d", "".join(odd))
    are_few = len(odd) <= len(amounts) / 10
    if are_few or (are_gap_words and len(amounts) > 1 and n_odd_rows <= n_rows / 20):
        warn_of_gap_words(name, odd[0], f"{n_odd_rows} of {n_rows}")
        return Numbers(missing=[*map(checksum, odd)])
    return None


def _warn_if_disguised(name: ColumnName, counts: Mapping[Plain, int]) -> bool:
    words = [v for v in islice(counts, 1000) if isinstance(v, str)]
    # Numerals count only where all values are such, and none is padded as codes are.
    if any(as_number(word) is None or holds_code(word) for word in words):
        words = [word for word in words if as_number(word) is None]
    for meaning, pattern in DISGUISES.items():
        matches = [word for word in words if pattern.fullmatch(word.strip())]
        if len(counts) > MANY and 2 * len(matches) > len(words):
            warn(
                f"Column {name!r} holds {meaning} written as text, such as "
                f"{min(matches)!r}, which are taken as categories with no order. "
                f"Make it a category to say that you mean this, or {REMEDIES[meaning]}"
            )
            return True
    return False


def _warn_if_mostly_distinct(name: ColumnName, novelty: float) -> None:
    if novelty > 0.5:
        warn(
            f"In column {name!r}, {novelty:.0%} of the rows have a value that no other "
            "row has, as with free text, names or IDs. Trees take whole values as "
            "categories, and can learn nothing from those. Drop the column, or turn "
            "its words into numbers with a TfidfVectorizer."
        )


def warn_of_gap_words(name: ColumnName, word: str, how_many: str) -> None:
    warn(
        f"Column {name!r} holds numbers, and in {how_many} rows text such as {word!r}, "
        "which is taken as missing. Correct those values, or make the column a "
        "category if it holds codes."
    )


def holds_code(word: str) -> bool:
    """Whether it is no plain numeral, though Python would read it as one."""
    return bool(re.search(r"^0\d|_", word))


def holds_codes(array: NDArray) -> bool:
    words = {v for v in array.flat if isinstance(v, str | bytes)}
    return any(holds_code(as_text(plain(word))) for word in words)


def needs_a_look(X: Table, rows: NDArray) -> bool:
    """Whether some column of a numeric table may be empty, or too fine for float32."""
    sample = take_rows(X, _spread_over(rows))
    sample = check_array(sample, dtype=float, ensure_all_finite=False)
    is_large = (abs(sample) > EXACT_IN_FLOAT32).any()
    is_empty = np.isnan(sample).all(axis=0).any()
    return bool(is_large or is_empty or _is_crowded(np.sort(sample, axis=0)).any())


def _spread_over(rows: NDArray) -> NDArray:
    return rows[:: -(-len(rows) // SAMPLED_ROWS)]


def _merges(ordered: NDArray) -> tuple[NDArray, NDArray]:
    """Which neighbours differ by more than rounding, and which float32 merges."""
    with np.errstate(over="ignore", invalid="ignore"):
        differ = np.diff(ordered, axis=0) > 1e-15 * abs(ordered[1:])
        return differ, differ & (np.diff(ordered.astype(np.float32), axis=0) == 0)


def _is_crowded(ordered: NDArray) -> NDArray:
    """Among many measurements a few merge by chance, which does no harm."""
    differ, merge = _merges(ordered)
    return merge.sum(axis=0) > differ.sum(axis=0) / 50


def _merged_pair(values: NDArray) -> list[Plain]:
    ordered = np.sort(_spread_over(values))
    if not _is_crowded(ordered):
        # Large whole numbers, such as dates, count down to the last digit.
        if np.median(abs(ordered)) <= EXACT_IN_FLOAT32 or (ordered % 1).any():
            return []
        ordered = np.unique(values)
    firsts = np.flatnonzero(_merges(ordered)[1])
    return ordered[firsts[0] : firsts[0] + 2].tolist() if len(firsts) else []


def _knots(distinct: NDArray) -> tuple[NDArray, NDArray]:
    """Few of the values, with their ranks, between which no others merge."""
    ranks = np.arange(len(distinct), dtype=float)
    is_knot = (ranks % (1 + len(distinct) // 64) == 0) | (ranks == ranks[-1])
    for _ in range(8):
        lines = np.interp(distinct, distinct[is_knot], ranks[is_knot])
        merge = np.flatnonzero(np.diff(lines.astype(np.float32)) == 0)
        if not len(merge) or len(distinct) > EXACT_IN_FLOAT32:
            break
        is_knot[merge] = is_knot[merge + 1] = True
    return distinct[is_knot], ranks[is_knot]
