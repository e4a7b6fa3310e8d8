"""Find derived columns that explain what the held-out probabilities get wrong."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from samme._data.containers import Container
from samme._data.dataset import Part
from samme._data.derived import CYCLES, Derived
from samme._data.schema import Schema
from samme._data.values import DURATION, NUMBER, TIMES, ZONED
from samme._data.zones import Zone
from samme._selection.loss import HeldOut
from samme._selection.neighbours import rows_that_choose
from samme._selection.trials import Trials, Weights
from samme._threads import Threads
from samme._types import Floats

MOST_SOURCES = 10  # of numbers, and of times: those that the trees use most
N_STEPS, SHORTLIST = 6, 24  # columns that are taken, and that go on after the first
CLEAR = 4  # standard deviations, which chance seldom gives any of 200 columns
MOST_BINS = 32


def derived_columns(trials: Trials, weights: Weights) -> tuple[Derived, ...]:
    problem, schema = trials.problem, trials.problem.read.schema
    rows = problem.distinct.take(trials.judged_rows)
    if not isinstance(rows.X, np.ndarray):
        return ()
    scores = trials.scores(weights, trials.budget.n_rounds)
    importances = (np.zeros(1) + scores.importances)[: rows.X.shape[1]]
    allows = problem.config.constraints.allows
    offered = [c for c in proposals(schema, rows, importances) if allows(c.sources)]
    sources = sorted({j for column in offered for j in column.sources})
    values = {j: rows.X[:, j].astype(np.float32).astype(float) for j in sources}
    values |= {j: seconds[rows.positions] for j, seconds in problem.times.items()}
    threads = problem.threads
    columns = threads.map(lambda c: binned(c.values(values.__getitem__)), offered)
    # The sources compete too, so that no column is taken for its likeness to one.
    columns += [binned(rows.X[:, j]) for j in sources]
    logits = trials.logits(weights, trials.budget.n_rounds)[:, trials.is_judged]
    judges = rows_that_choose(trials, weights, trials.budget.n_rounds)
    taken = most_telling(columns, logits, judges, threads, len(sources))
    return tuple(offered[i] for i in sorted(taken))


def proposals(schema: Schema, rows: Part, importances: Floats) -> Iterator[Derived]:
    """Those of times come first."""
    X, table = rows.X, Container(rows.table)
    ranked = np.argsort(-importances.round(9), kind="stable").tolist()
    kinds = {j: schema.column(j).kind for j in ranked}
    times = [j for j in ranked if kinds[j] in TIMES][:MOST_SOURCES]
    dates = [j for j in times if kinds[j] != DURATION]
    zones = {j: Zone.of(table.zone(j)) for j in dates if kinds[j] == ZONED}
    for j, (cycle, (period, _)) in product(dates, CYCLES.items()):
        # A cycle that does not come round twice is only the date over again.
        if np.ptp(getattr(schema.column(j), "knots", 0)) > 2 * period:
            yield Derived(cycle, (j,), zones.get(j, Zone()))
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
    labels: HeldOut,
    threads: Threads,
    n_sources: int = 0,
) -> list[int]:
    """The positions of the columns in whose bins the errors clearly do not cancel.

    The logits are corrected by each one taken, so that none is taken for its likeness
    to another. The last columns are the sources, which correct as often as needed.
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

    waiting = list(range(len(columns) - n_sources))
    sources = list(range(len(waiting), len(columns)))
    taken: list[int] = []
    while waiting and len(taken) < N_STEPS:
        p = softmax(logits, axis=1)
        by_row = np.hstack([-weights * p, weights**2 * p * (1 - p)])
        by_row[labels.rows, labels.labels] += weights[:, 0]
        waiting += sources
        tests = dict(zip(waiting, threads.map(tested, waiting), strict=True))
        best, *waiting = sorted(tests, key=lambda j: -round(tests[j][0], 6))[:SHORTLIST]
        if tests[best][0] < CLEAR:
            break
        waiting = [j for j in waiting if j not in sources]
        taken.append(best)
        logits += tests[best][1][columns[best]]
    return [j for j in taken if j not in sources]
