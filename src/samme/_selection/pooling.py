"""Join the held-out rows of all folds, and the trials' scores on them."""

from dataclasses import dataclass
from functools import reduce
from math import ceil

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import centre
from samme._caching import cached_property
from samme._config.plans import Candidate
from samme._data.dataset import Part
from samme._data.sampling import at_most
from samme._selection.loss import WeightedLabels
from samme._selection.trial_folds import TrialFolds
from samme._selection.trials import TrialKey, TrialResult, Trials
from samme._types import Floats, Indices

Mix = dict[Candidate, float]  # the weight of each candidate; they sum to 1


@dataclass(frozen=True, kw_only=True, eq=False)
class PooledScores:
    """The weighted sum of some candidates' scores, over all folds."""

    every_held_out: Floats  # by class and row, for each row that a fold holds out
    held_out: Floats  # only for the rows of `Pool.held_out`
    with_recurring: Floats  # for the rows of `Pool.with_recurring`
    train_sample: Floats  # by row and class, for the rows of `Pool.train_sample`


class Pool:
    """The rows that the folds hold out, end to end, as one set to judge on.

    A row is *judged* only if its fold trained on enough of its class.
    """

    def __init__(self, trials: Trials, trial_folds: TrialFolds) -> None:
        self.trials, self.folds = trials, trial_folds.folds
        self.holds_rows_out = trial_folds.holds_rows_out
        self._prepared = trials.problem.rows
        self._is_single_by_row = trial_folds.is_single

        self.held_out_parts = [part for fold in self.folds for part in fold.held_out]
        self.is_judged: NDArray[np.bool_] = np.hstack(
            [f.knows_class[part.labels] for f in self.folds for part in f.held_out]
        )
        # The judged rows, and a few of the rows that the trials trained on.
        self.held_out = self._labels_of(self.held_out_parts, self.is_judged)
        self.train_sample = self._labels_of([fold.train_sample for fold in self.folds])

    @cached_property
    def judged_rows(self) -> Indices:
        """Where the rows of `held_out` lie in the distinct rows; not for X_val."""
        return np.hstack([fold.held_out_rows for fold in self.folds])[self.is_judged]

    @cached_property
    def is_single(self) -> NDArray[np.bool_] | None:
        """For each row of `held_out`, whether it was held out without its neighbours.

        It is None unless there are both such rows and whole blocks.
        """
        if not (self.holds_rows_out and self._is_single_by_row.any()):
            return None
        is_single = self._is_single_by_row[self.judged_rows]
        return is_single if 0 < is_single.sum() < len(is_single) else None

    def with_recurring(self, held_out: WeightedLabels) -> WeightedLabels:
        """Return the judged rows, and after them some for new rows that copy old ones.

        No held-out row copies a training row, so the trials' own training rows serve.
        `held_out` is the attribute of that name, which may have been reweighted.
        """
        share = self._prepared.observations.recurring
        if not share:
            return held_out
        weights = self.train_sample.weights[self._recurring_rows]
        return WeightedLabels(
            labels=np.append(
                held_out.labels, self.train_sample.labels[self._recurring_rows]
            ),
            weights=np.append(
                (1 - share) * held_out.weights, share * weights / weights.sum()
            ),
            class_prior=held_out.class_prior,
        )

    def results(self, candidate: Candidate, n_rounds: int) -> list[TrialResult]:
        """Return the candidate's result on each fold, and run any that is missing."""
        self.trials.run([candidate], self.folds, n_rounds)
        keys = (TrialKey(candidate, n_rounds, fold) for fold in self.folds)
        return [self.trials.results[key] for key in keys]

    def scores(self, mix: Mix, n_rounds: int) -> PooledScores:
        """Return the mix's scores after so many rounds of each candidate's trials."""
        held_out_terms, train_terms = [], []
        for candidate, weight in mix.items():
            results = self.results(candidate, n_rounds)
            held_out_terms.append(weight * np.hstack([r.held_out for r in results]))
            train_terms.append(weight * np.vstack([r.train_sample for r in results]))
        every_held_out = reduce(np.add, held_out_terms)
        train_sample = reduce(np.add, train_terms)
        with_recurring = held_out = every_held_out.compress(self.is_judged, axis=1)
        if self._prepared.observations.recurring:
            recurring = centre(train_sample[self._recurring_rows]).T
            with_recurring = np.hstack([held_out, recurring])
        return PooledScores(
            every_held_out=every_held_out,
            held_out=held_out,
            with_recurring=with_recurring,
            train_sample=train_sample,
        )

    @cached_property
    def _recurring_rows(self) -> Indices:
        """Enough rows of `train_sample` to weigh no more than a held-out one each."""
        share = self._prepared.observations.recurring
        n_rows = ceil(2 * share * len(self.held_out.labels))  # the share is at most 1/2
        rng = np.random.default_rng(self.trials.problem.seed)
        return at_most(n_rows, len(self.train_sample.labels), rng)

    def _labels_of(
        self, parts: list[Part], is_kept: NDArray[np.bool_] | slice = slice(None)
    ) -> WeightedLabels:
        """Return the labels and weights of the kept rows of these parts, end to end."""
        return WeightedLabels(
            labels=np.hstack([part.labels for part in parts])[is_kept],
            weights=np.hstack([part.weights for part in parts])[is_kept],
            class_prior=self._prepared.class_prior,
        )
