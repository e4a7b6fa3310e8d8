"""The scale and the intercepts that make held-out scores into the best probabilities.

The logits are `scale * scores + intercepts`. The intercepts are a multiple of the
logarithms of the class shares, plus a small amount for each class. All three are held
near their usual values by priors, which count where rows are few.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from samme._algorithm.coding import centre
from samme._data.dataset import Part
from samme._types import Floats

USUAL_SCALE = 0.35  # of scores whose root mean square length is 1
SCALE_SHAPE = 0.3  # how firmly its prior holds it there, and so above 0
MULTIPLE_DEVIATION, CLASS_DEVIATION = 1.0, 0.1  # those of the other two priors
N_BLOCKS = 48


class Yardstick:
    """Measures a model's scores on its training rows by two numbers.

    Giving the full fit's logits the same two as a trial's carries its calibration over.
    """

    def __init__(self, shares: Floats) -> None:
        log_shares = centre(np.log(_positive(shares)))
        # Shorter where the classes are of about one size, and the lean would be noise.
        self.direction = log_shares / np.sqrt(log_shares @ log_shares + 0.1)

    def measure(self, totals: Floats, weights: Floats) -> tuple[float, float]:
        """How far the scores lean to the common classes, and their spread about that.

        The spread has a little of the lean in it, in case the scores hardly vary.
        """
        lean = float(weights @ totals @ self.direction / weights.sum())
        explained = lean**2 * (2 - float(self.direction @ self.direction))
        return lean, max(
            mean_square(totals, weights) - 0.98 * explained, 0
        ) ** 0.5 or 1.0

    def summary(self, calibration: Floats, scores: Floats, weights: Floats) -> Floats:
        """The spread of a trial's logits on its training rows, then their offsets."""
        scale, (lean, spread) = calibration[0], self.measure(scores, weights)
        return np.append(
            scale * spread, scale * lean * self.direction + calibration[1:]
        )

    def carried(self, measures: Floats, summaries: Floats) -> tuple[Floats, Floats]:
        """For each pair, what makes (scores + offsets) / divisor like the logits."""
        leans, spreads = measures.T
        divisors = spreads / summaries[:, 0]
        offsets = divisors[:, None] * summaries[:, 1:]
        return divisors, offsets - np.outer(leans, self.direction)


def mean_square(totals: Floats, weights: Floats) -> float:
    """Of the lengths of the rows' scores, which are their totals less the mean."""
    n_classes = totals.shape[1]
    squares = np.square(totals) @ np.ones(n_classes)  # far quicker than a sum
    squares -= np.square(totals @ np.ones(n_classes)) / n_classes
    return max(float(weights @ squares / weights.sum()), 0) if n_classes > 1 else 0


def typical_length(totals: Floats, weights: Floats) -> float:
    """Dividing by it makes the scores of different ensembles alike in size."""
    return mean_square(totals, weights) ** 0.5 or 1.0


def _positive(shares: Floats) -> Floats:
    """A class whose rows all have weight 0 is taken to be far rarer than any other."""
    shares = np.where(shares > 0, shares, 1e-3 * shares[shares > 0].min()).clip(1e-9)
    return shares / shares.sum()


class ScoredLabels:
    """The labels of the rows that are scored, weighted to give the classes `shares`."""

    def __init__(
        self,
        sides: list[list[Part]],
        side_weights: Sequence[float],
        shares: Floats,
        n_rows: float = 0,
    ) -> None:
        """Only the first side is held out, and is evidence, as of `n_rows` rows."""
        self.n_held_out = n_rows or sum(len(part.labels) for part in sides[0])
        labels = np.concatenate([part.labels for side in sides for part in side])
        by_side = [np.concatenate([part.weights for part in side]) for side in sides]
        pairs = zip(side_weights, by_side, strict=True)
        weights = np.concatenate([total * own / own.sum() for total, own in pairs])
        totals = np.bincount(labels, weights, len(shares))
        self.labels, self.rows = labels, np.arange(len(labels))
        self.shares, self.is_absent = _positive(shares), totals == 0
        self.own_weights = weights / totals[labels] * self.shares[labels]
        self.weights = self.own_weights / self.own_weights.sum()

    def log_losses(self, logits: Floats) -> Floats:
        """Of each row, from logits by class and row."""
        logits = logits - logits.max(axis=0)
        return np.log(np.exp(logits).sum(axis=0)) - logits[self.labels, self.rows]

    def mean_own(self, scores: Floats) -> float:
        """The mean score of the right class. One with no row may be that of any."""
        absent = self.shares[self.is_absent] @ scores[self.is_absent] @ self.weights
        return float(self.own_weights @ scores[self.labels, self.rows] + absent)

    def loss_and_slopes(
        self, scores: Floats, own: Floats, scales: Floats, intercepts: Floats
    ) -> tuple[float, Floats, Floats]:
        """The mean log loss of a sum of scaled scores, and its slopes in the scales and
        the intercepts. `scores` is by candidate, class and row; `own` has `mean_own`s.
        """
        flat = scores.reshape(len(scales), -1)
        terms = np.dot(scales, flat).reshape(len(intercepts), -1)
        terms += intercepts[:, None]
        top = terms.max(axis=0)
        totals = np.exp(np.subtract(terms, top, out=terms), out=terms).sum(axis=0)
        terms *= self.weights / totals  # now the weighted probabilities
        loss = self.weights @ (top + np.log(totals)) - scales @ own
        by_scale, by_class = flat @ terms.ravel() - own, terms.sum(axis=1) - self.shares
        return float(loss - self.shares @ intercepts), by_scale, by_class

    def gain(self, before: Floats, after: Floats) -> tuple[float, float]:
        """The fall in the mean of the rows' losses, and its standard error.

        That comes from blocks of neighbouring rows, whose luck may be shared.
        """
        mean = float(self.weights @ (before - after))
        blocks = self.rows * N_BLOCKS // len(self.rows)
        excess = np.bincount(blocks, self.weights * (before - after - mean))
        return mean, float(np.linalg.norm(excess))


