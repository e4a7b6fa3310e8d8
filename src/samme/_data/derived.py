"""Columns that are computed from the user's own: parts of a date, ratios and so on."""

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
PAIRS = {"-": "Sub", "/": "Div", "+": "Add", "*": "Mul"}
# Formulas are written in ONNX's operators, so that the export runs the same ones.
# Steps is the export's own, for the level that x has reached.
IN_NUMPY: dict[str, Callable] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Mod": np.fmod,
    "Steps": lambda x, knots, levels: levels[knots.searchsorted(x, "right")],
}

Value = TypeVar("Value")


class Derived(NamedTuple):
    operation: str  # a key of CYCLES or of PAIRS
    sources: tuple[int, ...]  # the positions of the user's columns
    zone: Zone = Zone()  # whose clocks a cycle follows

    def name(self, names: Sequence[ColumnName] | None) -> str:
        words = [str(names[j]) if names else f"x{j}" for j in self.sources]
        if self.operation in CYCLES:
            return f"{self.operation} of {words[0]}"
        return f" {self.operation} ".join(words)

    @property
    def unit(self) -> float:
        """In which people count it: hours for the hour, and days for longer cycles."""
        if self.operation not in CYCLES:
            return 1
        return DAY / 24 if self.operation == "hour" else DAY

    def formula(self, apply: Callable[..., Value], sources: Sequence[Value]) -> Value:
        """`apply` takes an operator and its inputs. Times are in seconds."""
        if self.operation in PAIRS:
            return apply(PAIRS[self.operation], *sources)
        period, start = map(np.array, CYCLES[self.operation])
        local = sources[0]
        if self.zone != Zone():
            offset = apply("Steps", local, *map(np.array, self.zone))
            local = apply("Add", local, offset)
        # Twice, since the remainder of a time before 1970 is negative.
        rest = apply("Add", apply("Mod", local, period), np.array(period + start))
        rest = apply("Mod", rest, period)
        if self.operation == "weekday":
            rest = apply("Sub", rest, apply("Mod", rest, np.array(DAY)))
        return rest

    def values(self, source: Callable[[int], Floats]) -> NDArray[np.float32]:
        """Missing where the result is not finite, as after a division by 0."""
        with np.errstate(all="ignore"):
            sources = list(map(source, self.sources))
            result = self.formula(lambda name, *given: IN_NUMPY[name](*given), sources)
            result = result.astype(np.float32)
        return np.where(np.isinf(result), np.float32(np.nan), result)

    def is_sound(self, n_columns: int) -> bool:
        n_sources = (self.operation in CYCLES) + 2 * (self.operation in PAIRS)
        in_range = all(type(j) is int and 0 <= j < n_columns for j in self.sources)
        changes, offsets = self.zone
        has_zone = len(offsets) == len(changes) + 1 and (np.diff(changes) > 0).all()
        return bool(0 < n_sources == len(self.sources) and in_range and has_zone)


def with_derived(
    X: NDArray, derived: Sequence[Derived], times: dict[int, Floats]
) -> NDArray[np.float32]:
    """X with these columns after its own. It has only the ranks of `times`."""
    result = np.empty((len(X), X.shape[1] + len(derived)), np.float32, order="F")
    result[:, : X.shape[1]] = X
    for j, column in enumerate(derived, X.shape[1]):
        result[:, j] = column.values(
            lambda j: times[j] if j in times else result[:, j].astype(float)
        )
    return result
