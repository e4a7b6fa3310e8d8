"""Step 4. Boost the candidates that have a weight on all rows, in runs.

Each run begins from the starting weights, and the model is the sum of the runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from time import thread_time
from typing import NamedTuple

import numpy as np

from samme._algorithm.loop import Control, Member, Rounds, boost
from samme._config.bases import Candidate
from samme._data.dataset import Part
from samme._learners.base import MAX_SEED
from samme._model.ensemble import Ensemble
from samme._selection.budgets import Budget
from samme._selection.trials import Trials, Weights, boosted, typical_length
from samme._threads import Threads
from samme._types import Floats


class Runs:
    """Of one candidate. A run ends only when the next member is asked for, so that
    nothing is decided by the number of rounds.
    """

    def __init__(self, length: int, gains_by_doubling: Callable[[int], bool]) -> None:
        """With a length of 0 there is one run, however long."""
        self.length, self.is_settled = length, False
        self.gains_by_doubling = gains_by_doubling

    def state(self) -> list:
        return [self.length, self.is_settled]

    def restore(self, state: list) -> None:
        self.length, self.is_settled = state

    def boost(
        self,
        members: list[Member],
        learner: Rounds,
        n_rounds: int,
        controls: Sequence[Control],
        is_stepwise: bool = False,
    ) -> str:
        while True:
            n, end = len(members), n_rounds
            if self.length and 0 < n < n_rounds and n % self.length == 0:
                self.is_settled = self.is_settled or not self.gains_by_doubling(n)
                if self.is_settled:
                    learner.restart()
                else:
                    self.length *= 2
            if self.length:
                end = min(end, (n // self.length + 1) * self.length)
            reason = boost(members, learner, end, controls, is_stepwise)
            if reason != "n_estimators" or len(members) >= n_rounds:
                return reason


class Run(NamedTuple):
    """Of a mix. Its members' weights are scaled to its part in that."""

    candidate: Candidate
    ensemble: Ensemble
    totals: Floats  # on the followed rows
    seconds: float


def refit_mix(
    trials: Trials,
    weights: Weights,
    budget: Budget,
    followed: Part,
    report: Callable[[], object],
) -> list[Run]:
    """The budget's runs are shared out by weight."""
    problem, length, tasks = trials.problem, trials.problem.config.n_estimators, []
    rng, train = np.random.default_rng([problem.seed, 3]), problem.data.train
    for candidate, weight in weights.items():
        n_rounds = max(round((weight * budget.n_runs or 1) * length), 1)
        n_runs = ceil(n_rounds / length)
        own = candidate, n_rounds // n_runs, weight / n_runs
        tasks += [(*own, int(seed)) for seed in rng.integers(MAX_SEED, size=n_runs)]

    def run(candidate: Candidate, n_rounds: int, weight: float, seed: int) -> Run:
        start, rows = thread_time(), problem.extended(train, candidate)
        plan = problem.plan(candidate, rows)
        plan = plan.faster(budget.speed_up(plan.rule.learning_rate, n_rounds))
        random = np.random.RandomState(seed)
        learner = problem.learner(candidate, plan, rows, random, Threads(1))
        ensemble = boosted(learner, n_rounds, problem)
        totals = ensemble.totals_so_far(problem.extended(followed, candidate).X)
        factor = weight / typical_length(totals, followed)
        members = [m._replace(weight=factor * m.weight) for m in ensemble.members]
        report()
        scaled = replace(ensemble, members=members)
        return Run(candidate, scaled, factor * totals, thread_time() - start)

    return problem.threads.map(lambda task: run(*task), tasks)
