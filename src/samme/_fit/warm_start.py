"""Go on from an earlier fit, if nothing that shaped its members has changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.loop import Member, Round
from samme._config.config import PARAMETERS, Config
from samme._data.schema import Schema
from samme._fit.fingerprint import describe
from samme._fit.training import Training
from samme._learners.base import LocalLearner
from samme._model.model import Model
from samme._selection.problem import Problem
from samme._trees.growing.settings import changed_parameters

OTHER_DATA = (
    "the data, labels, weights or fit parameters differ, or an earlier version of "
    "samme prepared the rows in another way"
)


class WarmStart(NamedTuple):
    """A fit that another may go on from. All but `model` is plain data."""

    model: Model
    sample_weight: NDArray | None
    seed: int
    recipe: dict[str, str]
    fingerprint: int | None  # None if that fit did not ask for a warm start
    choice: int  # the number of the candidate
    states: dict[str, Any]  # of the learner and the controls

    def check_config(self, config: Config) -> None:
        unset = recipe(Config(rule=config.rule, base=config.base))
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
        problem: Problem,
        learner: LocalLearner,
        training: Training,
        fingerprint: int | None,
    ) -> None:
        """Give the learner's ensemble the earlier members.

        With no fingerprint to compare, their rounds are replayed. That rebuilds what
        the controls did not save, and other data would give other errors or weights.
        """
        earlier, ensemble = self.model.ensemble, learner.ensemble
        schemas = self.model.schema, problem.data.schema
        _require(np.array_equal(earlier.classes, ensemble.classes), OTHER_DATA)
        _require(_categories(schemas[0]) == _categories(schemas[1]), OTHER_DATA)
        if self.fingerprint is not None:
            _require(fingerprint == self.fingerprint, OTHER_DATA)
            ensemble.members += earlier.members
        else:
            replay: Any = Replay(learner, iter(earlier.members))
            runs, n_members = training.choice.runs, len(earlier.members)
            runs.boost(ensemble.members, replay, n_members, training.controls)
            if (expected := self.sample_weight) is not None:
                weights = problem.by_given_row(learner.weights)
                _require(len(weights) == len(expected), OTHER_DATA)
                _require(np.allclose(weights, expected, 1e-6, 0), OTHER_DATA)
        training.checkpoint.restore(self.states)
        training.checkpoint.take()


class Replay:
    """A learner that gives earlier members, which must have the errors they had."""

    is_stalled = False

    def __init__(self, learner: LocalLearner, members: Iterator[Member]) -> None:
        self.learner, self.members = learner, members

    def advance(self, n_rounds: int) -> list[Round]:
        done = self.learner.replay(member := next(self.members))
        _require(abs(done.member.error - member.error) <= 1e-9, OTHER_DATA)
        return [done]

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


def _categories(schema: Schema) -> dict[int, list | None]:
    """Of each column that is more than plain numbers."""
    return {j: getattr(c, "values", None) for j, c in (schema.columns or {}).items()}


def _require(condition: object, cause: str) -> None:
    if not condition:
        raise ValueError(
            f"warm_start cannot go on from the last fit: {cause}. Undo that, or set "
            "warm_start=False to start again."
        )
