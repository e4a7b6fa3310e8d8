"""Single values of a table, in one plain form whichever library made them."""

import datetime as dt
import sys
from decimal import Decimal
from math import inf
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._types import Floats

# The kinds of column. These words appear in messages and in saved files.
NUMBER = "number"
CATEGORY = "category"
DATETIME = "date"
ZONED = "time-zoned date"
DURATION = "duration"
TIMES = DATETIME, ZONED, DURATION

EXACT_IN_FLOAT64 = 2**53  # float64 holds every whole number up to this
TRUTHS = {"true": 1, "false": 0}


class Time(NamedTuple):
    """A date or a duration, in seconds."""

    kind: str  # one of TIMES
    seconds: float  # since 1970, for a date

    def __str__(self) -> str:
        """Return the text under which this time is stored as a category."""
        return f"{self.kind} {self.seconds:.6f}"

    def readable(self) -> str:
        """Return the time as text for a message, such as "2024-03-01 12:30:00"."""
        ticks = np.int64(self.seconds)
        if self.kind == DURATION:
            return str(ticks.astype("m8[s]"))
        text = str(ticks.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")
        return f"{text} UTC" if self.kind == ZONED else text


Plain = bool | int | float | str | Time | None


def seconds(times: NDArray) -> Floats:
    """Return an array of datetime64 or timedelta64 as seconds, with NaN for NaT.

    Dates count from 1970. The precision is a microsecond.
    """
    ticks = times.astype(f"{times.dtype.kind}8[us]").astype(np.int64)
    return np.where(np.isnat(times), np.nan, ticks / 1e6)


def plain(value: object) -> Plain:
    """Return a value from any library as a Python bool, int, float, str or a Time.

    Every kind of missing value, such as NaN, NaT or pandas.NA, becomes None.
    """
    if type(value) is str or value is None:
        return value
    try:
        if value != value:
            return None
    except TypeError:  # pandas.NA will not say
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        kind = DATETIME if isinstance(value, np.datetime64) else DURATION
        return Time(kind, float(seconds(np.array(value))))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        # No float holds a larger one, and infinity is refused with the column's name.
        if abs(int(value)) > sys.float_info.max:
            return inf if value > 0 else -inf
        return int(value)
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return as_time(value)
    if hasattr(value, "start_time"):  # a pandas Period
        return plain(value.start_time)
    return str(value)


def as_time(value: dt.date | dt.time | dt.timedelta) -> Time:
    """Return a Python date, time or timedelta as a Time.

    A time of day becomes the duration since midnight.
    """
    kind = DURATION
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    elif isinstance(value, dt.datetime):
        kind = ZONED if value.tzinfo else DATETIME
        value -= dt.datetime(1970, 1, 1, tzinfo=dt.UTC if value.tzinfo else None)
    elif isinstance(value, dt.date):
        kind = DATETIME
        value = value - dt.date(1970, 1, 1)
    return Time(kind, value // dt.timedelta(microseconds=1) / 1e6)


def is_rounded(value: object) -> bool:
    """Tell whether the value is a float too large to keep an integer's last digits."""
    return isinstance(value, float) and abs(value) >= EXACT_IN_FLOAT64


def as_number(value: Plain) -> int | float | None:
    """Return the number that a value is or spells, or else None.

    Blank text spells NaN, and "true" and "false" spell 1 and 0.
    """
    if not isinstance(value, str):
        return None if isinstance(value, Time) else value
    if "_" in value:  # Python would read 1_2 as 12
        return None
    try:
        number = float(value.strip() or "nan")
    except ValueError:
        return TRUTHS.get(value.strip().lower())
    is_long = EXACT_IN_FLOAT64 <= abs(number) < inf and value.strip(" +-").isdigit()
    return int(value) if is_long else number


def as_text(value: Plain) -> str:
    """Return a value as text, with no ".0" after a whole number."""
    is_whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if is_whole else str(value)
