"""What learners share: retries, and weights and seeds for rows in this process."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from sklearn.exceptions import FitFailedWarning

from samme._algorithm.loop import Member, MemberFit, Round, paper_round
from samme._algorithm.rules import EPSILON, Rule
from samme._algorithm.table import ClassTable
from samme._data.dataset import Part
from samme._model.ensemble import Ensemble
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Estimator, Floats
from samme._warnings import warn

Fit = TypeVar("Fit", bound=MemberFit)

MAX_SEED = np.iinfo(np.int32).max

# Members in a row that may leave the weights unchanged before boosting gives up.
RETRIES_IF_RANDOM = 100
RETRIES_IF_SEEDED = 10  # it has a random_state, which it may never use


class RefusedSample(ValueError):
    """The estimator cannot be fitted on the rows drawn, though it was on others."""

    @classmethod
    def of(cls, estimator: Estimator, error: Exception) -> "RefusedSample":
        """Return the refusal that stands for this error of the estimator's fit."""
        return cls(
            f"{type(estimator).__name__} could not be fitted on a sample of the rows, "
            "so that round was dropped. Regularise it, or lower learning_rate. Its "
            f"error was: {error}"
        )


@dataclass(frozen=True, kw_only=True)
class Task:
    """The rows to learn from, and how they are shown to a member."""

    train: Part
    random: np.random.RandomState
    total_weight: float = 1.0  # of the weights that a member is given
    subsample: float = 1.0
    retries: int | None = None  # in place of the learner's own number
    sample_size: float | None = None  # m: a row is drawn with chance min(1, m w)
    bounds_conflicts: bool = False
    may_shortlist: bool = False


class RetryingLearner(ABC):
    """A learner that goes on while weights change, or the next member may differ."""

    ensemble: Ensemble
    n_rows: float
    retries: int  # idle members in a row, past which it is stalled
    n_idle = 0  # members in a row that left the weights as they were

    @property
    def is_stalled(self) -> bool:
        """Whether too many members in a row have left the weights as they were."""
        return self.n_idle > self.retries

    @property
    def rule(self) -> Rule:
        """The rule that weighs the members."""
        return self.ensemble.rule

    @property
    def members(self) -> list[Member]:
        """The members that have been kept."""
        return self.ensemble.members

    @abstractmethod
    def advance(self, n_rounds: int) -> list[Round]:
        """Take at most so many rounds, and return them."""

    @abstractmethod
    def restart(self) -> None:
        """Go back to the starting weights."""

    def state(self) -> list:
        """Return what a warm start needs, as plain data."""
        return []

    def restore(self, state: list) -> None:  # noqa: B027
        """Take back what `state` gave."""


class LearnerProxy:
    """Passes all that the loop asks on to a `learner`. A subclass adds `advance`."""

    learner: RetryingLearner

    @property
    def rule(self) -> Rule:
        """The learner's rule."""
        return self.learner.rule

    @property
    def members(self) -> list[Member]:
        """The learner's members."""
        return self.learner.members

    @property
    def is_stalled(self) -> bool:
        """Whether the learner is stalled."""
        return self.learner.is_stalled

    def restart(self) -> None:
        """Take the learner back to its starting weights."""
        self.learner.restart()


class PaperLearner(RetryingLearner, Generic[Fit]):
    """A learner that takes one `paper_round` at a time, in Python."""

    def advance(self, n_rounds: int) -> list[Round]:
        """Take one round, or none if the estimator refuses its sample of the rows."""
        self.n_idle += 1
        try:
            return [paper_round(self, self.fit_member)]
        except RefusedSample as refusal:
            warn(str(refusal), FitFailedWarning)
            return []

    @abstractmethod
    def fit_member(self) -> Fit:
        """Fit a new member to the weighted rows."""

    @abstractmethod
    def error(self, fit: Fit) -> float:
        """Return the share of the weight on the rows that the member gets wrong."""

    @abstractmethod
    def reweight(self, fit: Fit, votes: ClassTable, alpha: float) -> None:
        """Apply the member's votes to the weights. If those change, reset `n_idle`."""


class LocalLearner(RetryingLearner):
    """A learner whose training rows are in this process."""

    weights: Floats  # the boosting weight of each row
    threads: Threads
    work = 0  # so far, in values read, if that is known
    binned: BinnedTable | None = None  # the rows, if another learner can share them

    def __init__(self, ensemble: Ensemble, task: Task, retries: int) -> None:
        """Start on the task's rows. `retries` is the number that suits the base."""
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
        """Go back to the starting weights."""
        start = self.task.train.weights
        self.weights = np.maximum(start / start.sum(), EPSILON)

    @abstractmethod
    def replay(self, member: Member) -> Round:
        """Take a round with an earlier fit's member in place of a new one."""

    def state(self) -> list:
        """Return the weights, the random stream and `n_idle`, for a warm start."""
        stream = self.random.get_state(legacy=False)["state"]
        return [self.weights, stream["key"], stream["pos"], self.n_idle]

    def restore(self, state: list) -> None:
        """Take back what `state` gave. Weights of None leave the present ones."""
        weights, key, position, self.n_idle = state
        if weights is not None:
            self.weights = weights
        self.random = np.random.RandomState(0)
        self.random.set_state(("MT19937", key, position, 0, 0.0))
