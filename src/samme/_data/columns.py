"""The kinds of column in a schema, and how each reads a later input."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Literal, TypeVar
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from samme._caching import cached_property
from samme._data.containers import Cells
from samme._data.iso_times import EXAMPLES, parse_time
from samme._data.values import (
    CATEGORY,
    NUMBER,
    TIMES,
    Plain,
    Time,
    as_number,
    as_text,
    is_rounded,
    plain,
)
from samme._types import ColumnName
from samme._warnings import warn

UNSEEN = -1  # the code of a category that training did not see
AMBIGUOUS = -2  # of a value that cannot be matched safely
# Nothing of stray text is saved, so only its share of the rows tells "n/a" from a new
# spelling such as "$1,200". This many times the share of training gets a warning.
MORE_STRAY = 2
FORMS: list[Literal["NFC", "NFD"]] = ["NFC", "NFD"]
# Around a word, these change its spelling and not its meaning, unlike the + of "A+".
STRAY_MARKS = " .,;:!'\"\u2018\u2019\u201c\u201d"
# What pandas' read_csv takes for a missing value.
GAP_WORDS = "NA", "", "N/A", "n/a", "#N/A", "None", "NULL", "null", "NaN", "nan", "<NA>"

Key = TypeVar("Key")


class Mismatch(ValueError):
    """A column holds another kind of value than it did in training."""


@dataclass
class Numbers:
    """Numbers, or times of one kind.

    Where float32 is too coarse for them, they become their ranks among the training
    values. Ranks are known at the knots, and follow a straight line in between.
    """

    kind: str = NUMBER
    # Of the training rows, which held other text. If any did, all such text is missing.
    stray_share: float = 0.0
    knots: NDArray | None = None
    ranks: NDArray | None = None

    @property
    def value_kind(self) -> str:
        return self.kind

    def read(self, cells: Cells) -> NDArray:
        """Return new rows as the trees see them, with a warning of what is lost."""
        values = self.unranked(cells)
        words = self.stray_text(cells) if self.stray_share else []
        if len(words) > MORE_STRAY * self.stray_share * len(values):
            how_many = f"{len(words)} of {len(values)}"
            warn_of_stray_text(cells.name, self.kind, min(words), how_many)
        if self.knots is not None and values.dtype.kind == "f" and values.itemsize < 8:
            warn(
                f"Column {cells.name!r} is now {values.dtype}, which cannot tell its "
                "training values apart. Read it as float64 or int64."
            )
        return self.ranked(values)

    def unranked(self, cells: Cells) -> NDArray:
        """Return the numbers, or the times in seconds."""
        if cells.kind == self.kind:
            return cells.values
        distinct, positions = cells.factorised()
        return np.array([self._number(cells.name, v) for v in distinct])[positions]

    def stray_text(self, cells: Cells) -> list[str]:
        """Return the text that is read as missing, once for each row that has it."""
        if cells.kind is not None:
            return []
        gaps = [cells.distinct[i] for i in cells.values[np.isnan(self.unranked(cells))]]
        return [v for v in gaps if isinstance(v, str) and not _is_blank(v)]

    def ranked(self, values: NDArray) -> NDArray:
        """Return the ranks of these values, or themselves if the column has none."""
        if self.knots is None or self.ranks is None:
            return values
        values = values.astype(float)
        beyond = values - np.minimum(np.maximum(values, self.knots[0]), self.knots[-1])
        return np.interp(values, self.knots, self.ranks) + self.mean_slope * beyond

    @cached_property
    def mean_slope(self) -> float:
        """Which the ranks follow beyond the training values."""
        knots, ranks = np.asarray(self.knots), np.asarray(self.ranks)
        return max(np.ptp(ranks), 1) / (np.ptp(knots) or 1)

    def _number(self, name: ColumnName, value: Plain) -> float:
        if value is None or _is_blank(value):
            return nan
        if self.kind == NUMBER:
            if (number := as_number(value)) is not None:
                return float(number)
        else:
            value = _as_time_if_iso(value, self.kind)
            if isinstance(value, Time) and value.kind == self.kind:
                return value.seconds
        if self.stray_share and isinstance(value, str):
            return nan
        raise _mismatch(name, f"{self.kind}s", value, self.kind)


@dataclass
class Categories:
    """A category's code is its position in `values`. A column that was empty in
    training has none, and all that it holds later is missing.
    """

    values: list
    is_ordered: bool = False
    novelty: float = 0.0  # the share of new rows expected to have an unseen category
    # Numbers from the labels, by axis and category. 0 is that of the whole table.
    encodings: NDArray | None = None
    shows_code: bool = True  # to the trees
    kind: str = CATEGORY
    # The kind of the other categories, of a single row each, if training had any.
    omitted: Literal["", "words", "numbers", "mixed"] = ""
    was_complete: bool = False  # whether it is known to have had no missing value
    is_monotone: bool = False  # so that a new level needs a place in the order

    @property
    def is_empty(self) -> bool:
        return not (self.values or self.omitted)

    @property
    def n_features(self) -> int:
        return self.shows_code + (0 if self.encodings is None else len(self.encodings))

    def read(self, cells: Cells) -> NDArray:
        """The codes of new rows, with a warning if they look unlike training's."""
        distinct, positions = cells.factorised()
        codes = self.codes(cells, distinct)
        if UNSEEN in codes and self.values:
            self._warn_if_drifted(cells.name, distinct, np.array(codes), positions)
        if self.was_complete and self._gap_words and None in distinct:
            warn(
                f"Column {cells.name!r} now has missing values. In training it had "
                f"none, but it had the category {self._gap_words[0]!r}, which readers "
                "of text files take for missing. If these rows have that category, "
                "read them with keep_default_na=False in pandas, or fill it back in."
            )
        return np.array(codes)[positions]

    def codes(self, cells: Cells, distinct: Sequence[Plain]) -> list[float]:
        """Return the code of each distinct value of these cells."""
        if not self.values:
            return [nan if v is None or self.is_empty else UNSEEN for v in distinct]
        codes = [nan if v is None else self._code(cells.name, v) for v in distinct]
        if not self.is_monotone:
            return codes
        return [
            self._code_below(cells, level) if code == UNSEEN else code
            for level, code in zip(distinct, codes, strict=True)
        ]

    def _code_below(self, cells: Cells, level: Plain) -> int:
        """Return the code of the last known level before a new one, or else the first.

        That takes an ordered dtype that agrees with the order of training.
        """
        order = [plain(value) for value in cells.order or ()]
        codes = [self._code(cells.name, value) for value in order]
        known = [code for code in codes if code != UNSEEN]
        if not known or known != sorted(known):
            raise Mismatch(
                f"Column {cells.name!r} has a monotone constraint, but the model does "
                f"not know where {level!r} lies among {self.values!s:.200}. Give the "
                "column as an ordered category with all its levels, or fit again."
            )
        return max([known[0], *codes[: order.index(level)]])

    def features(self, codes: NDArray) -> NDArray:
        """What the trees see: the numbers from the labels, and then the code."""
        return self._features[:, np.fmax(codes, -2).astype(np.intp)]  # NaN becomes -2

    @cached_property
    def _features(self) -> NDArray[np.float32]:
        """By code, and then for a missing value and for an unseen category."""
        numbers = () if self.encodings is None else self.encodings
        # Where training had such rows, an unseen category is the rarest, and no gap.
        unseen = len(self.values) if self.omitted else nan
        codes = [np.r_[: len(self.values), nan, unseen]] * self.shows_code
        return np.array([np.r_[own, nan, 0] for own in numbers] + codes, np.float32)

    @cached_property
    def by_value(self) -> dict[Plain, int]:
        """An accent may come as part of its letter, or as a character of its own."""
        codes = {value: code for code, value in enumerate(self.values)}
        words = [v for v in codes if isinstance(v, str) and not v.isascii()]
        return {
            normalize(form, word): codes[word] for word in words for form in FORMS
        } | codes

    @cached_property
    def _by_number(self) -> dict[float, int]:
        """A reader of text files may turn "01" into 1, or 1 into "1.0"."""
        numbers = enumerate(map(as_number, self.values))
        return _codes_of((n, code) for code, n in numbers if n is not None and n == n)

    @cached_property
    def by_float32(self) -> dict[np.float32, int]:
        """0.1 is another number in each precision."""
        numbers = self._by_number.items()
        return _codes_of((np.float32(n), code) for n, code in numbers if n % 1 > 0)

    @cached_property
    def _by_spelling(self) -> dict[str, Plain]:
        return {_folded(value): value for value in self.values}

    @cached_property
    def _gap_words(self) -> list[str]:
        return [word for word in GAP_WORDS if word in self.by_value]

    @cached_property
    def are_times(self) -> bool:
        return bool(
            re.fullmatch(rf"({'|'.join(TIMES)}) -?\d+\.\d{{6}}", str(self.values[0]))
        )

    @property
    def value_kind(self) -> str:
        is_time = self.values and self.are_times
        return self.values[0].rpartition(" ")[0] if is_time else CATEGORY

    def _code(self, name: ColumnName, value: Plain) -> int:
        first = self.values[0]
        if self.are_times:
            value = _as_time_if_iso(value, self.value_kind)
        if is_rounded(value) and not isinstance(first, float):
            code = AMBIGUOUS
        elif isinstance(value, Time) or self.are_times:
            is_alike = isinstance(value, Time) and str(first).startswith(
                f"{value.kind} "
            )
            code = self.by_value.get(str(value), UNSEEN if is_alike else AMBIGUOUS)
        elif isinstance(value, str) == isinstance(first, str):
            code = self.by_value.get(value, UNSEEN)  # "01" and "1" may be two codes
        elif self._by_number:
            number = as_number(value)
            code = UNSEEN if number is None else self._by_number.get(number, UNSEEN)
        else:
            code = AMBIGUOUS
        if code == UNSEEN and isinstance(value, float) and value % 1 > 0:
            code = self.by_float32.get(np.float32(value), UNSEEN)
        if code == AMBIGUOUS and self.omitted == "mixed":
            code = AMBIGUOUS if as_number(value) in self._by_number else UNSEEN
        if code == AMBIGUOUS:
            raise _mismatch(
                name, f"categories such as {first!r}", value, self.value_kind
            )
        return code

    def _warn_if_drifted(
        self,
        name: ColumnName,
        distinct: Sequence[Plain],
        codes: NDArray,
        positions: NDArray,
    ) -> None:
        sizes = np.bincount(positions, minlength=len(codes))
        unseen = np.flatnonzero(codes == UNSEEN).tolist()
        n_rows = sizes[~np.isnan(codes)].sum()
        n_unseen = sizes[unseen].sum()
        misspelt = [i for i in unseen if _folded(distinct[i]) in self._by_spelling]
        is_surprising = n_unseen >= max(5, 0.8 * n_rows) and self.novelty < 0.5
        if is_surprising or misspelt:
            value = distinct[max(misspelt or unseen, key=sizes.__getitem__)]
            known = self._by_spelling.get(_folded(value), self.values[0])
            warn(
                f"In column {name!r}, {n_unseen} of {n_rows} values are categories "
                f"that the model does not know, such as {value!r}; it knows ones like "
                f"{known!r}. Check their letter case, spaces and full stops, or fit "
                "again with them."
            )


