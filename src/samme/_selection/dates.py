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
from samme._selection.problem import Problem
from samme._selection.trials import Trials
from samme._selection.weights import is_clear_gain
from samme._types import Floats

# A column is sorted if this share of the pairs of rows that differ in it are in order.
NEARLY_ALL = 0.95
# The distance between those rows, as a share of the table. Any column but a date must
# pass at both, or an amount that is 0 until near the end would count as sorted.
FAR, NEAR = 0.1, 0.01
N_STRETCHES = 48  # of time, in which the errors of held-out rows are summed
N_RECENT = 12  # stretches. A change that began before them shows in the held-out loss
CLEARLY_MORE = 2  # the factor by which errors must exceed earlier ones, or chance


def without_idle_dates(problem: Problem, budget: Budget) -> Problem:
    """Return the problem without the sorted columns that would mislead later on."""
    schema, X = problem.read.schema, problem.read.train.X
    if not problem.config.base.uses_preprocessing:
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
    hint = problem.hint
    if hint.single_share == SINGLE_SHARES["auto"]:
        hint = hint._replace(single_share=SINGLE_SHARES["blocks"])
    budget = budget._replace(candidates=budget.candidates[:1], enough_rows=inf)
    blind = Trials(replace(problem, hint=hint, unused=clocks), budget)
    seeing = Trials(replace(problem, hint=hint), budget)
    if not blind.holds_rows_out:
        return problem
    cheapest = {budget.candidates[0]: 1.0}
    before = blind.losses(cheapest, budget.n_rounds)
    if is_clear_gain(blind.held_out, before, seeing.losses(cheapest, budget.n_rounds)):
        return problem

    # A change in the last block or two gains too seldom to be clear.
    surprises = _surprises(blind, date=dates[0])
    if surprises[-1] > CLEARLY_MORE * surprises[:-N_RECENT].max():
        return problem
    # If days have no luck of their own, a sorted column such as tenure does no harm.
    if _surprises(seeing, date=dates[0]).mean() < CLEARLY_MORE:
        return replace(problem, unused=dates)
    return replace(problem, unused=clocks)


def _is_sorted(values: NDArray, distance: float) -> bool:
    """Tell whether the values rise or fall, but for a few strays or local disorder."""
    values = values[~np.isnan(values)]
    lag = 1 + int(distance * len(values))
    steps = values[lag:] - values[:-lag]
    n_rising, n_falling = np.sum(steps > 0), np.sum(steps < 0)
    return bool(max(n_rising, n_falling) > NEARLY_ALL * (n_rising + n_falling))


def _surprises(trials: Trials, date: int) -> Floats:
    """Return for each stretch of time how far its class shares miss the forecast.

    Each is a squared sum of errors over its variance, so chance gives about 1.
    """
    held_out, budget = trials.held_out, trials.budget
    logits = trials.logits({budget.candidates[0]: 1.0}, budget.n_rounds)
    errors = -softmax(logits[:, trials.is_judged], axis=0)
    errors[held_out.labels, held_out.rows] += 1
    errors *= held_out.weights
    parts = [part for fold in trials.folds for part in fold.held_out]
    times = np.hstack([part.X[:, date] for part in parts])[trials.is_judged]
    in_order = np.flatnonzero(~np.isnan(times))
    in_order = in_order[times[in_order].argsort(kind="stable")]
    stretches = np.array_split(errors[:, in_order], N_STRETCHES, axis=1)
    squares = np.array([np.sum(stretch.sum(axis=1) ** 2) for stretch in stretches])
    return squares * N_STRETCHES / (np.sum(errors**2) or 1)
