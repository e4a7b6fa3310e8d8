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
AMBIGUOUS = -2  # the code of a value that cannot be matched safely
# Nothing of stray text is saved, so only its share of the rows tells "n/a" from a new
# spelling such as "$1,200". This many times the share of training gets a warning.
MORE_STRAY = 2
# Unseen categories get a warning if they fill this many rows and this share of a batch,
# which suggests a change of spelling. A few new ones are normal.
LEAST_UNSEEN_ROWS = 5
LEAST_UNSEEN_SHARE = 0.8
# If this share of the training rows had a category to themselves, as with IDs, most new
# rows are expected to have unseen ones.
HIGH_NOVELTY = 0.5
UNICODE_FORMS: list[Literal["NFC", "NFD"]] = ["NFC", "NFD"]
# Around a word, these change its spelling and not its meaning, unlike the + of "A+".
STRAY_MARKS = " .,;:!'\"\u2018\u2019\u201c\u201d"
# What pandas' read_csv takes for a missing value.
GAP_WORDS = "NA", "", "N/A", "n/a", "#N/A", "None", "NULL", "null", "NaN", "nan", "<NA>"

Key = TypeVar("Key")


class Mismatch(ValueError):
    """A column holds another kind of value than it did in training."""


@dataclass
class Numbers:
    """How to read a column of numbers, or of times of one kind.

    Where float32 is too coarse for the values, they become their approximate ranks
    among the training values, by linear interpolation between the knots.
    """

    kind: str = NUMBER  # or one of TIMES
    # The share of training rows with stray text, such as "n/a", in place of a value.
    # If it is above 0, all such text is read as missing, and otherwise it is an error.
    stray_share: float = 0.0
    knots: NDArray | None = None  # increasing; None if the values are not ranked
    ranks: NDArray | None = None  # the rank at each knot

    @property
    def value_kind(self) -> str:
        """Return what the column's values are: NUMBER, or one of TIMES."""
        return self.kind

    def read(self, cells: Cells) -> NDArray:
        """Return a column of new rows as the numbers that the trees see.

        Warn if it has far more stray text than in training, or too coarse a dtype.
        """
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
        """Return the column as numbers, with times in seconds and NaN if missing."""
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
        """Return the values' interpolated ranks, or themselves if it has no knots."""
        if self.knots is None or self.ranks is None:
            return values
        values = values.astype(float)
        beyond = values - np.minimum(np.maximum(values, self.knots[0]), self.knots[-1])
        return np.interp(values, self.knots, self.ranks) + self.mean_slope * beyond

    @cached_property
    def mean_slope(self) -> float:
        """Return the mean rise in rank per unit, to extrapolate beyond the knots."""
        knots = np.asarray(self.knots)
        ranks = np.asarray(self.ranks)
        return max(np.ptp(ranks), 1) / (np.ptp(knots) or 1)

    def _number(self, name: ColumnName, value: Plain) -> float:
        """Return one value of the column `name` as a float, or NaN if it is missing.

        Raise Mismatch if it is not the kind of value that training had.
        """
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
    """How to read a categorical column. A category's code is its position in `values`.

    A column that was empty in training has no categories, and all that it holds later
    is read as missing.
    """

    values: list
    is_ordered: bool = False  # whether `values` follow the order of an ordered dtype
    novelty: float = 0.0  # the share of new rows expected to have an unseen category
    # The target encoding, of shape (axes, categories). 0 is the whole table's mean.
    encodings: NDArray | None = None
    shows_code: bool = True  # whether the trees get the code itself as a feature
    kind: str = CATEGORY
    # The kind of the categories left out of `values` for having one row only, if any.
    omitted: Literal["", "words", "numbers", "mixed"] = ""
    was_complete: bool = False  # whether it is known to have had no missing value
    is_monotone: bool = False  # so that a new level needs a place in the order

    @property
    def is_empty(self) -> bool:
        """Tell whether the column held only missing values in training."""
        return not (self.values or self.omitted)

    @property
    def n_features(self) -> int:
        """Return the number of features that the trees get from this column."""
        n_encodings = 0 if self.encodings is None else len(self.encodings)
        return n_encodings + int(self.shows_code)

    def read(self, cells: Cells) -> NDArray:
        """Return each new row's category code, with NaN for a missing value.

        Warn if the categories or the missing values look unlike those of training.
        """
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
        """Return the code of each value in `distinct`, the distinct values of `cells`.

        A missing value gets NaN. An unknown category gets UNSEEN, or the code of the
        level below it if the column has a monotone constraint.
        """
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

        Raise Mismatch unless `cells` has an ordered dtype that agrees with the order of
        training.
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
        """Return the trees' features for these codes, of shape (features, rows).

        The target encodings come first, and then the code itself if it is shown.
        """
        return self._features[:, np.fmax(codes, -2).astype(np.intp)]  # NaN becomes -2

    @cached_property
    def _features(self) -> NDArray[np.float32]:
        """Return the lookup table of the features, of shape (features, categories + 2).

        The last two columns are for a missing value and for an unseen category.
        """
        encodings = () if self.encodings is None else self.encodings
        features = [np.r_[encoding, nan, 0] for encoding in encodings]
        if self.shows_code:
            # If training left out rare categories, an unseen one counts as one of
            # those, and not as missing.
            unseen = len(self.values) if self.omitted else nan
            features.append(np.r_[: len(self.values), nan, unseen])
        return np.array(features, np.float32)

    @cached_property
    def by_value(self) -> dict[Plain, int]:
        """Return a dict from each category to its code.

        Accented text is listed in both Unicode forms, since an accent may come as part
        of its letter or as a separate character.
        """
        codes = {value: code for code, value in enumerate(self.values)}
        words = [v for v in codes if isinstance(v, str) and not v.isascii()]
        return {
            normalize(form, word): codes[word]
            for word in words
            for form in UNICODE_FORMS
        } | codes

    @cached_property
    def _by_number(self) -> dict[float, int]:
        """Return a dict to the codes from the numbers that categories are or spell.

        A reader of text files may turn "01" into 1, or 1 into "1.0".
        """
        numbers = enumerate(map(as_number, self.values))
        return _codes_of((n, code) for code, n in numbers if n is not None and n == n)

    @cached_property
    def by_float32(self) -> dict[np.float32, int]:
        """Return a dict to the codes from the fractional categories, as float32.

        A value such as 0.1 is a different number in each precision.
        """
        numbers = self._by_number.items()
        return _codes_of((np.float32(n), code) for n, code in numbers if n % 1 > 0)

    @cached_property
    def _by_spelling(self) -> dict[str, Plain]:
        """Return a dict to the categories from their normalised spellings."""
        return {_folded(value): value for value in self.values}

    @cached_property
    def _gap_words(self) -> list[str]:
        """Return the categories, such as "NA", that CSV readers take for missing."""
        return [word for word in GAP_WORDS if word in self.by_value]

    @cached_property
    def are_times(self) -> bool:
        """Tell whether the categories are times, which are stored as `str(Time)`."""
        return bool(
            re.fullmatch(rf"({'|'.join(TIMES)}) -?\d+\.\d{{6}}", str(self.values[0]))
        )

    @property
    def value_kind(self) -> str:
        """Return the kind of time that the categories are, or else CATEGORY."""
        if self.values and self.are_times:
            return self.values[0].rpartition(" ")[0]
        return CATEGORY

    def _code(self, name: ColumnName, value: Plain) -> int:
        """Return the code of one value of the column `name`, or UNSEEN if it is new.

        A number matches text that spells it, and the reverse. Raise Mismatch if the
        value cannot be matched safely.
        """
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
        """Warn if unseen categories look misspelt, or fill surprisingly many rows.

        `codes` has the code of each value in `distinct`, and `positions` has each row's
        position in both.
        """
        sizes = np.bincount(positions, minlength=len(codes))
        unseen = np.flatnonzero(codes == UNSEEN).tolist()
        n_rows = sizes[~np.isnan(codes)].sum()
        n_unseen = sizes[unseen].sum()
        misspelt = [i for i in unseen if _folded(distinct[i]) in self._by_spelling]
        are_many = n_unseen >= max(LEAST_UNSEEN_ROWS, LEAST_UNSEEN_SHARE * n_rows)
        is_surprising = are_many and self.novelty < HIGH_NOVELTY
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
    """Warn that a column of numbers or times holds text that is read as missing.

    `word` is an example of the text, and `how_many` a phrase such as "3 of 100".
    """
    warn(
        f"Column {name!r} holds {kind}s, and in {how_many} rows text such as "
        f"{word!r:.60}, which is taken as missing. Correct those values, or make the "
        "column a category if it holds codes."
    )


