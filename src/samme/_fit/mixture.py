"""One fit of a CV estimator, and what it tells of its search."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from tqdm import tqdm

from samme._data.target import log_class_weights
from samme._fit.training import calibrated_model
from samme._model.model import Model
from samme._selection.budgets import budget_for
from samme._selection.dates import without_idle_dates
from samme._selection.neighbours import compare, report
from samme._selection.problem import Problem
from samme._selection.procedure import N_RETRIED, Mix
from samme._selection.trials import Trials
from samme._types import Floats


def fit_mix(problem: Problem, deadline: float) -> tuple[Mix, Model]:
    config, budget = problem.config, budget_for(problem.config, is_cv=True)
    trials = Trials(without_idle_dates(problem, budget), budget)
    schema, classes, train, _ = trials.problem.data
    n_candidates = len(budget.candidates) + N_RETRIED * budget.derives
    most_fits = n_candidates * (len(trials.folds) + 1) + budget.n_runs
    is_quiet = not config.verbose or sys.stderr is None  # as under pythonw
    with tqdm(None, config.rule.name, most_fits, unit="fit", disable=is_quiet) as bar:
        mix = Mix(trials, deadline, bar.update)
        bar.update(most_fits - bar.n)
    comparison = compare(trials, mix.weights, budget.n_rounds)
    report(comparison, verbose=config.verbose)
    totals = train.class_totals(len(classes))
    model = calibrated_model(
        mix.ensemble,
        replace(schema, derived=mix.derived),
        [mix.calibration] * len(mix.ensemble.members),
        budget.has_intercepts,
        log_class_weights(config.class_weight, classes, totals),
    )
    return mix, model.with_classes_ruled_out()


def results(mix: Mix) -> dict[str, list | NDArray]:
    trials, names = mix.trials, mix.trials.problem.read.schema.names
    n_rounds, rows = trials.budget.n_rounds, []
    for own in mix.tried:
        runs = [run for run in mix.runs if run.candidate == own]
        seconds = trials.scores({own: 1}, n_rounds).seconds
        rows.append(
            {
                "candidate": own.name,
                "derived_columns": ", ".join(c.name(names) for c in own.derived),
                "learning_rate": own.rate,
                "loss": trials.held_out.weights @ trials.losses({own: 1}, n_rounds),
                "weight": mix.weights.get(own, 0.0),
                "rounds": sum(len(run.ensemble.members) for run in runs),
                "time": seconds + sum(run.seconds for run in runs),
            }
        )
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {k: v if isinstance(v[0], str) else np.array(v) for k, v in columns.items()}


def out_of_fold(mix: Mix, model: Model) -> Floats:
    """By the row as given. One that several splits hold out gets their mean."""
    trials, problem = mix.trials, mix.trials.problem
    given = problem.read.train
    totals = np.zeros((given.n_given, len(problem.read.classes)))
    if trials.holds_rows_out:
        logits = [trials.logits(mix.weights, trials.budget.n_rounds)]
        positions = [part.positions for fold in trials.folds for part in fold.held_out]
        large = [fold for fold in trials.folds if len(fold.unscored_rows)]
        logits += problem.threads.map(
            partial(trials.unscored_logits, mix.weights), large
        )
        positions += [problem.distinct.positions[fold.unscored_rows] for fold in large]
        p = softmax(np.hstack(logits).T + model.log_class_weights, axis=1)
        np.add.at(totals, np.hstack(positions), p)
        originals = problem.observed.originals(len(given.labels))
        totals[given.positions] = totals[given.positions[originals]]
    with np.errstate(invalid="ignore"):
        return totals / totals.sum(axis=1, keepdims=True)
