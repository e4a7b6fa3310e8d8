"""The temperature at which scores give the least log loss."""

from functools import cache
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from samme._algorithm.coding import centre, n_other_classes

FLATTEST = 1e-3  # the widest gap between logits; less would lose their order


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
        self.unit = spread / n_other_classes(len(scores))  # the temperature at b = 1
        top = scores.max(axis=0)
        self.gaps = scores - top
        self.top = self.mean(top)
        self.own = self.mean(scores[labels, np.arange(len(labels))])

    def mean(self, values: NDArray) -> float:
        return float((values * self.weights).sum())

    def shortfall(self, sharpness: float) -> float:
        """How far the expected score is below the top one."""
        terms = np.exp(sharpness * self.gaps)
        return -self.mean((terms * self.gaps).sum(axis=0) / terms.sum(axis=0))

    def softening_for(self, temperature: float) -> float:
        shortfall = self.shortfall(self.unit / temperature)
        return 1 - (self.top - shortfall) / self.own if self.own > 0 else 0.0

    def best_temperature(self, softening: float, guess: float) -> float:
        if self.own <= 1e-9:  # the scores say nothing about the labels
            return self.unit / FLATTEST
        wanted = self.top - (1 - softening) * self.own

        @cache
        def excess(sharpness: float) -> float:
            """It falls with the sharpness, in a nearly straight line."""
            return log(max(self.shortfall(sharpness) / wanted, 1e-300))

        low, high = FLATTEST, min(max(self.unit / guess, 1.0), 100.0)
        while excess(high) > 0:
            low, high = high, 2 * high
        if excess(low) <= 0:
            return self.unit / low
        return self.unit / brentq(excess, low, high, rtol=1e-11)
