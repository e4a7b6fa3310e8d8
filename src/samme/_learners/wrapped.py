"""Members that a scikit-learn estimator's own `fit` makes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from samme._ensemble import Ensemble, Member
from samme._inputs import take_columns, take_rows
from samme._learners.protocol import (
    RETRIES_IF_RANDOM,
    RETRIES_IF_SEEDED,
    Fit,
    Learner,
    RefusedSample,
)
from samme._learners.routing import FitParameters, weight_keyword
from samme._trees.leave_one_out import shares_without
from samme._trees.sklearn_bridge import from_sklearn, is_convertible
from samme._trees.table import Table


@dataclass
class OnColumns(ClassifierMixin):
    """A member with a precomputed kernel or metric that saw only some of the rows."""

    estimator: Any
    columns: NDArray[np.intp]

    @property
    def classes_(self) -> NDArray:
        return self.estimator.classes_

    def predict(self, X: Any) -> NDArray:
        return self.estimator.predict(take_columns(X, self.columns))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray:
        return self.estimator.predict_proba(take_columns(X, self.columns))


class WrappedEnsemble(Ensemble):
    engine: ClassVar[str] = "sklearn"

    def labels_of(self, values: Any) -> NDArray[np.intp]:
        values = np.ravel(values)
        labels = np.searchsorted(self.classes[:-1], values)
        if (self.classes[labels] != values).any():
            raise ValueError(
                f"{type(self.base).__name__} gave values that are not labels in y. "
                "The base estimator must be a classifier."
            )
        return labels

    def shares(self, fitted: Any, X: Any) -> tuple[Table, NDArray[np.intp]]:
        if not self.rule.reads_probabilities:
            labels = self.labels_of(fitted.predict(X))
            return Table.one_per_row(np.arange(len(self.classes)), 1.0), labels
        if not hasattr(fitted, "predict_proba"):  # some have it only once fitted
            raise ValueError(
                "SAMME.R needs class probabilities, but this "
                f"{type(self.base).__name__} has no predict_proba. Use "
                "SAMMEClassifier, or wrap the estimator in CalibratedClassifierCV."
            )
        known = np.asarray(fitted.predict_proba(X))
        if not np.isfinite(known).all():
            raise ValueError(
                f"{type(self.base).__name__} gave probabilities that are not finite. "
                "Regularise it, or use SAMMEClassifier, which needs none."
            )
        shares = np.zeros((len(known), len(self.classes)))
        shares[:, self.labels_of(fitted.classes_)] = known
        return Table.from_dense(shares), np.arange(len(shares))

    def estimator(self, member: Member) -> Any:
        return member.fitted

    def member_importances(self, member: Member) -> Any:
        if isinstance(member.fitted, DummyClassifier):
            return 0.0
        return member.fitted.feature_importances_


class WrappedLearner(Learner):
    """`columns` are those of a pairwise X that belong to its rows, if not all."""

    def __init__(
        self,
        ensemble: WrappedEnsemble,
        X: Any,
        labels: NDArray[np.int32],
        counts: NDArray | None,
        total_weight: float,
        parameters: FitParameters,
        columns: NDArray[np.intp] | None = None,
    ) -> None:
        super().__init__(labels, counts)
        self.ensemble, self.X, self.y = ensemble, X, ensemble.classes[labels]
        self.total_weight, self.parameters = total_weight, parameters
        self.columns = columns
        self.is_pairwise = get_tags(ensemble.base).input_tags.pairwise
        self.weight_keyword = weight_keyword(ensemble.base)
        self.seed_names = _named(ensemble.base, "random_state")
        self.n_seeds = max(1, len(self.seed_names))
        if self.weight_keyword is None or _draws_features(ensemble.base):
            self.retries = RETRIES_IF_RANDOM
        elif self.seed_names and not isinstance(ensemble.base, DecisionTreeClassifier):
            self.retries = RETRIES_IF_SEEDED

    def fit_member(self, weights: NDArray, seeds: list[int]) -> Fit:
        estimator = clone(self.ensemble.base)
        estimator.set_params(**dict(zip(self.seed_names, seeds, strict=False)))
        rows = np.flatnonzero(weights)
        weights = weights / weights.max()  # equal weights come out as exactly 1
        weights *= self.total_weight / weights.sum()
        if self.weight_keyword is None:
            rng = np.random.default_rng([*seeds, 1])
            rows = rng.choice(len(weights), len(rows), p=weights / weights.sum())
        try:
            fitted = self._fit_rows(estimator, rows, weights)
            shares, share_rows = self.ensemble.shares(fitted, self.X)
        except ValueError as error:
            is_drawn = self.weight_keyword is None or self.n_seen < len(weights)
            if not (is_drawn and self.ensemble.members):
                raise
            raise RefusedSample(
                f"{type(estimator).__name__} could not be fitted on a sample of the "
                f"rows, so that round was dropped. Regularise it, or lower "
                f"learning_rate. Its error was: {error}"
            ) from error
        groups = np.arange(len(weights))
        return Fit(fitted, seeds[0], weights, shares, groups, share_rows, self.labels)

    def _fit_rows(self, estimator: Any, rows: NDArray, weights: NDArray) -> Any:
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
        if self.is_pairwise and not (is_all and self.columns is None):
            columns = rows if self.columns is None else self.columns[rows]
            X = take_columns(X, columns)
        with config_context(enable_metadata_routing=parameters.need_routing):
            estimator.fit(X, y, **keywords)
        return estimator if columns is None else OnColumns(estimator, columns)

    def shares_without(self, fit: Fit, rows: NDArray[np.intp]) -> Table | None:
        member = fit.fitted
        # With class weights of its own, a tree's leaves hold other weights than ours.
        if not is_convertible(member) or member.class_weight is not None:
            return None
        tree, numbers = from_sklearn(member, self.ensemble.classes)
        leaves = numbers[member.apply(take_rows(self.X, rows))]
        own_weights = self.own_weights(fit, rows)
        return shares_without(tree, leaves, self.labels[rows], own_weights)


def _named(estimator: Any, name: str) -> list[str]:
    """The estimator's parameters of this name, at any depth."""
    return sorted(key for key in estimator.get_params() if key.split("__")[-1] == name)


def _draws_features(estimator: Any) -> bool:
    """Whether it is, or holds, a tree or forest that picks its splits at random."""
    parameters = estimator.get_params()
    return any(
        parameters[key] is not None
        and key.replace("max_features", "max_depth") in parameters
        for key in _named(estimator, "max_features")
    ) or any(parameters[key] == "random" for key in _named(estimator, "splitter"))
