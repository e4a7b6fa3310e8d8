"""Go on from an earlier fit, if nothing that shaped its members has changed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.loop import Member, Round
from samme._algorithm.rules import Rule
from samme._config.config import PARAMETERS, Config
from samme._data.schema import Schema
from samme._fit.fingerprint import describe
from samme._fit.training import Training
from samme._learners.base import LearnerProxy, LocalLearner
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._selection.fitting import fit_candidate
from samme._selection.prepared import Problem
from samme._trees.growing.settings import changed_parameters
from samme._types import SavedState

OTHER_DATA = (
    "the data, labels, weights or fit parameters differ, or an earlier version of "
    "samme prepared the rows in another way"
)
OTHER_TREES = "another version of samme made it, with other default trees"


class WarmStart(NamedTuple):
    """A fit that another may go on from. All but `model` is plain data."""

    model: Model
    sample_weight: NDArray | None
    seed: int
    recipe: dict[str, str]
    fingerprint: int | None  # None if that fit did not ask for a warm start
    choice: int  # the number of the candidate
    states: SavedState  # of the learner and the controls

    def check_config(self, config: Config) -> None:
        """Raise ValueError if a parameter that shaped the members has changed."""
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
        """Give a new fit's learner and controls the members and states of this one.

        The data must be the same, so the new `fingerprint` must be this fit's. With
        none to compare, the members' rounds are replayed. That rebuilds what the
        controls did not save, and other data would give other errors or weights.
        """
        earlier, ensemble = self.model.ensemble, learner.ensemble
        schemas = self.model.schema, training.data.schema
        _require(np.array_equal(earlier.classes, ensemble.classes), OTHER_DATA)
        _require(_categories(schemas[0]) == _categories(schemas[1]), OTHER_DATA)
        if self.fingerprint is not None:
            _require(fingerprint == self.fingerprint, OTHER_DATA)
            if problem.config.estimator is None:  # the presets may have changed
                _require(_settings(earlier) == _settings(ensemble), OTHER_TREES)
            ensemble.members += earlier.members
        else:
            fit_candidate(
                Replay(learner, iter(earlier.members)),
                n_rounds=len(earlier.members),
                controls=training.controls,
                schedule=training.schedule,
            )
            if (expected := self.sample_weight) is not None:
                weights = problem.rows.by_given_row(learner.weights)
                _require(len(weights) == len(expected), OTHER_DATA)
                _require(np.allclose(weights, expected, rtol=1e-6, atol=0), OTHER_DATA)
        training.checkpoint.restore(self.states)
        training.checkpoint.take()


class Replay(LearnerProxy):
    """A learner that gives earlier members, which must have the errors they had."""

    learner: LocalLearner

    def __init__(self, learner: LocalLearner, earlier: Iterator[Member]) -> None:
        self.learner, self.earlier = learner, earlier

    @property
    def is_stalled(self) -> bool:
        """Never, since the earlier fit went on to keep these members."""
        return False

    def advance(self, n_rounds: int) -> list[Round]:
        """Take one round with the next of the earlier members."""
        member = next(self.earlier)
        done = self.learner.replay(member)
        _require(abs(done.member.error - member.error) <= 1e-9, OTHER_DATA)
        return [done]


def recipe(config: Config) -> dict[str, str]:
    """Return the parameters that shape the members, as text by name."""
    fixed = ["always", "if stopping"] if config.early_stopping else ["always"]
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
    """Return the categories, or None, of each column that is not plain numbers."""
    return {j: getattr(c, "values", None) for j, c in (schema.columns or {}).items()}


def _settings(ensemble: Ensemble) -> tuple[Rule, dict]:
    """Return the rule and the tree's parameters that the members are made with."""
    return ensemble.rule, changed_parameters(ensemble.base)


def _require(condition: object, cause: str) -> None:
    """Refuse the warm start for this cause, unless the condition holds."""
    if not condition:
        raise ValueError(
            f"warm_start cannot go on from the last fit: {cause}. Undo that, or set "
            "warm_start=False to start again."
        )
