"""What learners share: retries, and weights and seeds for rows in this process."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import FitFailedWarning

from samme._algorithm.loop import Member, Round, paper_round
from samme._algorithm.rules import EPSILON, Rule
from samme._algorithm.table import ClassTable
from samme._data.dataset import Part
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._types import Estimator, Floats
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

    @property
    def rule(self) -> Rule:
        return self.ensemble.rule

    @abstractmethod
    def advance(self, n_rounds: int) -> list[Round]: ...

    @abstractmethod
    def restart(self) -> None:
        """Go back to the starting weights."""

    def state(self) -> list:
        """What a warm start needs, as plain data."""
        return []

    def restore(self, state: list) -> None:  # noqa: B027
        """Take back what `state` gave."""


class PaperLearner(RetryingLearner):
    """Takes one round at a time, in Python."""

    def advance(self, n_rounds: int) -> list[Round]:
        self.n_idle += 1
        try:
            fit = self.attempt()
        except RefusedSample as refusal:
            warn(str(refusal), FitFailedWarning)
            return []
        return [paper_round(self.ensemble.members, self, fit)]

    @abstractmethod
    def attempt(self) -> Any:
        """A member's `fitted`, `seed` and class `shares`."""

    @abstractmethod
    def error(self, fit: Any) -> float: ...

    @abstractmethod
    def reweight(self, fit: Any, votes: ClassTable, alpha: float) -> None: ...


class LocalLearner(RetryingLearner):
    """Fits members of an ensemble to one training set."""

    weights: Floats
    threads: Threads
    work = 0  # so far, in values read, if that is known

    def __init__(self, ensemble: Ensemble, task: Task, retries: int) -> None:
        self.ensemble, self.task, self.random = ensemble, task, task.random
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

    def restart(self) -> None:
        start = self.task.train.weights
        self.weights = np.maximum(start / start.sum(), EPSILON)

    @abstractmethod
    def replay(self, member: Member) -> Round:
        """The round of an earlier member, on today's rows."""

    def state(self) -> list:
        stream = self.random.get_state(legacy=False)["state"]
        return [self.weights, stream["key"], stream["pos"], self.n_idle]

    def restore(self, state: list) -> None:
        weights, key, position, self.n_idle = state
        if weights is not None:
            self.weights = weights
        self.random = np.random.RandomState(0)
        self.random.set_state(("MT19937", key, position, 0, 0.0))
