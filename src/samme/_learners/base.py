"""What learners share: retries, and weights and seeds for rows in this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning

from samme._algorithm.loop import Member
from samme._algorithm.rules import EPSILON
from samme._algorithm.table import ClassTable
from samme._algorithm.update import Grouping, Update, normalisers
from samme._data.dataset import Part
from samme._learners.conflicts import Conflicts
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._types import Estimator, Indices
from samme._warnings import warn

MAX_SEED = np.iinfo(np.int32).max

# Members in a row that may leave the weights unchanged before boosting gives up.
RETRIES_IF_RANDOM = 100
RETRIES_IF_SEEDED = 10  # it has a random_state, which it may never use


class RefusedSample(ValueError):
    """The estimator cannot be fitted on the rows drawn, though it was on others."""

    @classmethod
    def of(cls, estimator: Estimator, error: Exception) -> "RefusedSample":
        return cls(
            f"{type(estimator).__name__} could not be fitted on a sample of the rows, "
            "so that round was dropped. Regularise it, or lower learning_rate. Its "
            f"error was: {error}"
        )


class Fit(NamedTuple):
    """A fitted member, with its outputs on the training rows."""

    fitted: Any
    seed: int
    shares: ClassTable  # its distinct outputs, as class probabilities
    grouping: Grouping  # with the boosting weights of all rows
    share_rows: Callable[[Indices], Indices]  # where in `shares` some rows have theirs


class Task(NamedTuple):
    """The rows to learn from, and how they are shown to a member."""

    train: Part
    random: np.random.RandomState
    total_weight: float = 1.0  # of the weights that a member is given
    subsample: float = 1.0
    retries: int | None = None  # in place of the learner's own number
    sample_size: float | None = None  # m: a row is drawn with chance min(1, m w)
    bounds_conflicts: bool = False


class RetryingLearner(ABC):
    """Goes on while the weights change, or the next member may differ."""

    ensemble: Ensemble
    n_rows: float
    retries: int
    n_idle = 0  # members in a row that left the weights as they were

    @property
    def is_stalled(self) -> bool:
        return self.n_idle > self.retries

    def fit(self) -> Any:
        while not self.is_stalled:
            self.n_idle += 1
            try:
                return self.attempt()
            except RefusedSample as refusal:
                warn(str(refusal), FitFailedWarning)
        return None

    @abstractmethod
    def attempt(self) -> Any: ...

    @abstractmethod
    def restart(self) -> None:
        """Go back to the starting weights."""

    @abstractmethod
    def error(self, fit: Any) -> float: ...

    @abstractmethod
    def reweight(self, fit: Any, votes: ClassTable, alpha: float) -> None: ...

    def state(self) -> list:
        """What a warm start needs, as plain data."""
        return []

    def restore(self, state: list) -> None:  # noqa: B027
        """Take back what `state` gave."""


class LocalLearner(RetryingLearner):
    """Fits members of an ensemble to one training set."""

    n_seeds = 1
    threads: Threads | None = None

    def __init__(self, ensemble: Ensemble, task: Task, retries: int) -> None:
        self.ensemble, self.task = ensemble, task
        self.X, self.labels = task.train.X, task.train.labels
        n = len(self.labels)
        # A perfect member has half a row wrong. Whole weights are numbers of repeats.
        weights = task.train.weights
        self.n_rows = float(n if (weights % 1).any() else weights.sum())
        self.n_seen = max(1, round(task.subsample * n))
        if task.retries is not None:
            retries = task.retries
        elif np.ptp(self.labels) == 0:  # every member would be the same
            retries = 0
        elif self.n_seen < n:
            retries = RETRIES_IF_RANDOM
        self.retries = retries
        self.restart()
        self.random = task.random
        self.conflicts: Conflicts | None = None

    def restart(self) -> None:
        start = self.task.train.weights
        self.weights = np.maximum(start / start.sum(), EPSILON)

    def attempt(self) -> Fit:
        seeds = [int(self.random.randint(MAX_SEED)) for _ in range(self.n_seeds)]
        return self.fit_member(self.shown(self.weights, seeds), seeds)

    def error(self, fit: Fit) -> float:
        wrong, total = fit.grouping.wrong_and_all(fit.shares)
        return wrong / total

    def reweight(self, fit: Fit, votes: ClassTable, alpha: float) -> None:
        update = Update(fit.grouping, votes, len(self.ensemble.classes))
        if found := normalisers([update.extent], alpha):
            self.weights = update.applied(self.weights, found[0], self.threads)
            self.n_idle = 0
            if self.conflicts:
                self.conflicts.bound(self.weights)

    def recall(self, member: Member) -> Fit:
        """The fit of an earlier member, given the weights of its round."""
        weights = self.shown(self.weights, [member.seed])
        return self.evaluate(member.fitted, member.seed, weights)

    def shown(self, weights: NDArray, seeds: list[int]) -> NDArray:
        """The weights as the member with these seeds gets them."""
        if self.n_seen == len(weights):
            return weights
        rng, rows = np.random.default_rng(seeds), np.flatnonzero(weights)
        size = min(self.n_seen, len(rows))
        seen = rng.choice(rows, size, replace=False, shuffle=False)
        return weights * np.bincount(seen, minlength=len(weights))

    def evaluate(self, fitted: Any, seed: int, weights: NDArray) -> Fit:
        shares, rows = self.ensemble.shares(fitted, self.X)
        grouping = Grouping.by_row(rows, self.labels, self.weights)
        return Fit(fitted, seed, shares, grouping, rows.take)

    def state(self) -> list:
        stream = self.random.get_state(legacy=False)["state"]
        return [self.weights, stream["key"], stream["pos"], self.n_idle]

    def restore(self, state: list) -> None:
        weights, key, position, self.n_idle = state
        self.weights = self.weights if weights is None else weights
        self.random = np.random.RandomState(0)
        self.random.set_state(("MT19937", key, position, 0, 0.0))

    @abstractmethod
    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        """Fit on the rows of positive weight, and give the outputs on all."""
