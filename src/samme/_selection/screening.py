"""Find derived columns that explain what the held-out probabilities get wrong."""

from collections.abc import Callable, Collection, Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from samme._data.dataset import Part
from samme._data.derived import CYCLES, Derived
from samme._data.schema import Schema
from samme._data.values import DURATION, NUMBER, TIMES
from samme._selection.calibration import ScoredLabels
from samme._selection.candidates import Extension
from samme._threads import Threads
from samme._types import Floats

MOST_SOURCES = 10  # of numbers, and of times: those that the trees use most
N_STEPS, SHORTLIST = 6, 24  # columns that are taken, and that go on after the first
CLEAR = 4  # standard deviations, which chance seldom gives any of 200 columns
MOST_BINS = 32


def screened(
    schema: Schema,
    rows: Part,
    importances: Floats,
    allows: Callable[[Collection[int]], bool],
    logits: Floats,
    labels: ScoredLabels,
    threads: Threads,
) -> Extension:
    """`rows` are the held-out ones, which have these logits and labels."""
    offered = [c for c in proposals(schema, rows.X, importances) if allows(c.sources)]
    sources = sorted({j for column in offered for j in column.sources})
    dated = [j for j in sources if schema.column(j).kind in TIMES]
    times = schema.times(rows.table, dated)
    values = {j: rows.X[:, j].astype(np.float32).astype(float) for j in sources}
    values |= {j: seconds[rows.positions] for j, seconds in times.items()}
    columns = threads.map(lambda c: binned(c.values(values.__getitem__)), offered)
    # The sources compete too, so that no column is taken for its likeness to one.
    columns += [binned(rows.X[:, j]) for j in sources]
    taken = sorted(most_telling(columns, logits, labels, threads))
    return Extension([offered[i] for i in taken if i < len(offered)], times)


def proposals(schema: Schema, X: NDArray, importances: Floats) -> Iterator[Derived]:
    """Those of times come first."""
    ranked = np.argsort(-importances.round(9), kind="stable").tolist()
    kinds = {j: schema.column(j).kind for j in ranked}
    times = [j for j in ranked if kinds[j] in TIMES][:MOST_SOURCES]
    dates = [j for j in times if kinds[j] != DURATION]
    yield from (Derived(cycle, (j,)) for j in dates for cycle in CYCLES)
    for pair in combinations(times, 2):
        if kinds[pair[0]] == kinds[pair[1]]:
            yield Derived("-", pair)
    numbers: list[int] = []
    for j in ranked:
        is_plain = (
            kinds[j] == NUMBER and getattr(schema.column(j), "knots", None) is None
        )
        is_wanted = is_plain and importances[j] > 0 and len(numbers) < MOST_SOURCES
        if is_wanted and len(np.unique(X[:, j])) > 2:
            numbers.append(j)
    has_sign = {j: (X[:, j] < 0).any() for j in numbers}
    for pair in combinations(numbers, 2):
        for operation in "-+" if any(map(has_sign.get, pair)) else "-/+*":
            yield Derived(operation, pair)


def binned(values: NDArray) -> NDArray[np.uint8]:
    """By quantiles, with NaN in a bin of its own."""
    known = np.sort(values[~np.isnan(values)])
    n_bins = min(max(round(len(values) ** 0.5 / 4), 4), MOST_BINS)
    edges = known[np.arange(1, n_bins) * len(known) // n_bins] if len(known) else known
    return np.append(edges, np.float32(np.inf)).searchsorted(values).astype(np.uint8)


def most_telling(
    columns: list[NDArray[np.uint8]],
    logits: Floats,
    labels: ScoredLabels,
    threads: Threads,
) -> list[int]:
    """The positions of the columns in whose bins the errors clearly do not cancel.

    The logits are corrected by each one taken, so that none is taken for its likeness
    to another.
    """
    n_classes, n_rows = logits.shape
    logits = logits.T.copy()
    weights = n_rows * labels.weights[:, None]
    ones, starts = np.ones(n_rows), np.arange(n_rows + 1, dtype=np.int32)
    n_alike = 2 if n_classes == 2 else 1  # two classes have the same errors

    def tested(position: int) -> tuple[float, Floats]:
        """A score test, in standard deviations, and a Newton step for each bin."""
        codes = columns[position].astype(np.int32)
        by_bin = sparse.csc_array((ones, codes, starts), (MOST_BINS + 1, n_rows))
        errors, variances = np.split(by_bin @ by_row, 2, axis=1)
        statistic = (errors**2 / (variances + 1)).sum() / n_alike
        freedom = (variances / (variances + 1)).sum() / n_alike
        steps = errors / (variances + 5) / n_alike
        return (statistic - freedom) / np.sqrt(2 * freedom + 1), steps

    waiting = list(range(len(columns)))
    taken: list[int] = []
    while waiting and len(taken) < N_STEPS:
        p = softmax(logits, axis=1)
        by_row = np.hstack([-weights * p, weights**2 * p * (1 - p)])
        by_row[labels.rows, labels.labels] += weights[:, 0]
        tests = dict(zip(waiting, threads.map(tested, waiting), strict=True))
        best, *waiting = sorted(tests, key=lambda j: -round(tests[j][0], 6))[:SHORTLIST]
        if tests[best][0] < CLEAR:
            break
        taken.append(best)
        logits += tests[best][1][columns[best]]
    return taken
