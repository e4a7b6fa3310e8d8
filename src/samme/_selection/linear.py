"""Try the linear candidate on the folds of a mix, to choose its penalty."""

from collections.abc import Callable
from time import thread_time

import numpy as np

from samme._algorithm.coding import centre
from samme._config.plans import Candidate
from samme._data.dataset import Part
from samme._learners.linear import LinearLearner
from samme._learners.terms import make_design
from samme._selection.fitting import candidate_config
from samme._selection.judging import Judge
from samme._selection.prepared import Problem
from samme._selection.presets import LINEAR_CANDIDATES
from samme._selection.trials import TrialKey, TrialResult, typical_length

# The share of the loss that a weaker penalty must save. It is small because on spectra,
# the first steps gain little and the later ones much.
WORTH_A_STEP = 0.002
# Rows times columns that it is fitted on, to bound time and memory, unless that leaves
# fewer rows than the second number. A linear model gains little from more.
MOST_VALUES, FEWEST_ROWS = 4_000_000, 5000


def linear_learner(problem: Problem, rows: Part) -> LinearLearner | None:
    """Return a learner on these encoded training rows, or None if no column varies.

    If they are many, it takes a sample.
    """
    per_row = max(rows.X.size // len(rows.labels), 1)  # if sparse, of stored values
    size = max(MOST_VALUES // per_row, FEWEST_ROWS)
    rows = rows.sample(size, np.random.default_rng([problem.seed, 5]))
    design = make_design(rows.X, problem.rows.encoder.schema)
    if design is None:
        return None
    return LinearLearner(
        rows=rows,
        design=design,
        n_classes=len(problem.rows.classes),
        constraints=candidate_config(problem, LINEAR_CANDIDATES[0]).constraints,
    )


def try_linear(judge: Judge, has_time: Callable[[], bool]) -> Candidate | None:
    """Weaken the penalty while the held-out loss falls, and return the best candidate.

    Its results join those of the judge's trials. Return None if time ran out before the
    first was done, or if a fold has nothing to fit.
    """
    trials, n_rounds = judge.pool.trials, judge.budget.trial_rounds
    learners, seconds = {}, dict.fromkeys(judge.pool.folds, 0.0)
    best = None
    for candidate in LINEAR_CANDIDATES:
        for fold in judge.pool.folds:
            if not has_time():
                return best
            start = thread_time()
            if fold not in learners:
                rows = trials.training_rows(fold)
                learners[fold] = linear_learner(trials.problem, rows)
            learner = learners[fold]
            member = learner.fit(candidate.C) if learner else None
            if member is None:
                return best
            train_totals = member.totals(fold.train_sample.X)
            held_out = np.vstack([member.totals(part.X) for part in fold.held_out])
            unit = typical_length(train_totals, fold.train_sample)
            seconds[fold] += thread_time() - start
            trials.results[TrialKey(candidate, n_rounds, fold)] = TrialResult(
                held_out=centre(held_out.T.copy(), axis=0) / unit,
                train_sample=train_totals / unit,
                unit=unit,
                importances=0.0,
                seconds=seconds[fold],
                work=0.0,
                ensemble=member,
            )
        if best is not None:
            judged = judge.choosing_rows({best: 1.0}, n_rounds)
            before, after = (
                judged.weights @ judge.row_losses({rival: 1.0}, n_rounds)
                for rival in (best, candidate)
            )
            if after > (1 - WORTH_A_STEP) * before:
                return best
        best = candidate
    return best
