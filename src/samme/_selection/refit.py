"""Boost the candidates of a mix on all rows, with rounds in proportion to weight."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from time import thread_time

import numpy as np

from samme._config.plans import Candidate
from samme._data.dataset import Part
from samme._learners.base import MAX_SEED
from samme._model.ensemble import Ensemble
from samme._model.linear import LinearMember
from samme._selection.budgets import Budget
from samme._selection.fitting import candidate_learner, fit_while_wanted
from samme._selection.linear import linear_learner
from samme._selection.pooling import Mix
from samme._selection.prepared import Problem
from samme._selection.presets import LINEAR_CANDIDATES
from samme._selection.trials import typical_length
from samme._types import Floats


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    """A stretch of boosting from the starting weights, and its part in the mix."""

    candidate: Candidate
    n_rounds: int
    weight: float
    seed: int


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedRun:
    """A finished run, whose members' weights are scaled to its part in the mix."""

    candidate: Candidate
    ensemble: Ensemble | LinearMember
    n_rounds: int  # that were kept
    sample_totals: Floats  # of its votes on the training sample
    seconds: float


def refit_mix(
    problem: Problem,
    mix: Mix,
    budget: Budget,
    *,
    train: Part,
    train_sample: Part,
    on_done: Callable[[], object],
) -> list[FittedRun]:
    """Fit the runs of a mix on the encoded rows `train`. The model is their sum.

    Each run's scores are sized on `train_sample`. `on_done` is called after each.
    """
    trees = {c: weight for c, weight in mix.items() if not c.is_linear}
    planned = _share_out_rounds(problem, trees, budget)

    def fit_run(run: PlannedRun) -> FittedRun:
        """Boost one run, and scale its members to their weight in the mix."""
        start = thread_time()
        learner = candidate_learner(
            problem,
            run.candidate,
            train,
            random=np.random.RandomState(run.seed),
            threads=problem.threads.within_each(len(planned)),
            speed_up=partial(budget.speed_up, n_rounds=run.n_rounds),
        )
        fit_while_wanted(learner, run.n_rounds, lambda: not problem.threads.is_closed)
        sample = problem.rows.with_derived(train_sample, run.candidate.derived)
        totals = learner.ensemble.totals_so_far(sample.X)
        # The mix's weights are for scores of length 1, as those of the trials were.
        factor = run.weight / typical_length(totals, train_sample)
        members = [m._replace(weight=factor * m.weight) for m in learner.members]
        on_done()
        return FittedRun(
            candidate=run.candidate,
            ensemble=replace(learner.ensemble, members=members),
            n_rounds=len(members),
            sample_totals=factor * totals,
            seconds=thread_time() - start,
        )

    runs = problem.threads.map(fit_run, planned)
    for candidate in mix.keys() - trees.keys():
        runs += _refit_linear(problem, candidate, mix[candidate], train, train_sample)
    return runs


def _refit_linear(
    problem: Problem, candidate: Candidate, weight: float, train: Part, sample: Part
) -> list[FittedRun]:
    """Return the linear candidate as a run of one round, or none if it has no terms.

    It is fitted on the encoded rows `train`, and its scores are sized on `sample`
    to its `weight` in the mix.
    """
    start, learner = thread_time(), linear_learner(problem, train)
    if learner is None:
        return []
    # The solver stops early, so it must come by the same penalties as in the trials.
    for step in LINEAR_CANDIDATES[: LINEAR_CANDIDATES.index(candidate) + 1]:
        member = learner.fit(step.C)
    if member is None:
        return []
    totals = member.totals(sample.X)
    factor = weight / typical_length(totals, sample)
    run = FittedRun(
        candidate=candidate,
        ensemble=member.scaled(factor, weight),
        n_rounds=1,
        sample_totals=factor * totals,
        seconds=thread_time() - start,
    )
    return [run]


def _share_out_rounds(problem: Problem, mix: Mix, budget: Budget) -> list[PlannedRun]:
    """Return the runs of each candidate, none longer than `n_estimators`."""
    longest = problem.config.n_estimators
    rng = np.random.default_rng([problem.seed, 3])
    runs = []
    for candidate, weight in mix.items():
        n_rounds = longest
        if budget.n_runs:
            n_rounds = max(round(weight * budget.n_runs * longest), 1)
        n_runs = ceil(n_rounds / longest)
        runs += [
            PlannedRun(
                candidate=candidate,
                n_rounds=n_rounds // n_runs,
                weight=weight / n_runs,
                seed=int(seed),
            )
            for seed in rng.integers(MAX_SEED, size=n_runs)
        ]
    return runs
