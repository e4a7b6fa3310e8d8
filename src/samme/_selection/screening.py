"""Find derived columns that explain what the held-out probabilities get wrong."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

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
from samme._selection.judging import Judge
from samme._selection.loss import WeightedLabels
from samme._selection.pooling import Mix
from samme._threads import Threads
from samme._types import Floats

MOST_SOURCES = 10  # of numbers, and of times: those that the trees use most
MOST_TAKEN = 6  # columns, each of which makes every later tree slower
SHORTLIST = 24  # columns that are tested again after the first is taken
LEAST_Z_TO_DERIVE = 4  # which chance seldom gives any of 200 columns
# A column is cut into bins by the root of its rows, so that each bin has evidence.
FEWEST_QUANTILES, MOST_QUANTILES, QUANTILES_PER_ROOT = 4, 32, 1 / 4
# Added to a bin's variance, so that one of few rows counts little in the test, and
# moves the logits still less.
TEST_RIDGE, STEP_RIDGE = 1, 5


def derived_columns(judge: Judge, mix: Mix) -> tuple[Derived, ...]:
    """Return the derived columns that say most about the mix's held-out errors."""
    pool, n_rounds = judge.pool, judge.budget.trial_rounds
    problem = pool.trials.problem
    rows = problem.rows.distinct.take(pool.judged_rows)
    if not isinstance(rows.X, np.ndarray):
        return ()
    importances = np.zeros(1)
    for candidate, weight in mix.items():
        of_candidate = sum(r.importances for r in pool.results(candidate, n_rounds))
        importances = importances + weight * of_candidate
    schema = problem.rows.ordinal_encoded.schema
    offered = [
        column
        for column in proposals(schema, rows, importances[: rows.X.shape[1]])
        if problem.config.constraints.allows(column.sources)
    ]

    sources = sorted({j for column in offered for j in column.sources})
    values = {j: rows.X[:, j].astype(np.float32).astype(float) for j in sources}
    values |= {j: seconds[rows.positions] for j, seconds in problem.rows.times.items()}
    taken = select_by_score_test(
        offered=problem.threads.map(
            lambda column: quantile_bins(column.values(values.__getitem__)), offered
        ),
        sources=[quantile_bins(rows.X[:, j]) for j in sources],
        logits=judge.logits(mix, n_rounds)[:, pool.is_judged],
        rows=judge.choosing_rows(mix, n_rounds),
        threads=problem.threads,
    )
    return tuple(offered[i] for i in sorted(taken))


def proposals(schema: Schema, rows: Part, importances: Floats) -> Iterator[Derived]:
    """Yield the columns that might be derived from the most important ones.

    First come the cycles and differences of times, and then sums, differences, ratios
    and products of numbers. `rows` shows the values that each column takes.
    """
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
        # A ratio or a product means little where the sign can change.
        for operation in "-+" if any(map(has_sign.get, pair)) else "-/+*":
            yield Derived(operation, pair)


def quantile_bins(values: NDArray) -> NDArray[np.uint8]:
    """Return each value's bin among bins of equal size, with NaN in one of its own."""
    known = np.sort(values[~np.isnan(values)])
    n_bins = round(QUANTILES_PER_ROOT * len(values) ** 0.5)
    n_bins = min(max(n_bins, FEWEST_QUANTILES), MOST_QUANTILES)
    edges = known[np.arange(1, n_bins) * len(known) // n_bins] if len(known) else known
    return np.append(edges, np.float32(np.inf)).searchsorted(values).astype(np.uint8)


def select_by_score_test(
    *,
    offered: list[NDArray[np.uint8]],
    sources: list[NDArray[np.uint8]],
    logits: Floats,
    rows: WeightedLabels,
    threads: Threads,
) -> list[int]:
    """Return the positions of the offered columns in whose bins errors do not cancel.

    Each column holds the bin of each of the `rows`, whose `logits` are by class and
    row. Those are corrected by each column taken, so that no other is taken for its
    likeness to it. The `sources` of the offered columns compete too, as often as they
    win.
    """
    columns, logits = offered + sources, logits.T.copy()
    weights = len(logits) * rows.weights[:, None]
    waiting = list(range(len(offered)))
    always_waiting = list(range(len(offered), len(columns)))
    taken: list[int] = []
    while waiting and len(taken) < MOST_TAKEN:
        p = softmax(logits, axis=1)
        by_row = np.hstack([-weights * p, weights**2 * p * (1 - p)])
        by_row[rows.rows, rows.labels] += weights[:, 0]
        waiting += always_waiting
        tested = threads.map(
            partial(_score_test, by_row=by_row), [columns[j] for j in waiting]
        )
        tests = dict(zip(waiting, tested, strict=True))
        # Rounded, so that of columns that tell the same, the first is taken.
        best, *rest = sorted(tests, key=lambda j: -round(tests[j].z_score, 6))[
            :SHORTLIST
        ]
        if tests[best].z_score < LEAST_Z_TO_DERIVE:
            break
        waiting = [j for j in rest if j < len(offered)]
        taken.append(best)
        logits += tests[best].steps[columns[best]]
    return [j for j in taken if j < len(offered)]


class ScoreTest(NamedTuple):
    """The evidence that the logits should depend on a column's bins."""

    z_score: float
    steps: Floats  # by bin and class, Newton's correction of the logits


def _score_test(bins: NDArray[np.uint8], by_row: Floats) -> ScoreTest:
    """Test whether the rows' errors cancel within each bin of a column.

    `by_row` has each row's weighted error for every class, and then their variances.
    """
    n_rows, n_classes = len(by_row), by_row.shape[1] // 2
    entries = (
        np.ones(n_rows),
        bins.astype(np.int32),
        np.arange(n_rows + 1, dtype=np.int32),
    )
    is_in_bin = sparse.csc_array(entries, shape=(MOST_QUANTILES + 1, n_rows))
    errors, variances = np.split(is_in_bin @ by_row, 2, axis=1)
    n_alike = 2 if n_classes == 2 else 1  # two classes have the same errors
    statistic = (errors**2 / (variances + TEST_RIDGE)).sum() / n_alike
    degrees_of_freedom = (variances / (variances + TEST_RIDGE)).sum() / n_alike
    return ScoreTest(
        z_score=(statistic - degrees_of_freedom) / np.sqrt(2 * degrees_of_freedom + 1),
        steps=errors / (variances + STEP_RIDGE) / n_alike,
    )
