"""Members that a scikit-learn estimator's own `fit` makes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from samme._algorithm.loop import Member, Round, paper_round
from samme._algorithm.table import ClassTable
from samme._algorithm.update import Grouping, Update, normalisers
from samme._config.routing import FitParameters, weight_keyword
from samme._data.arrays import take_columns, take_rows
from samme._learners.base import (
    MAX_SEED,
    RETRIES_IF_RANDOM,
    RETRIES_IF_SEEDED,
    LocalLearner,
    PaperLearner,
    RefusedSample,
    Task,
)
from samme._learners.run import subsampled
from samme._model.wrapped import WrappedEnsemble
from samme._types import Estimator, Indices, Table


@dataclass
class OnColumns(ClassifierMixin):
    """A member with a precomputed kernel or metric that saw only some of the rows.

    Saved models name this class by its import path.
    """

    estimator: Estimator
    columns: NDArray[np.intp]

    @property
    def classes_(self) -> NDArray:
        """The labels that the member saw."""
        return self.estimator.classes_

    def predict(self, X: Table) -> NDArray:
        """Return the member's labels, from X's columns for the rows that it saw."""
        return self.estimator.predict(take_columns(X, self.columns))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Table) -> NDArray:
        """Return its probabilities, from X's columns for the rows that it saw."""
        return self.estimator.predict_proba(take_columns(X, self.columns))


class Fit(NamedTuple):
    """A fitted member, with its outputs on the training rows."""

    fitted: Estimator
    seed: int
    shares: ClassTable  # its distinct outputs, as class probabilities
    grouping: Grouping  # with the boosting weights of all rows

    def share_rows(self, rows: Indices) -> Indices:
        """Return where in `shares` these training rows have their outputs."""
        return self.grouping.outputs[rows]


class WrappedLearner(LocalLearner, PaperLearner[Fit]):
    """A learner whose members are clones of a scikit-learn estimator."""

    def __init__(
        self, ensemble: WrappedEnsemble, task: Task, parameters: FitParameters
    ) -> None:
        base, train = ensemble.base, task.train
        self.weight_keyword = weight_keyword(base)
        self.seed_names = _named(base, "random_state")
        self.n_seeds = max(1, len(self.seed_names))
        retries = 0
        if self.weight_keyword is None or _draws_features(base):
            retries = RETRIES_IF_RANDOM
        elif self.seed_names and not isinstance(base, DecisionTreeClassifier):
            retries = RETRIES_IF_SEEDED
        super().__init__(ensemble, task, retries)
        self.y = ensemble.classes[train.labels]
        self.parameters = parameters.at(train.positions, train.n_given)
        self.is_pairwise = get_tags(base).input_tags.pairwise

    def fit_member(self) -> Fit:
        """Fit a new member to the weighted rows, or to a subsample of them."""
        seeds = [int(self.random.randint(MAX_SEED)) for _ in range(self.n_seeds)]
        weights = self.weights
        if self.n_seen < len(weights):
            weights = weights * subsampled(len(weights), self.n_seen, seeds[0])
        weights = weights / weights.max()  # equal weights come out as exactly 1
        return self._fit(weights * (self.task.total_weight / weights.sum()), seeds)

    def error(self, fit: Fit) -> float:
        """Return the share of the weight on the rows that the member gets wrong."""
        wrong, total = fit.grouping.wrong_and_all(fit.shares)
        return wrong / total

    def reweight(self, fit: Fit, votes: ClassTable, alpha: float) -> None:
        """Multiply each row's weight by the loss of the votes on it, and normalise."""
        update = Update(fit.grouping, votes, len(self.ensemble.classes))
        if found := normalisers([update.extent], alpha):
            self.weights = update.applied(self.weights, found[0])
            self.n_idle = 0

    def replay(self, member: Member) -> Round:
        """Take a round with an earlier fit's member in place of a new one."""
        return paper_round(self, lambda: self._evaluate(member.fitted, member.seed))

    def _evaluate(self, fitted: Estimator, seed: int) -> Fit:
        """Return a fitted member together with its outputs on every training row."""
        shares, rows = self.ensemble.member_proba(fitted, self.X)
        grouping = Grouping(rows, self.labels, self.weights)
        return Fit(fitted=fitted, seed=seed, shares=shares, grouping=grouping)

    def _fit(self, weights: NDArray, seeds: list[int]) -> Fit:
        """Fit a clone of the base with these seeds, on the rows of positive weight.

        One that takes no weights gets a resample of those rows.
        """
        estimator = clone(self.ensemble.base)
        estimator.set_params(**dict(zip(self.seed_names, seeds, strict=False)))
        rows = np.flatnonzero(weights)
        if self.weight_keyword is None:
            rng = np.random.default_rng([*seeds, 1])
            rows = rng.choice(len(weights), len(rows), p=weights / weights.sum())
        try:
            fitted = self._fit_rows(estimator, rows, weights)
            return self._evaluate(fitted, seeds[0])
        except ValueError as error:
            is_drawn = self.weight_keyword is None or self.n_seen < len(weights)
            if not (is_drawn and self.ensemble.members):
                raise
            raise RefusedSample.of(estimator, error) from error

    def _fit_rows(
        self, estimator: Estimator, rows: NDArray, weights: NDArray
    ) -> Estimator:
        """Return the estimator fitted on these rows, of all that `weights` are for."""
        is_all = np.array_equal(rows, np.arange(len(weights)))
        X = self.X if is_all else take_rows(self.X, rows)
        y, parameters = self.y[rows], self.parameters.at(rows, len(weights))
        # Many classifiers refuse one class. A tree is still left to check X.
        if (y == y[0]).all() and not isinstance(estimator, DecisionTreeClassifier):
            return DummyClassifier().fit(X, y)
        keywords = dict(parameters.values)
        if self.weight_keyword is not None:
            keywords[self.weight_keyword] = weights[rows]
        columns = None
        if self.is_pairwise and not (is_all and len(rows) == self.task.train.n_given):
            columns = self.task.train.positions[rows]
            X = take_columns(X, columns)
        with config_context(enable_metadata_routing=parameters.need_routing):
            estimator.fit(X, y, **keywords)
        return estimator if columns is None else OnColumns(estimator, columns)


def _named(estimator: Estimator, name: str) -> list[str]:
    """Return the full names of the estimator's parameters so called, at any depth."""
    return sorted(key for key in estimator.get_params() if key.split("__")[-1] == name)


def _draws_features(estimator: Estimator) -> bool:
    """Tell whether it is, or holds, a tree or forest that picks splits at random."""
    parameters = estimator.get_params()
    return any(
        parameters[key] is not None
        and key.replace("max_features", "max_depth") in parameters
        for key in _named(estimator, "max_features")
    ) or any(parameters[key] == "random" for key in _named(estimator, "splitter"))
