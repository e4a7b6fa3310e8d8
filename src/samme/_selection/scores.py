"""The temperature at which scores give the least log loss."""

import numpy as np
from numpy.typing import NDArray

from samme._algorithm.coding import centre, n_other_classes

FLATTEST = 1e-3  # the widest gap between logits; less would lose their order


def spread(totals: NDArray, weights: NDArray) -> float:
    """The root mean square of the scores; 1 if they are all 0."""
    return float(np.average(totals.var(axis=1), weights=weights)) ** 0.5 or 1.0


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

    def expected(self, sharpness: float) -> tuple[float, float]:
        """How far the expected score is below the top one, and its variance."""
        terms = np.exp(sharpness * self.gaps)
        total = terms.sum(axis=0)
        terms *= self.gaps
        gap = terms.sum(axis=0) / total
        terms *= self.gaps
        return -self.mean(gap), self.mean(terms.sum(axis=0) / total - gap * gap)

    def log_loss(self, temperature: float) -> float:
        sharpness = self.unit / temperature
        total = np.exp(sharpness * self.gaps).sum(axis=0)
        return self.mean(np.log(total)) + sharpness * (self.top - self.own)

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
