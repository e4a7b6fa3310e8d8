"""Fit the temperature of the probabilities, with no rows held out of the model."""

from math import log2

import numpy as np
from numpy.typing import NDArray

from samme._boosting import Round
from samme._checkpoint import Calibration
from samme._coding import centre, rivals
from samme._learners.protocol import Fit, Learner
from samme._rules import Rule
from samme._sampling import stratified_part

FLATTEST = 1e-3  # the widest gap between logits; less would lose their order


class Thermometer:
    """Follows a sample of rows, giving each the votes it would get as a new row."""

    def __init__(
        self,
        learner: Learner,
        rule: Rule,
        weights: NDArray,
        sample: NDArray[np.intp],
    ) -> None:
        self.learner, self.rule = learner, rule
        self.weights, self.sample = weights, sample
        n_rows = len(sample) if learner.counts is None else learner.counts[sample].sum()
        self.totals = np.zeros((len(sample), rule.n_classes))
        self.temperatures = np.empty(0)
        self.softening = 1 / (float(n_rows) + 1)

    def restore(self, state: Calibration) -> None:
        self.totals[:], self.temperatures, self.softening = state

    def state(self) -> Calibration:
        return Calibration(self.totals.copy(), self.temperatures, self.softening)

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

    def _scores(self, totals: NDArray, rows: NDArray) -> "Scores":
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
            twin = self.learner.fit(weights, np.random.RandomState(first.seed))
        except ValueError:  # too few rows for this estimator, and so to measure
            return 0.0
        totals = np.zeros((len(labels), self.rule.n_classes))
        self.rule.votes(twin.shares, 1.0).add_to(totals, twin.group_rows[twin.groups])
        honest = self._scores(totals[unseen], unseen)
        temperature = honest.best_temperature(1 / (len(unseen) + 1), 1.0)
        seen = np.flatnonzero(weights)
        return self._scores(totals[seen], seen).softening_for(temperature)


class Scores:
    """Scores of labelled rows, and the log loss as a function of their temperature.

    The loss is convex in the sharpness b of softmax(b f). Its slope is the expected
    score under those probabilities less that under the targets.
    """

    def __init__(self, totals: NDArray, labels: NDArray, weights: NDArray) -> None:
        self.weights = weights / weights.sum()
        scores = centre(totals).T.copy()  # sums over classes then run along rows
        spread = float(np.ptp(scores)) or 1.0
        scores /= spread
        self.unit = spread / rivals(len(scores))  # the temperature at b = 1
        top = scores.max(axis=0)
        self.gaps = scores - top
        self.top = self.mean(top)
        self.own = self.mean(scores[labels, np.arange(len(labels))])

    def mean(self, values: NDArray) -> float:
        return float((values * self.weights).sum())

    def expected(self, sharpness: float) -> tuple[float, float]:
        """How far the expected score is below the top one, and its variance."""
        terms = np.exp(sharpness * self.gaps)
        total = terms.sum(axis=0)
        terms *= self.gaps
        gap = terms.sum(axis=0) / total
        terms *= self.gaps
        return -self.mean(gap), self.mean(terms.sum(axis=0) / total - gap * gap)

    def softening_for(self, temperature: float) -> float:
        shortfall, _ = self.expected(self.unit / temperature)
        return 1 - (self.top - shortfall) / self.own if self.own > 0 else 0.0

    def best_temperature(self, softening: float, guess: float) -> float:
        if self.own <= 1e-9:  # the scores say nothing about the labels
            return self.unit / FLATTEST
        wanted = self.top - (1 - softening) * self.own
        sharpness = min(max(self.unit / guess, 1.0), 100.0)
        for _ in range(100):
            # Newton's method on the logarithm of the shortfall, which is convex for
            # large b and nearly straight.
            shortfall, variance = self.expected(sharpness)
            step = -sharpness
            if variance > 0 and shortfall > 0:
                step = np.log(shortfall / wanted) * shortfall / variance
            sharpness = max(sharpness + step, sharpness / 4, FLATTEST)
            if abs(step) < 1e-5 * sharpness or sharpness == FLATTEST:
                break
        return self.unit / sharpness
