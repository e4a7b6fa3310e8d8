"""Fit the temperature of the probabilities, with no rows held out of the model."""

from math import log2

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Round
from samme._algorithm.temperature import Scores
from samme._data.sampling import stratified_part
from samme._fit.parameters import bounded
from samme._learners.base import Fit, LocalLearner


class FixedTemperature:
    def __init__(self, temperature: float) -> None:
        self.temperature = bounded(temperature)

    def state(self) -> None: ...
    def restore(self, state: None) -> None: ...
    def __call__(self, done: Round) -> None: ...

    def at(self, stage: int) -> float:
        return self.temperature

    def stages(self, n_stages: int) -> NDArray:
        return np.full(n_stages, self.temperature)


class FittedTemperature:
    """Follows a sample of rows, giving each the votes it would get as a new row."""

    def __init__(self, learner: LocalLearner, sample: NDArray[np.intp]) -> None:
        self.learner, self.rule = learner, learner.ensemble.rule
        self.weights, self.sample = learner.task.train.weights, sample
        n_rows = len(sample) if learner.counts is None else learner.counts[sample].sum()
        self.totals = np.zeros((len(sample), self.rule.n_classes))
        self.temperatures = np.empty(0)  # fitted at rounds 1, 2, 4, 8, ...
        # The share of each target that is spread over all classes.
        self.softening = 1 / (float(n_rows) + 1)

    def state(self) -> list:
        return [self.totals.copy(), self.temperatures, self.softening]

    def restore(self, state: list) -> None:
        self.totals[:], self.temperatures, self.softening = state

    def __call__(self, done: Round) -> None:
        shares = self.learner.shares_without(done.fit, self.sample)
        if shares is not None:
            self.rule.votes(shares, done.member.weight).add_to(self.totals)
        else:
            done.votes.add_to(self.totals, done.fit.share_rows(self.sample))
            if done.number == 1:
                self.softening = max(self.softening, self._optimism(done.fit))
        if done.number.bit_count() == 1:
            self.temperatures = np.append(self.temperatures, self.fit(done.number))

    def fit(self, stage: int) -> float:
        scores = self._scores(self.totals, self.sample)
        return scores.best_temperature(self.softening, self.at(stage))

    def at(self, stage: int) -> float:
        """Carry on the growth between the last two fits up to this stage."""
        fitted = self.temperatures[: stage.bit_length()]
        if len(fitted) < 2:
            return float(fitted[0]) if len(fitted) else 1.0
        power = min(max(log2(fitted[-1] / fitted[-2]), 0), 1)
        return float(fitted[-1] * (stage / 2 ** (len(fitted) - 1)) ** power)

    def stages(self, n_stages: int) -> NDArray:
        earlier = [self.at(stage) for stage in range(1, n_stages)]
        is_fitted = n_stages.bit_count() == 1
        return np.array([*earlier, (self.at if is_fitted else self.fit)(n_stages)])

    def _scores(self, totals: NDArray, rows: NDArray) -> Scores:
        return Scores(totals, self.learner.labels[rows], self.weights[rows])

    def _optimism(self, first: Fit) -> float:
        """Measure how much surer a member is of its training rows than it should be.

        A twin of the first member is fitted without a third of the rows. The result is
        the softening with which the rows it saw ask for the same temperature as those
        it did not.
        """
        rng = np.random.default_rng(first.seed)
        labels = self.learner.labels
        unseen = stratified_part(labels, len(labels) // 3, rng)
        if not len(unseen):
            return 0.0
        weights = self.weights.copy()
        weights[unseen] = 0
        try:
            twin = self.learner.fit_to(weights, np.random.RandomState(first.seed))
        except ValueError:  # too few rows for this estimator, and so to measure
            return 0.0
        totals = np.zeros((len(labels), self.rule.n_classes))
        self.rule.votes(twin.shares, 1.0).add_to(totals, twin.group_rows[twin.groups])
        honest = self._scores(totals[unseen], unseen)
        temperature = honest.best_temperature(1 / (len(unseen) + 1), 1.0)
        seen = np.flatnonzero(weights)
        return self._scores(totals[seen], seen).softening_for(temperature)
