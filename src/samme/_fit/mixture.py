"""One fit of a CV estimator: search for a mix, refit it and calibrate it."""

import sys
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from samme._algorithm.loop import NoBetterThanChance
from samme._data.dataset import Dataset, Part
from samme._data.target import log_class_weights
from samme._fit.training import calibrated_model
from samme._model.ensemble import Ensemble
from samme._model.linear import LinearMember
from samme._model.model import Model
from samme._selection.budgets import cv_budget
from samme._selection.calibration import match_moments, score_moments, target_moments
from samme._selection.loss import prior_weights
from samme._selection.neighbours import report
from samme._selection.prepared import Problem
from samme._selection.refit import FittedRun, refit_mix
from samme._selection.search import N_RETRIED, Search


@dataclass(frozen=True, kw_only=True)
class FittedMix:
    """A CV estimator's model, with the search and the runs that it came from."""

    model: Model
    search: Search
    runs: list[FittedRun]


def fit_mix(problem: Problem, deadline: float) -> FittedMix:
    """Search until the `deadline` on the monotonic clock, and refit the best mix."""
    config, budget = problem.config, cv_budget(problem.config)
    is_quiet = not config.verbose or sys.stderr is None  # as under pythonw
    with tqdm(
        desc=config.rule.name,
        total=len(budget.candidates),
        unit="fit",
        disable=is_quiet,
    ) as bar:

        def announce(n_folds: int) -> None:
            """Give the bar the most fits that a search on so many folds takes."""
            n_trials = len(budget.candidates) + (
                N_RETRIED if budget.derives_columns else 0
            )
            n_fits = n_trials * (n_folds + 1) + budget.n_runs + budget.tries_linear
            bar.reset(total=n_fits)

        search = Search(problem, budget)
        search.mix_candidates(deadline, on_start=announce, on_trial_done=bar.update)
        if not search.has_time():  # so that the refit is short too
            budget = replace(budget, n_runs=min(budget.n_runs, 1))
        data = search.problem.rows.for_members()
        train_sample = data.train.take_sample(search.problem.draw_train_sample())
        runs = refit_mix(
            search.problem,
            search.mix,
            budget,
            train=data.train,
            train_sample=train_sample,
            on_done=bar.update,
        )
        if not is_quiet:  # the total was only a bound
            bar.update(bar.total - bar.n)
    model = _model_of(runs, search, data, train_sample)
    report(search.judge.comparison(search.mix, budget.trial_rounds), config.verbose)
    return FittedMix(model=model, search=search, runs=runs)


def _model_of(
    runs: list[FittedRun], search: Search, data: Dataset, train_sample: Part
) -> Model:
    """Return the calibrated sum of the runs, which were fitted on `data`.

    Their totals are known on `train_sample`.
    """
    boosted = [run.ensemble for run in runs if isinstance(run.ensemble, Ensemble)]
    linear = [run.ensemble for run in runs if isinstance(run.ensemble, LinearMember)]
    members = [member for ensemble in boosted for member in ensemble.members]
    if not members:
        raise NoBetterThanChance(
            "No candidate has a member that is better than chance. Use a stronger "
            "estimator, or features that say more about the class."
        )
    budget, problem = search.budget, search.problem
    measured = score_moments(
        totals=np.sum([run.sample_totals for run in runs], axis=0),
        weights=prior_weights(
            train_sample.labels, train_sample.weights, problem.rows.class_prior
        ),
        has_intercepts=budget.has_intercepts,
    )
    target = target_moments(search.judge, search.mix, budget.trial_rounds)
    # Members of the user's own columns can read the wider matrix as it is.
    derived = max((run.candidate.derived for run in runs), key=len)
    widest = max(boosted, key=lambda ensemble: getattr(ensemble, "n_features", 0))
    class_totals = data.train.class_totals(len(data.classes))
    model = calibrated_model(
        ensemble=replace(widest, members=members),
        schema=replace(data.schema, derived=derived),
        stages=[match_moments(measured, target)] * len(members),
        has_intercepts=budget.has_intercepts,
        log_class_weights=log_class_weights(
            problem.config.class_weight, data.classes, class_totals
        ),
    )
    return replace(model, linear_members=tuple(linear)).with_classes_ruled_out()
