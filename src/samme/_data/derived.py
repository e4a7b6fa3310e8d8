"""Columns that are computed from the user's: parts of a date, ratios and so on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from samme._data.zones import Zone
from samme._types import ColumnName, Floats

DAY = 86_400.0  # seconds
# The period of each cycle, and how far into it 1970 began: that was a Thursday.
CYCLES = {
    "hour": (DAY, 0.0),
    "weekday": (7 * DAY, 3 * DAY),
    "time of year": (365.2425 * DAY, 0.0),
}
# The ONNX operator for each way to combine two columns.
ARITHMETIC = {"-": "Sub", "/": "Div", "+": "Add", "*": "Mul"}
# Formulas are written in ONNX's operators, so that the export runs the same ones.
# "Steps" is not ONNX's but the export's: a step function that changes at the knots.
IN_NUMPY: dict[str, Callable] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Mod": np.fmod,
    "Steps": lambda x, knots, levels: levels[knots.searchsorted(x, "right")],
}

Operand = TypeVar("Operand")


class Derived(NamedTuple):
    """A feature computed from the user's columns, such as a ratio or a weekday."""

    operation: str  # a key of CYCLES or of ARITHMETIC
    sources: tuple[int, ...]  # the positions of the user's columns
    zone: Zone = Zone()  # whose clocks a cycle follows

    def name(self, names: Sequence[ColumnName] | None) -> str:
        """Return a label such as "hour of start" or "a / b", from X's column names."""
        words = [str(names[j]) if names else f"x{j}" for j in self.sources]
        if self.operation in CYCLES:
            return f"{self.operation} of {words[0]}"
        return f" {self.operation} ".join(words)

    @property
    def unit(self) -> float:
        """Return the divisor that turns the feature into the unit people count it in.

        That is the seconds in an hour for the hour, the seconds in a day for longer
        cycles, and 1 for arithmetic.
        """
        if self.operation not in CYCLES:
            return 1
        return DAY / 24 if self.operation == "hour" else DAY

    def formula(
        self, apply: Callable[..., Operand], sources: Sequence[Operand]
    ) -> Operand:
        """Return the feature, built from its source columns by calls of `apply`.

        `apply(operator, *inputs)` runs an ONNX operator, on arrays or by adding a node
        to a graph. Times are in seconds, as is the position within a cycle.
        """
        if self.operation in ARITHMETIC:
            return apply(ARITHMETIC[self.operation], *sources)
        period, start = map(np.array, CYCLES[self.operation])
        local = sources[0]
        if self.zone != Zone():
            changes = np.array(self.zone.changes)
            offsets = np.array(self.zone.offsets)
            offset = apply("Steps", local, changes, offsets)
            local = apply("Add", local, offset)
        # Twice, since the remainder of a time before 1970 is negative.
        rest = apply("Add", apply("Mod", local, period), np.array(period + start))
        rest = apply("Mod", rest, period)
        if self.operation == "weekday":
            rest = apply("Sub", rest, apply("Mod", rest, np.array(DAY)))
        return rest

    def values(self, source: Callable[[int], Floats]) -> NDArray[np.float32]:
        """Return the feature for each row, given `source(j)` that returns column j.

        A result that is not finite, as after a division by 0, becomes NaN.
        """
        with np.errstate(all="ignore"):
            sources = list(map(source, self.sources))
            result = self.formula(lambda name, *given: IN_NUMPY[name](*given), sources)
            result = result.astype(np.float32)
        return np.where(np.isinf(result), np.float32(np.nan), result)

    def is_sound(self, n_columns: int) -> bool:
        """Tell whether a loaded feature is valid for a table with this many columns."""
        if self.operation in CYCLES:
            n_sources = 1
        elif self.operation in ARITHMETIC:
            n_sources = 2
        else:
            return False
        in_range = all(type(j) is int and 0 <= j < n_columns for j in self.sources)
        changes, offsets = self.zone
        has_zone = len(offsets) == len(changes) + 1 and (np.diff(changes) > 0).all()
        return bool(len(self.sources) == n_sources and in_range and has_zone)


def with_derived(
    X: NDArray, derived: Sequence[Derived], times: dict[int, Floats]
) -> NDArray[np.float32]:
    """Return a float32 copy of X with the derived features appended as columns.

    `times` has the seconds of each time column, by position, since X has only their
    ranks.
    """
    result = np.empty((len(X), X.shape[1] + len(derived)), np.float32, order="F")
    result[:, : X.shape[1]] = X
    for j, column in enumerate(derived, X.shape[1]):
        result[:, j] = column.values(
            lambda j: times[j] if j in times else result[:, j].astype(float)
        )
    return result
