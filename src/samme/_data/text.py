"""Decide what a column of text holds.

The rule: if most rows spell numbers, or most spell ISO dates, then that is what the
column holds, and its other text is missing. All other text is categories, and so are
numerals that look like codes.
"""

import re
from collections import Counter, defaultdict
from itertools import islice

from numpy.typing import NDArray

from samme._data.columns import Numbers, warn_of_stray_text
from samme._data.iso_times import parse_date
from samme._data.values import NUMBER, TIMES, Plain, Time, as_number, as_text, plain
from samme._types import ColumnName
from samme._warnings import warn

# The kinds of value that spell no number and no date.
WORD = "word"
BLANK = "blank"
MANY_VALUES = 20  # with more distinct values, categories serve amounts poorly
N_INSPECTED = 1000  # distinct values, which are enough to tell how a column is spelt

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]\.?m\.?)?"
# People order and abbreviate these in different ways, so they are never guessed at.
OTHER_TIMES = re.compile(
    rf"([a-z]+,? )?(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}"
    rf"|(\d+(st|nd|rd|th|\.)?[-/ ]?)?{_MONTH}[-/ ]{{0,2}}\d[\d,/-]*(st|nd|rd|th)?,?"
    rf"|\d\d?[-/. ]+{_MONTH}|\d{{4}}[-/](0\d|1[012])|\d\d?/\d{{4}})([T ].*)?"
    rf"|(-?\d+ days?,? \+?)?{_CLOCK}",
    re.IGNORECASE,
)
MARKED_AMOUNTS = re.compile(
    r"[-+\u2212(]?([$€£¥] ?-?\d[\d,.\s']*|\d[\d,.\s']*[$€£¥%]"
    r"|\d+,\d+|\d{1,3}([,.\s']\d{3})+[,.]\d+|\d{1,3}([,\s']\d{3})+)\)?"
)
NUMERALS_AND_UNITS = re.compile(r"(?!0\d)-?[\d,.]+( [a-zA-Z]+)?")


def numbers_or_times(name: ColumnName, counts: Counter[Plain]) -> Numbers | None:
    """Return how to read a column of objects as Numbers, or None if it is categorical.

    `counts` has the number of rows with each value. Warn if some text will be read as
    missing, and raise ValueError if times are mixed with other types.
    """
    by_kind: defaultdict[str, Counter[Plain]] = defaultdict(Counter)
    for value, count in counts.items():
        by_kind[_kind_of(value)][value] = count
    has_blanks = bool(by_kind.pop(BLANK, None))
    n_rows = sum(cells.total() for cells in by_kind.values())
    kind = next((k for k in by_kind if by_kind[k].total() > n_rows / 2), WORD)
    stray = [value for k in by_kind if k != kind for value in by_kind[k]]

    # Only text can be stray. A date with no zone among zoned ones is still a date.
    for value in counts if kind == WORD else stray:
        is_other_time = kind in TIMES and _kind_of(value) in TIMES
        is_number_among_times = kind in TIMES and not isinstance(value, str)
        if isinstance(value, Time) or is_other_time or is_number_among_times:
            raise _mixed_types(name, counts, value)
    if not any(isinstance(value, str) for value in counts):
        return Numbers(kind if counts else NUMBER)
    if kind == WORD:
        return None
    if kind == NUMBER and _are_codes(by_kind[NUMBER], stray, has_blanks):
        return None
    if n_stray := n_rows - by_kind[kind].total():
        warn_of_stray_text(name, kind, min(map(str, stray)), f"{n_stray} of {n_rows}")
    return Numbers(kind, stray_share=n_stray / n_rows)


def warn_if_unread(name: ColumnName, counts: Counter[Plain]) -> bool:
    """Warn if a column's categories look like dates or amounts, and tell whether so.

    `counts` has the number of rows with each value.
    """
    words = [v.strip() for v in islice(counts, N_INSPECTED) if isinstance(v, str)]
    spellings = [("dates or times", OTHER_TIMES), ("numbers", MARKED_AMOUNTS)]
    if len(counts) > MANY_VALUES and not any(map(is_padded_code, words)):
        spellings.append(("numbers", NUMERALS_AND_UNITS))
    for meaning, pattern in spellings:
        matches = [word for word in words if pattern.fullmatch(word)]
        if len(matches) > max(len(words) / 2, 1):
            warn(
                f"Column {name!r} holds {meaning} written as text, such as "
                f"{min(matches)!r}, which are taken as categories with no order. "
                f"Convert it to {meaning}, or make it a category to say that you mean "
                "this."
            )
            return True
    return False


def is_padded_code(word: str) -> bool:
    """Tell whether text is a numeral like "01" or "1_2", which a number cannot keep."""
    return bool(re.fullmatch(r"0\d+|\d+(_\d+)+", word))


def holds_padded_codes(array: NDArray) -> bool:
    """Tell whether the array holds text such as "01", which is a code, not a number."""
    words = {value for value in array.flat if isinstance(value, str | bytes)}
    return any(is_padded_code(as_text(plain(word))) for word in words)


def _kind_of(value: Plain) -> str:
    """Return the kind of number or time that a value is or spells, or WORD or BLANK."""
    if isinstance(value, str):
        date = parse_date(value)
        if date is not None:
            return date.kind
    if isinstance(value, Time):
        return value.kind
    number = as_number(value)
    if number is None:
        return WORD
    # "", "nan" and "true" can be read as numbers, but are no sign of a numeric column.
    if isinstance(value, str) and not re.search(r"\d", value):
        return BLANK
    return NUMBER


def _are_codes(numerals: Counter[Plain], stray: list[Plain], has_blanks: bool) -> bool:
    """Tell whether a text column's numerals are category names rather than amounts.

    `numerals` counts the values that spell numbers, `stray` lists the other text, and
    `has_blanks` says whether any row holds blank text.
    """
    numbers = [as_number(numeral) or 0 for numeral in numerals]
    are_few = len(numbers) + len(stray) <= MANY_VALUES
    if stray:  # such as the levels 1, 2, 3 and "4+"
        return are_few and all(re.search(r"\d", str(text)) for text in stray)
    if are_few and len(set(numbers)) < len(numbers):  # such as sections 1.1 and 1.10
        return True
    seldom_recur = len(numbers) > max(MANY_VALUES, numerals.total() / 2)
    if seldom_recur or any(number % 1 for number in numbers):
        return False
    # Only a blank makes a reader leave whole numbers as text. Otherwise someone chose.
    return not has_blanks or any(is_padded_code(str(word)) for word in numerals)


def _mixed_types(name: ColumnName, counts: Counter[Plain], odd: Plain) -> ValueError:
    """Return the error for a column where the value `odd` is unlike others in kind."""
    other = next(value for value in counts if _kind_of(value) != _kind_of(odd))
    shown = [v.readable() if isinstance(v, Time) else repr(v) for v in (other, odd)]
    return ValueError(
        f"Column {name!r} holds a {_kind_of(other)} such as {shown[0]}, and also a "
        f"{_kind_of(odd)} such as {shown[1]}. Convert it to one type, with None for a "
        "missing value."
    )
