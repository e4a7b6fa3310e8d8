"""Decide whether the trees may use the date of a table that is in time order.

Trees that learn the date give every later row the risk of the last days. That is right
if a change lasts, and wrong if those days merely had their own luck.
"""

from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from samme._data.hints import SINGLE_SHARES
from samme._data.values import DATETIME, ZONED
from samme._selection.budgets import Budget
from samme._selection.judging import Judge, is_clear_gain
from samme._selection.prepared import Problem
from samme._types import Floats

# A column is sorted if this share of the pairs of rows that differ in it are in order.
NEARLY_ALL = 0.95
# The distance between those rows, as a share of the table. Any column but a date must
# pass at both, or an amount that is 0 until near the end would count as sorted.
FAR, NEAR = 0.1, 0.01
N_PERIODS = 48  # of time, in which the errors of held-out rows are summed
N_RECENT = 12  # periods. A change that began before them shows in the held-out loss
CLEARLY_MORE = 2  # the factor by which errors must exceed earlier ones, or chance


def without_idle_dates(problem: Problem, budget: Budget) -> Problem:
    """Return the problem without the sorted columns that would mislead later on."""
    schema, X = (
        problem.rows.ordinal_encoded.schema,
        problem.rows.ordinal_encoded.train.X,
    )
    if not problem.rows.uses_preprocessing:
        return problem
    dates = [
        j
        for j, column in (schema.columns or {}).items()
        if column.kind in (DATETIME, ZONED) and _is_sorted(X[:, j], FAR)
    ]
    if not dates:
        return problem
    # A year or a serial number beside the date tells the time too.
    numeric = sorted(set(range(X.shape[1])) - schema.categories.keys())
    clocks = [
        j
        for j in numeric
        if j in dates or (_is_sorted(X[:, j], FAR) and _is_sorted(X[:, j], NEAR))
    ]
    if len(clocks) == X.shape[1]:
        return problem

    # Single rows gain from the luck of their day, so by default only blocks judge.
    hint = problem.rows.hint
    if hint.single_share == SINGLE_SHARES["auto"]:
        hint = hint._replace(single_share=SINGLE_SHARES["blocks"])
    budget = replace(budget, candidates=budget.candidates[:1], enough_rows=inf)
    by_blocks = replace(problem, rows=replace(problem.rows, hint=hint))
    blind = Judge.of(_hiding(by_blocks, clocks), budget)
    if not blind.pool.holds_rows_out:
        return problem
    seeing = Judge.of(by_blocks, budget)
    cheapest = {budget.candidates[0]: 1.0}
    if is_clear_gain(
        blind.pool.held_out,
        before=blind.row_losses(cheapest, budget.trial_rounds),
        after=seeing.row_losses(cheapest, budget.trial_rounds),
    ):
        return problem

    # A change in the last block or two gains too seldom to be clear.
    surprises = _surprises(blind, date=dates[0])
    if surprises[-1] > CLEARLY_MORE * surprises[:-N_RECENT].max():
        return problem
    # If days have no luck of their own, a sorted column such as tenure does no harm.
    if _surprises(seeing, date=dates[0]).mean() < CLEARLY_MORE:
        return _hiding(problem, dates)
    return _hiding(problem, clocks)


def _hiding(problem: Problem, columns: list[int]) -> Problem:
    """Return the problem with these columns hidden from the trees."""
    return replace(problem, rows=problem.rows.without_columns(columns))


def _is_sorted(values: NDArray, distance: float) -> bool:
    """Tell whether the values rise or fall, but for a few strays or local disorder.

    Rows are compared with those that lie this share of the table further on.
    """
    values = values[~np.isnan(values)]
    lag = 1 + int(distance * len(values))
    steps = values[lag:] - values[:-lag]
    n_rising, n_falling = np.sum(steps > 0), np.sum(steps < 0)
    return bool(max(n_rising, n_falling) > NEARLY_ALL * (n_rising + n_falling))


def _surprises(judge: Judge, date: int) -> Floats:
    """Return for each period of time how far its class shares miss the forecast.

    Each is a squared sum of errors over its variance, so chance gives about 1. The
    forecast is the first candidate's, and `date` is the position of the column of time.
    """
    pool, budget = judge.pool, judge.budget
    held_out = pool.held_out
    logits = judge.logits({budget.candidates[0]: 1.0}, budget.trial_rounds)
    errors = -softmax(logits[:, pool.is_judged], axis=0)
    errors[held_out.labels, held_out.rows] += 1
    errors *= held_out.weights
    times = np.hstack([part.X[:, date] for part in pool.held_out_parts])[pool.is_judged]
    in_order = np.flatnonzero(~np.isnan(times))
    in_order = in_order[times[in_order].argsort(kind="stable")]
    periods = np.array_split(errors[:, in_order], N_PERIODS, axis=1)
    squares = np.array([np.sum(period.sum(axis=1) ** 2) for period in periods])
    return squares * N_PERIODS / (np.sum(errors**2) or 1)
