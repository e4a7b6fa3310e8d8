"""A time zone as plain numbers, which a saved model and an ONNX file can hold."""

import datetime as dt
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple, Self

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
# The first second of each day from 1900 to 2100.
DAYS = range(-25_567 * 86_400, 47_482 * 86_400, 86_400)


class Zone(NamedTuple):
    """A time zone, as the moments when its clocks change and its offsets from UTC.

    All are in seconds, the moments since 1970. After i changes, the clocks are ahead of
    UTC by offsets[i]. The default is UTC.
    """

    changes: tuple[float, ...] = ()
    offsets: tuple[float, ...] = (0.0,)

    @classmethod
    def of(cls, zone: dt.tzinfo) -> Self:
        """Return the Zone of a tzinfo, with its clock changes from 1900 to 2100."""

        def offset(second: int) -> float:
            """Return the zone's offset from UTC at this moment, both in seconds."""
            local = (EPOCH + dt.timedelta(seconds=second)).astimezone(zone)
            return (local.utcoffset() or dt.timedelta()).total_seconds()

        changes = []
        offsets = [offset(DAYS[0])]
        for start, stop in pairwise(DAYS):
            if (new := offset(stop)) != offsets[-1]:
                day = range(start, stop)
                n_before = bisect_left(
                    day, True, key=lambda s: offset(s) != offsets[-1]
                )
                changes.append(float(start + n_before))
                offsets.append(new)
        return cls(tuple(changes), tuple(offsets))
