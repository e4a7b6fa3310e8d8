"""Fit the temperature with no rows held out of the model."""

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.loop import Round
from samme._data.arrays import indices
from samme._data.copies import Observations
from samme._learners.base import Fit, LocalLearner
from samme._selection.folds import stratified_part
from samme._selection.scores import Scores
from samme._selection.temperature import FittedTemperature
from samme._trees.predicting.leave_one_out import shares_without


class LeaveOneOutTemperature(FittedTemperature):
    """Follows a sample of observations, giving each the votes it would get if new."""

    def __init__(
        self,
        learner: LocalLearner,
        observations: Observations,
        sample: NDArray[np.intp],
    ) -> None:
        super().__init__()
        self.learner, self.rule = learner, learner.ensemble.rule
        self.observations, self.sample = observations, sample
        self.rows = observations.rows[sample]
        self.totals = np.zeros((len(sample), self.rule.n_classes))
        # The share of each target that is spread over all classes.
        self.softening = 1 / (len(sample) + 1)
        # Then nothing may depend on the order or number of rows, or repeats would
        # differ from whole weights.
        self.is_weighted = (
            observations.sets is not None or np.ptp(observations.weights) > 0
        )

    def state(self) -> list:
        return [self.totals.copy(), self.temperatures, self.softening]

    def restore(self, state: list) -> None:
        self.totals[:], self.temperatures, self.softening = state

    def __call__(self, done: Round) -> None:
        if found := self.learner.leaves(done.fit, self.rows):
            tree, leaves = found
            if self.is_weighted:
                tree = tree._replace(
                    count=(tree.weight / tree.weight[0]).astype(np.float32)
                )
            own = self.observations.gather(done.fit.weights, self.sample)
            shares = shares_without(tree, leaves, self.learner.labels[self.rows], own)
            self.rule.votes(shares, done.member.weight).add_to(self.totals)
        else:
            done.votes.add_to(self.totals, done.fit.share_rows(self.rows))
            if done.number == 1:
                self.softening = max(self.softening, self._optimism(done.fit))
        super().__call__(done)

    def fit(self, stage: int) -> float:
        scores = self._scores(self.totals, self.sample)
        return scores.best_temperature(self.softening, self.at(stage))

    def _scores(self, totals: NDArray, chosen: NDArray) -> Scores:
        rows = self.observations.rows[chosen]
        weights = self.observations.weights[chosen]
        return Scores(totals, self.learner.labels[rows], weights)

    def _optimism(self, first: Fit) -> float:
        """Measure how much surer a member is of its training rows than it should be.

        A twin of the first member is fitted without a third of the rows. The result is
        the softening with which the rows it saw ask for the same temperature as those
        it did not.
        """
        rows, weights, keys, *_ = self.observations
        labels, rng = self.learner.labels[rows], np.random.default_rng(first.seed)
        order = np.lexsort((labels, keys)) if self.is_weighted else indices(len(rows))
        drawn = stratified_part(
            labels[order], len(rows) // 3, rng.permutation(len(rows))
        )
        unseen = order[drawn]
        if not len(unseen):
            return 0.0
        weights = weights.copy()
        weights[unseen] = 0
        by_row = self.observations.spread(weights, self.learner.task.train.weights)
        try:
            twin = self.learner.fit_to(by_row, np.random.RandomState(first.seed))
        except ValueError:  # too few rows for this estimator, and so to measure
            return 0.0
        totals = np.zeros((len(rows), self.rule.n_classes))
        self.rule.votes(twin.shares, 1.0).add_to(totals, twin.share_rows(rows))
        honest = self._scores(totals[unseen], unseen)
        temperature = honest.best_temperature(1 / (len(unseen) + 1), 1.0)
        seen = np.flatnonzero(weights)
        return self._scores(totals[seen], seen).softening_for(temperature)
