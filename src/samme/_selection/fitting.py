"""Fit a candidate. Trials, refits, `compat` and clusters all boost through here."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from samme._algorithm.loop import Control, Learner, NoBetterThanChance, Round, boost
from samme._config.config import Config
from samme._config.plans import Candidate, Plan, TableShape, make_plan
from samme._data.dataset import Part
from samme._learners.base import LocalLearner
from samme._learners.setup import make_learner
from samme._selection.prepared import Problem
from samme._selection.runs import RunSchedule
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable


def candidate_config(problem: Problem, candidate: Candidate) -> Config:
    """Return the config, with constraints for every column that the trees read."""
    schema = replace(problem.rows.encoder.schema, derived=candidate.derived)
    if not schema.sources:
        return problem.config
    n_columns = problem.rows.ordinal_encoded.train.X.shape[1]
    constraints = problem.config.constraints.extended(n_columns, schema.sources)
    return replace(problem.config, constraints=constraints)


def candidate_plan(
    problem: Problem, candidate: Candidate, rows: Part, n_rows: int | None = None
) -> Plan:
    """Return the candidate's estimator and rule for these training rows.

    If they are a sample of the table that it will be fitted on, give that one's
    `n_rows`.
    """
    class_sizes = np.bincount(rows.labels)
    shape = TableShape(
        n_rows=n_rows or len(rows.labels),
        n_features=getattr(rows.X, "shape", (0,))[-1],  # a list of texts has none
        n_classes=len(problem.rows.classes),
        rarer_share=float(1 - class_sizes.max() / class_sizes.sum()),
    )
    return make_plan(problem.config, candidate, shape)


def candidate_learner(
    problem: Problem,
    candidate: Candidate,
    rows: Part,
    *,
    random: np.random.RandomState,
    threads: Threads,
    speed_up: Callable[[float], float] | None = None,
    weight_share: float = 1.0,
    binned: BinnedTable | None = None,
) -> LocalLearner:
    """Return a learner of the candidate on these encoded rows, with no members yet.

    `speed_up` gives the factor on a learning rate that makes up for few rounds. The
    rows hold `weight_share` of the weight of all. `binned` has them binned already.
    """
    rows = problem.rows.with_derived(rows, candidate.derived)
    plan = candidate_plan(problem, candidate, rows)
    if speed_up is not None:
        plan = plan.faster(speed_up(plan.rule.learning_rate))
    weight_of_all = float(problem.rows.ordinal_encoded.train.weights.sum())
    return make_learner(
        config=candidate_config(problem, candidate),
        plan=plan,
        train=rows,
        classes=problem.rows.classes,
        total_weight=weight_share * weight_of_all,
        random=random,
        threads=threads,
        binned=binned,
    )


def fit_candidate(
    learner: Learner,
    n_rounds: int,
    *,
    controls: Sequence[Control] = (),
    schedule: RunSchedule | None = None,
    is_stepwise: bool = False,
) -> str:
    """Boost until the learner has `n_rounds` members, and return why it stopped.

    The `schedule` says when the weights go back to their start. For the `controls` and
    `is_stepwise`, see `boost`.
    """
    while True:
        end = n_rounds
        if schedule is not None and len(learner.members) < n_rounds:
            if schedule.starts_again(len(learner.members)):
                learner.restart()
            end = min(n_rounds, schedule.end_of_run(len(learner.members)))
        reason = boost(learner, end, controls, is_stepwise)
        if reason != "n_estimators" or len(learner.members) >= n_rounds:
            return reason


def fit_while_wanted(
    learner: Learner, n_rounds: int, is_wanted: Callable[[], bool]
) -> None:
    """Boost one of several fits, which may be given up or keep no member at all."""

    def stop_if_unwanted(_: Round) -> str | None:
        """Return a reason to stop once the fit is no longer wanted."""
        return None if is_wanted() else "unwanted"

    with suppress(NoBetterThanChance):
        fit_candidate(learner, n_rounds, controls=[stop_if_unwanted])