def warn_of_stray_text(name: ColumnName, kind: str, word: str, how_many: str) -> None:
    """Warn that in so many rows, a column of numbers or times holds text like this."""
    warn(
        f"Column {name!r} holds {kind}s, and in {how_many} rows text such as "
        f"{word!r:.60}, which is taken as missing. Correct those values, or make the "
        "column a category if it holds codes."
    )


def _is_blank(value: Plain) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("", "nan")


def _as_time_if_iso(value: Plain, kind: str) -> Plain:
    return (parse_time(value, kind) or value) if isinstance(value, str) else value


def _codes_of(pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    codes: dict[Key, int] = {}
    for key, code in pairs:
        codes[key] = AMBIGUOUS if key in codes else code
    return codes


def _folded(value: Plain) -> str:
    number = as_number(value)
    words = as_text(value if number is None else number).casefold().split()
    return " ".join(words).strip(STRAY_MARKS)


def _mismatch(name: ColumnName, expected: str, value: Plain, kind: str) -> Mismatch:
    shown, remedy = f"{value!r:.60}", "Read or convert it as you did for fit"
    if isinstance(value, Time):
        shown = f"the {value.kind} {value.readable()}"
    if kind in TIMES:
        remedy = f"Give ISO text such as {EXAMPLES[kind]!r}, or {kind}s"
    return Mismatch(
        f"Column {name!r} held {expected} in training, but now holds {shown}. "
        f"{remedy}, with None or NaN for a missing value."
    )
