"""Read dates, times of day and durations from their ISO 8601 text."""

import datetime as dt
import re

from samme._data.values import DATETIME, DURATION, ZONED, Time, as_time

# Python would also read 1701011200000 as a date, and "10" as ten o'clock.
DATE = re.compile(r"\d{4}-(\d\d-\d\d|W\d\d-\d)([T ].+)?|\d{8}T.+")
TIME_OF_DAY = re.compile(r"T?\d\d:.+")
DURATION_PARTS = re.compile(
    r"-?P(?=.*\d)(?:(?P<weeks>\d+)W)?(?:(?P<days>-?\d+)D)?"  # pandas signs the days
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>[\d.]+)S)?)?"
)
EXAMPLES = {
    DATETIME: "2024-03-01T12:30",
    ZONED: "2024-03-01T12:30+01:00",
    DURATION: "P1DT2H30M",
}


def parse_datetime(text: str) -> dt.datetime | None:
    """Return the datetime that ISO text spells, with its UTC offset, or else None."""
    text = text.strip()
    try:
        return dt.datetime.fromisoformat(text) if DATE.fullmatch(text) else None
    except ValueError:
        return None


def parse_date(text: str) -> Time | None:
    """Return the date that ISO text spells as a Time, or None if it spells none."""
    parsed = parse_datetime(text)
    return None if parsed is None else as_time(parsed)


def parse_time(text: str, kind: str) -> Time | None:
    """Return the Time that ISO text spells, or None if it spells none.

    If `kind` is DURATION, it may be a duration or a time of day, and otherwise a date.
    """
    if kind != DURATION:
        return parse_date(text)
    try:
        if parts := DURATION_PARTS.fullmatch(text):
            amounts = {unit: float(n) for unit, n in parts.groupdict("0").items()}
            return as_time(dt.timedelta(**amounts) * (-1 if text[0] == "-" else 1))
        if TIME_OF_DAY.fullmatch(text):
            return as_time(dt.time.fromisoformat(text))
    except (OverflowError, ValueError):
        return None
    return None
