"""What the loop asks of a learner."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samme._trees.table import Table

MAX_SEED = np.iinfo(np.int32).max

# Members in a row that may leave the weights unchanged before boosting gives up.
RETRIES_IF_RANDOM = 100
RETRIES_IF_SEEDED = 10  # it has a random_state, which it may never use


class RefusedSample(ValueError):
    """The estimator cannot be fitted on the rows drawn, though it was on others."""


class Fit(NamedTuple):
    """A fitted member, with its outputs on the training rows.

    Rows with one output and one label form a group, and the rules work on groups: a
    tree has far fewer of them than rows.
    """

    fitted: Any
    seed: int
    weights: NDArray  # that it was fitted on; 0 for a row it did not see
    shares: Table  # its distinct outputs, as class probabilities
    groups: NDArray[np.intp]  # of each training row
    group_rows: NDArray[np.intp]  # in `shares`
    group_labels: NDArray[np.int32]

    def error(self, weights: NDArray) -> float:
        is_wrong = self.shares.top_labels()[self.group_rows] != self.group_labels
        return float(self.scaled(weights, is_wrong).sum() / weights.sum())

    def scaled(self, weights: NDArray, factors: NDArray) -> NDArray:
        """Each row's weight times the factor of its group."""
        result = factors.astype(float).take(self.groups, mode="clip")  # spares a check
        result *= weights
        return result

    def share_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where in `shares` these training rows have their outputs."""
        return self.group_rows[self.groups[rows]]


class Learner(ABC):
    """Fits any number of members to one training set."""

    n_seeds = 1
    retries = 0

    def __init__(self, labels: NDArray[np.int32], counts: NDArray | None) -> None:
        self.labels = labels
        self.counts = counts  # how many rows each row stands for, if not 1
        self.n_rows = len(labels) if counts is None else float(counts.sum(dtype=float))
        self.n_seen = len(labels)

    def subsample(self, share: float) -> None:
        """Show each member only this share of the rows."""
        self.n_seen = max(1, round(share * len(self.labels)))
        if self.n_seen < len(self.labels):
            self.retries = RETRIES_IF_RANDOM

    def fit(self, weights: NDArray, random: np.random.RandomState) -> Fit:
        seeds = [int(random.randint(MAX_SEED)) for _ in range(self.n_seeds)]
        if self.n_seen < len(weights):
            rng, rows = np.random.default_rng(seeds), np.flatnonzero(weights)
            size = min(self.n_seen, len(rows))
            seen = rng.choice(rows, size, replace=False, shuffle=False)
            weights = weights * np.bincount(seen, minlength=len(weights))
        return self.fit_member(weights, seeds)

    def own_weights(self, fit: Fit, rows: NDArray[np.intp]) -> NDArray:
        """The weight of one count of each of these rows."""
        return fit.weights[rows] / (1 if self.counts is None else self.counts[rows])

    @abstractmethod
    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        """Fit on the rows of positive weight, and give the outputs on all."""

    @abstractmethod
    def shares_without(self, fit: Fit, rows: NDArray[np.intp]) -> Table | None:
        """Each row's output had its own weight been left out, if that can be told."""