def _is_blank(value: Plain) -> bool:
    """Tell whether the value is text that is empty, only spaces, or "nan"."""
    return isinstance(value, str) and value.strip().lower() in ("", "nan")


def _as_time_if_iso(value: Plain, kind: str) -> Plain:
    """Return the Time that ISO text spells in a column of this kind, else the value."""
    if not isinstance(value, str):
        return value
    time = parse_time(value, kind)
    return value if time is None else time


def _codes_of(pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """Return a dict of (key, code) pairs, where a repeated key maps to AMBIGUOUS."""
    codes: dict[Key, int] = {}
    for key, code in pairs:
        codes[key] = AMBIGUOUS if key in codes else code
    return codes


def _folded(value: Plain) -> str:
    """Return a value as lower-case text, without extra spaces or outer punctuation."""
    number = as_number(value)
    words = as_text(value if number is None else number).casefold().split()
    return " ".join(words).strip(STRAY_MARKS)


def _mismatch(name: ColumnName, expected: str, value: Plain, kind: str) -> Mismatch:
    """Return the error for a value that is unlike those its column had in training.

    `expected` describes the training values in words, and `kind` is their kind.
    """
    shown = f"{value!r:.60}"
    remedy = "Read or convert it as you did for fit"
    if isinstance(value, Time):
        shown = f"the {value.kind} {value.readable()}"
    if kind in TIMES:
        remedy = f"Give ISO text such as {EXAMPLES[kind]!r}, or {kind}s"
    return Mismatch(
        f"Column {name!r} held {expected} in training, but now holds {shown}. "
        f"{remedy}, with None or NaN for a missing value."
    )
