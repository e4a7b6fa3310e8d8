"""Go on from an earlier fit, if nothing that shaped its members has changed."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.loop import Member
from samme._config.config import PARAMETERS, Config
from samme._data.dataset import Dataset
from samme._fit.fingerprint import describe
from samme._fit.runs import boost_in_runs
from samme._fit.training import Training
from samme._learners.base import Fit, LocalLearner
from samme._learners.setup import Plan
from samme._model.model import Model
from samme._selection.ladder import Rung
from samme._selection.selection import Earlier
from samme._trees.growing.settings import changed_parameters
from samme._types import Floats

OTHER_DATA = "the data, labels, weights or fit parameters differ"


class WarmStart(NamedTuple):
    """A fit that another may go on from. All but `model` is plain data."""

    model: Model
    sample_weight: NDArray | None
    seed: int
    recipe: dict[str, str]
    fingerprint: int | None  # None if that fit did not ask for a warm start
    is_automatic: bool  # False also for the default tree of format 1
    sample_size: float | None
    rung: list | None
    calibration: list[NDArray] | None  # from the pilot of format 2
    first_format: int  # in which the first members were fitted
    states: dict[str, Any]  # of the learner and the controls

    @property
    def is_current(self) -> bool:
        """Earlier formats held out and prepared the rows in other ways."""
        return self.first_format >= 3

    @property
    def decided(self) -> Earlier:
        ensemble = self.model.ensemble
        options = ensemble.engine == "native", self.sample_size, self.is_automatic
        plan = Plan(ensemble.base, ensemble.rule, *options)
        rung = Rung(*self.rung) if self.rung else None
        return Earlier(plan, rung, self.calibration, self.is_current)

    def check_config(self, config: Config) -> None:
        unset = recipe(Config(rule=config.rule, is_automatic=False))
        changes = recipe(config).items() ^ (unset | self.recipe).items()
        changed = sorted({name for name, _ in changes})
        _require(not changed, f"{', '.join(changed)} changed")
        n_members = len(self.model.ensemble.members)
        _require(
            config.n_estimators >= n_members,
            f"n_estimators={config.n_estimators} is below the {n_members} members "
            "already fitted",
        )

    def resume(
        self,
        read: Dataset,
        by_given_row: Callable[[Floats], Floats],
        learner: LocalLearner,
        training: Training,
        fingerprint: int | None,
    ) -> None:
        """Give the learner's ensemble the earlier members.

        With no fingerprint to compare, their rounds are replayed. That rebuilds what
        the controls did not save, and other data would give other errors or weights.
        """
        earlier, ensemble = self.model.ensemble, learner.ensemble
        filled = read.schema.filled_columns(read.train.table, read.train.positions)
        _require(not filled, f"the columns {filled} were empty, and now have values")
        if self.fingerprint is not None:
            _require(fingerprint == self.fingerprint, OTHER_DATA)
            ensemble.members += earlier.members
            return
        _require(np.array_equal(earlier.classes, ensemble.classes), OTHER_DATA)
        n_members, is_exact = (
            len(earlier.members),
            self.is_current or not self.is_automatic,
        )
        tolerances: Iterable[float] = repeat(1e-9)
        if not is_exact:  # only the first round has the same weights
            tolerances = chain([0.1 if read.schema.categories else 1e-9], repeat(1))
        replay: Any = Replay(learner, zip(earlier.members, tolerances, strict=False))
        boost_in_runs(
            ensemble, replay, n_members, training.controls, training.calibrator
        )
        if (expected := self.sample_weight) is not None:
            weights = by_given_row(learner.weights)
            _require(len(weights) == len(expected), OTHER_DATA)
            _require(
                not is_exact or np.allclose(weights, expected, 1e-6, 0), OTHER_DATA
            )


class Replay:
    """A learner that gives earlier members, whose errors must be within tolerances."""

    def __init__(
        self, learner: LocalLearner, members: Iterator[tuple[Member, float]]
    ) -> None:
        self.learner, self.members = learner, members

    def fit(self) -> Fit:
        member, tolerance = next(self.members)
        self.recorded_error = member.error
        fit = self.learner.recall(member)
        _require(abs(self.learner.error(fit) - member.error) <= tolerance, OTHER_DATA)
        return fit

    def error(self, fit: Fit) -> float:
        """So that the member keeps its vote, even if the weights now differ."""
        return self.recorded_error

    def __getattr__(self, name: str) -> Any:
        return getattr(self.learner, name)


def recipe(config: Config) -> dict[str, str]:
    """The parameters that shape the members, as text."""
    fixed = ("always", "if stopping")[: 1 + config.early_stopping]
    values = {
        name: field.metadata["compared_as"](getattr(config, name))
        for name, field in PARAMETERS.items()
        if field.metadata["fixed"] in fixed
    }
    if (base := config.estimator) is not None:
        if config.learning_rate == "auto":
            values["learning_rate"] = 1.0
        is_tree = type(base) is DecisionTreeClassifier
        nested = changed_parameters(base) if is_tree else base.get_params()
        values |= {f"estimator__{name}": value for name, value in nested.items()}
    return {name: describe(value) for name, value in values.items()}


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise ValueError(
            f"warm_start cannot go on from the last fit: {cause}. Undo that, or set "
            "warm_start=False to start again."
        )