def calibrate(scores: Floats, labels: ScoredLabels, scale: float = 0) -> Floats:
    """The most probable scale, and then intercepts, for scores by class and row.

    A `scale` that is given is kept.
    """
    n_rows, shares = labels.n_held_out, labels.shares
    log_shares, own = centre(np.log(shares)), np.array([labels.mean_own(scores)])
    # The unknowns: the logarithm of the scale, the multiple less 1, and the amounts.
    precisions = np.r_[0, MULTIPLE_DEVIATION**-2, [CLASS_DEVIATION**-2] * len(shares)]
    # In these units the loss is about as curved in each, which saves steps.
    sizes = np.r_[1, shares @ (log_shares - shares @ log_shares) ** 2, shares]
    units = (1 + precisions + n_rows * sizes / 4) ** -0.5

    def calibration(unknowns: Floats) -> Floats:
        intercepts = (1 + unknowns[1]) * log_shares + unknowns[2:]
        return np.append(USUAL_SCALE * np.exp(unknowns[0]), centre(intercepts))

    def loss_and_slopes(steps: Floats) -> tuple[float, Floats]:
        scale, intercepts = np.split(calibration(unknowns := units * steps), [1])
        loss, by_scale, by_class = labels.loss_and_slopes(
            scores, own, scale, intercepts
        )
        slopes = np.concatenate([scale * by_scale, [log_shares @ by_class], by_class])
        # The scale has a gamma prior, and the others normal ones.
        pulls, ratio = precisions * unknowns, scale[0] / USUAL_SCALE
        penalty = SCALE_SHAPE * (ratio - unknowns[0]) + pulls @ unknowns / 2
        pulls[0] = SCALE_SHAPE * (ratio - 1)
        return n_rows * loss + penalty, units * (n_rows * slopes + pulls)

    limits = np.log([scale / USUAL_SCALE] * 2 if scale else [1e-8, 1e4]) / units[0]
    best = minimize(
        loss_and_slopes,
        np.r_[-np.log(USUAL_SCALE), np.zeros(len(units) - 1)] / units,
        jac=True,
        bounds=[tuple(limits)] + [(None, None)] * (len(units) - 1),
        options={"gtol": 0.05, "ftol": 0},  # a twentieth of a standard error
    )
    return calibration(units * best.x)


def proportions(scores: Floats, labels: ScoredLabels) -> Floats:
    """Of the mix with the least log loss, for scores by candidate, class and row.

    They are all 0 if no candidate says anything about the labels.
    """
    n_rows, (n, n_classes, _) = labels.n_held_out, scores.shape
    own = np.array([labels.mean_own(candidate) for candidate in scores])
    usual = np.r_[np.zeros(n), centre(np.log(labels.shares))]
    units = np.r_[np.ones(n), (labels.shares + 1 / n_rows) ** -0.5 / n_classes**0.5]

    def loss_and_slopes(steps: Floats) -> tuple[float, Floats]:
        # A weak prior spreads the weight over candidates that the rows cannot part.
        change, pull = units * steps, 1 / n_rows
        scales, intercepts = np.split(usual + change, [n])
        loss, *slopes = labels.loss_and_slopes(scores, own, scales, intercepts)
        slope = np.concatenate(slopes) + pull * change
        return loss + pull * change @ change / 2, units * slope

    best = minimize(
        loss_and_slopes,
        np.r_[np.full(n, 1 / n), np.zeros(n_classes)],
        jac=True,
        bounds=[(0, None)] * n + [(None, None)] * n_classes,
        options={"ftol": 1e-6},
    )
    return best.x[:n] / (best.x[:n].sum() or 1)
