"""Choose the mix to refit: one candidate for a plain fit, or several for a CV one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from time import monotonic

from samme._caching import cached_property
from samme._config.plans import Candidate
from samme._selection.budgets import Budget
from samme._selection.dates import without_idle_dates
from samme._selection.judging import Judge
from samme._selection.linear import try_linear
from samme._selection.mixing import LEAST_WEIGHT, best_mix, is_clearly_better
from samme._selection.pooling import Mix, Pool
from samme._selection.prepared import Problem
from samme._selection.presets import LINEAR_CANDIDATES
from samme._selection.race import run_race
from samme._selection.screening import derived_columns
from samme._selection.trial_folds import TrialFolds, make_trial_folds
from samme._selection.trials import Trials

N_ALWAYS_TRIED = 3  # candidates of a mix, however little time there is
N_RETRIED = 3  # of the heaviest candidates, with derived columns


class Search:
    """The choice of a `mix` among the budget's candidates, and the trials behind it.

    Call `keep_best` or `mix_candidates` to make the choice. Afterwards, use the
    search's own `problem`, from which misleading dates are hidden.
    """

    mix: Mix

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem = without_idle_dates(problem, budget)
        self.budget = budget
        self.deadline = inf  # on the monotonic clock
        self.on_trial_done: Callable[[], object] = lambda: None
        self.tried: list[Candidate] = []
        self.skipped: list[Candidate] = []  # for lack of time

    @cached_property
    def judge(self) -> Judge:
        """The judge of the trials. A fit that needs no trial never cuts any folds."""
        return Judge.of(self.problem, self.budget)

    def has_time(self) -> bool:
        """Tell whether the deadline is still ahead."""
        return monotonic() < self.deadline

    def keep_best(self, earlier_choice: int | None = None) -> int:
        """Give one candidate all the weight, and return its position in the budget.

        A warm start gives the position that the earlier fit chose, and needs no race.
        """
        candidates, choice = self.budget.candidates, earlier_choice or 0
        if earlier_choice is None and len(candidates) > 1:
            choice = run_race(self.judge)
            self.tried = list(candidates)
        self.mix = {candidates[choice]: 1.0}
        return choice

    def mix_candidates(
        self,
        deadline: float,
        *,
        on_start: Callable[[int], object],
        on_trial_done: Callable[[], object],
    ) -> None:
        """Try the candidates until the deadline, and give weights to the best.

        To show progress, `on_start` is told the number of folds.
        """
        self.deadline, self.on_trial_done = deadline, on_trial_done
        trial_folds = make_trial_folds(self.problem, self.budget)
        on_start(len(trial_folds.folds))
        self._try_first(self.budget.candidates[:N_ALWAYS_TRIED], trial_folds)
        self._try(self.budget.candidates[N_ALWAYS_TRIED:])
        self.mix = best_mix(self.judge, self.tried)
        if self.budget.derives_columns and self.has_time():
            self._try_derived_columns()
        if self.budget.tries_linear:
            self._try_linear()

    def _try_first(
        self, candidates: Sequence[Candidate], trial_folds: TrialFolds
    ) -> None:
        """Try these on the fold that can judge most, and on others while there is time.

        Only the folds that they all finish are used from then on.
        """
        trials, n_rounds = Trials(self.problem, self.budget), self.budget.trial_rounds
        needed = max(trial_folds.folds, key=lambda fold: fold.n_judged_classes)
        trials.run(
            candidates,
            trial_folds.folds,
            n_rounds,
            is_wanted=lambda fold: fold is needed or self.has_time(),
            on_done=self.on_trial_done,
        )
        finished = [
            fold
            for fold in trial_folds.folds
            if all(
                trials.has_run(candidate, fold, n_rounds) for candidate in candidates
            )
        ]
        self.judge = Judge(Pool(trials, replace(trial_folds, folds=finished)))
        self.tried += candidates

    def _try(self, candidates: Sequence[Candidate]) -> None:
        """Try each on every fold, and list it as `tried` or, out of time, `skipped`."""
        pool, n_rounds = self.judge.pool, self.budget.trial_rounds
        for candidate in candidates:
            pool.trials.run(
                [candidate],
                pool.folds,
                n_rounds,
                is_wanted=lambda _: self.has_time(),
                on_done=self.on_trial_done,
            )
            if all(pool.trials.has_run(candidate, f, n_rounds) for f in pool.folds):
                self.tried.append(candidate)
            else:
                self.skipped.append(candidate)

    def _try_derived_columns(self) -> None:
        """Try the heaviest candidates again with derived columns, and mix anew.

        The columns are picked on these very rows, so only a clear gain counts.
        """
        derived = derived_columns(self.judge, self.mix)
        if not derived:
            return
        heaviest = sorted(self.mix, key=lambda c: self.mix[c], reverse=True)[:N_RETRIED]
        self._try([replace(candidate, derived=derived) for candidate in heaviest])
        with_derived = best_mix(self.judge, self.tried)
        if is_clearly_better(self.judge, new=with_derived, old=self.mix):
            self.mix = with_derived

    def _try_linear(self) -> None:
        """Try the logistic regression, and mix it with the trees that have a weight.

        Trees gain more from their refit than it does, so only a clear gain counts.
        """
        linear = try_linear(self.judge, self.has_time)
        self.on_trial_done()
        if linear is None:
            if not self.has_time():
                self.skipped.append(LINEAR_CANDIDATES[0])
            return
        self.tried.append(linear)
        with_linear = best_mix(self.judge, [*self.mix, linear])
        if list(with_linear) == [linear]:  # a booster has some trees in any case
            heaviest = max(self.mix, key=lambda c: self.mix[c])
            with_linear = {heaviest: LEAST_WEIGHT, linear: 1 - LEAST_WEIGHT}
        if linear in with_linear and is_clearly_better(
            self.judge, new=with_linear, old=self.mix
        ):
            self.mix = with_linear
