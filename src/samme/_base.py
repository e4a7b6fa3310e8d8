"""What every fitted booster does: predict, show its members, and be saved."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import validate_data

from samme._config.config import Config
from samme._data.arrays import is_table
from samme._data.columns import Mismatch
from samme._data.containers import as_table, column_names
from samme._data.records import are_dicts, are_records, as_structured
from samme._data.schema import Schema
from samme._data.target import accuracy, as_labels
from samme._fit.setup import Arguments, draw_seed, set_up, threads_for
from samme._model.ensemble import Estimators
from samme._model.model import Model
from samme._model.saving import FITTED, UNSAVED, copied, load_state, save_state
from samme._selection.prepared import Problem
from samme._types import Estimator, SavedState, Table
from samme._warnings import warn


def _are_strings(names: list | None) -> bool:
    """Tell whether there are column names, and all of them are strings."""
    return {type(name) for name in names or ()} == {str}


def _is_row_of_zeros(X: Table) -> bool:
    """Tell whether X is an array of floats with one row, all of it 0."""
    is_floats = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    return is_floats and len(X) == 1 and not X.any()


class AdditiveClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose scores are the sum of its members' votes."""

    estimator: Estimator | None
    _model: Model
    _known_totals: tuple[Table, NDArray] | None = None  # an X, and the totals on it

    def decision_function(self, X: Table) -> NDArray:
        """Return the scores f, of shape (n, K), whose rows sum to zero.

        For two classes, return f[:, 1] - f[:, 0], of shape (n,).
        """
        return self._decision(self._totals(X))

    def predict(self, X: Table) -> NDArray:
        """Return each row's class with the highest score; of a tie, the first."""
        return self._fitted().predicted(self._totals(X))

    def predict_proba(self, X: Table) -> NDArray:
        """Return the probabilities of ``classes_``, of shape (n, K)."""
        return self._fitted().probabilities(self._totals(X))

    def predict_log_proba(self, X: Table) -> NDArray:
        """Return the logarithms of the probabilities, which are always finite."""
        return self._fitted().log_probabilities(self._totals(X))

    def score(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy."""
        return accuracy(as_labels(y), self.predict(X), sample_weight)

    @property
    def classes_(self) -> NDArray:
        """The labels in y, sorted, whatever their weight."""
        return self._fitted().ensemble.classes

    @property
    def n_classes_(self) -> int:
        """The number of classes, K."""
        return len(self.classes_)

    @property
    def engine_(self) -> str:
        """What fitted the members: "native" or "sklearn"."""
        return self._fitted().ensemble.engine

    @property
    def n_estimators_(self) -> int:
        """The number of members."""
        model = self._fitted()
        return len(model.ensemble.members) + len(model.linear_members)

    @property
    def feature_importances_(self) -> NDArray:
        """Each column's share of the members' own importances, which sum to 1."""
        model = self._fitted()
        importances = model.schema.credited(model.importances())
        return importances / (importances.sum() or 1.0)

    def _fitted(self) -> Model:
        """Return the fitted model, or raise NotFittedError."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit first."
            )
        return self._model

    def _column_names(self) -> list[str]:
        """Return the names of the columns seen in fit, or else x0, x1 and so on."""
        names = getattr(self, "feature_names_in_", self._fitted().schema.names)
        if names is None:
            return [f"x{j}" for j in range(self.n_features_in_)]
        return [str(name) for name in names]

    def _scores(self, totals: NDArray, stage: int) -> NDArray:
        """Return the scores by row and class, from the totals of a stage's votes."""
        return self._model.scores(totals, stage)

    def _decision(self, totals: NDArray, stage: int = -1) -> NDArray:
        """Return `decision_function`'s result, from the totals of a stage's votes."""
        scores = self._scores(totals, stage)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _totals(self, X: Table) -> NDArray:
        """Return the sum of all members' votes on the user's X, by row and class."""
        model = self._fitted()
        if self._known_totals is None:
            return model.totals(self._read(X), getattr(self, "n_jobs", 1))
        known, totals = self._known_totals
        return totals if X is known else model.ensemble.totals_so_far(self._read(X))

    def _read(self, X: Table) -> Table:
        """Check the user's X, and return it as the members take it."""
        schema = self._fitted().schema
        table = self._checked(X, schema)
        try:
            return schema.read(table)
        except Mismatch:
            if not _is_row_of_zeros(X):
                raise
        # MAPIE tells whether a model is fitted by predicting such a row.
        warn(
            "X is one row of zeros, but the model was fitted on words or dates, so it "
            "is taken as a row of missing values. Pass values as you did for fit, and "
            "not their codes."
        )
        return schema.read(np.full(X.shape, np.nan))

    def _checked(self, X: Table, schema: Schema) -> Table:
        """Return X as a table for the schema, or raise unless it has fit's columns."""
        known = getattr(self, "feature_names_in_", schema.names)
        if known is not None and are_records(X):
            if schema.columns is None:
                raise ValueError(
                    "X is a list of named rows, but this model's base reads X by "
                    "itself, and was fitted on a frame. Pass a frame."
                )
            return as_structured(X, known)
        if schema.columns is not None and are_dicts(X):
            raise ValueError(
                "X is a list of dicts, but the columns had no names in fit. Pass a "
                "list of lists."
            )
        X = X if schema.columns is None else as_table(X)
        names = column_names(X)
        if _are_strings(names) and hasattr(self, "feature_names_in_"):
            if names != (expected := self.feature_names_in_.tolist()):
                # scikit-learn words it best, but 1.6 misses the names of some frames.
                if is_table(X):
                    with warnings.catch_warnings(action="ignore"):
                        validate_data(
                            self, X, reset=False, skip_check_array=True, ensure_2d=False
                        )
                Schema(expected, None).check_names(X)
            return X
        schema.check_names(X)
        # Anything but a table, such as a list of texts, is the base's to judge.
        if is_table(X) or names:
            table = X if is_table(X) else np.empty((0, len(names or ())))
            validate_data(self, table, reset=False, skip_check_array=True)
        return X

    def _learn_columns(self, X: Table) -> None:
        """Set `n_features_in_` and `feature_names_in_`, as far as X tells them."""
        if is_table(X):
            validate_data(self, X, skip_check_array=True)
        if _are_strings(names := column_names(X)):
            self.feature_names_in_ = np.array(names, object)
            self.n_features_in_ = len(self.feature_names_in_)

    def _adopt(self, model: Model) -> None:
        """Make this estimator a fitted one, with this model."""
        self._model = model
        first = model.ensemble.members[0].fitted
        # If X was a list, of rows or of anything, only the members know.
        n_features = getattr(first, "n_features_in_", 0)
        if n_features and not hasattr(self, "n_features_in_"):
            self.n_features_in_ = n_features

    @contextmanager
    def _fitting(
        self,
        config: Config,
        given: Arguments,
        seed: int | None = None,
        is_warm: bool = False,
        completed: Callable[[Schema], Schema] = lambda schema: schema,
    ) -> Iterator[Problem]:
        """Yield the problem of a fit, with its threads running.

        The last fit is forgotten, and comes back if this one fails. One that `is_warm`
        needs the same columns. `completed` may add to the schema that is learnt.
        """
        X = config.reading(given.X).indexable(given.X)
        seed = draw_seed(config.random_state) if seed is None else seed
        earlier = self._model.schema if is_warm else None
        if earlier:
            self._checked(X, earlier)
        before, stale = self.__dict__, [*FITTED, *UNSAVED, "_known_totals"]
        self.__dict__ = {name: before[name] for name in before if name not in stale}
        try:
            self._learn_columns(X)
            with threads_for(config, X) as threads:
                given = given._replace(X=X)
                yield set_up(
                    config,
                    given,
                    seed=seed,
                    threads=threads,
                    checked=self._checked,
                    completed=completed,
                    earlier=earlier,
                )
        except BaseException:
            self.__dict__ = before
            raise

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        base = DecisionTreeClassifier() if self.estimator is None else self.estimator
        if hasattr(base, "__sklearn_tags__") and not isinstance(base, type):
            theirs = get_tags(base).input_tags
            for name in ("sparse", "allow_nan", "positive_only", "pairwise"):
                setattr(tags.input_tags, name, getattr(theirs, name))
        return tags

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))  # a fitted model never changes, so share it
        copy.__dict__.update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict) -> Self:
        """Return a deep copy, which unlike a file keeps every attribute."""
        copy, others = object.__new__(type(self)), vars(self).copy()
        memo[id(self)] = copy
        if others.pop("_model", None):
            copy._model = copied(self._model, memo)
        copy.__dict__.update(deepcopy(others, memo))
        return copy

    def __getstate__(self) -> SavedState:
        return save_state(self.__dict__, list(self.get_params(deep=False)))

    def __setstate__(self, state: SavedState) -> None:
        self.__dict__.update(load_state(state, owner=type(self).__name__))


class BoostedClassifier(AdditiveClassifier):
    """A classifier whose members were fitted in turn, as copies of one base."""

    def apply(self, X: Table) -> NDArray[np.intp]:
        """Return each row's leaf in each member, of shape (n, ``n_estimators_``).

        The numbers are those of the nodes of the trees in ``estimators_``.
        """
        return self._fitted().ensemble.leaves(self._read(X))

    def staged_decision_function(self, X: Table) -> Iterator[NDArray]:
        """Yield ``decision_function(X)`` after each round."""
        for stage, totals in self._stages(X):
            yield self._decision(totals, stage)

    def staged_predict(self, X: Table) -> Iterator[NDArray]:
        """Yield ``predict(X)`` after each round."""
        for stage, totals in self._stages(X):
            yield self._model.predicted(totals, stage)

    def staged_predict_proba(self, X: Table) -> Iterator[NDArray]:
        """Yield ``predict_proba(X)`` after each round, at that stage's temperature."""
        for stage, totals in self._stages(X):
            yield self._model.probabilities(totals, stage)

    def staged_score(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round."""
        y = as_labels(y)
        for predicted in self.staged_predict(X):
            yield accuracy(y, predicted, sample_weight)

    @property
    def estimator_weights_(self) -> NDArray:
        """Each member's weight: alpha in SAMME, and the learning rate in SAMME.R."""
        return np.array([member.weight for member in self._fitted().ensemble.members])

    @property
    def estimator_errors_(self) -> NDArray:
        """Each member's error on the training rows, with the weights of its round."""
        return np.array([member.error for member in self._fitted().ensemble.members])

    @property
    def estimator_(self) -> Estimator:
        """The unfitted estimator that the members are copies of."""
        return self._fitted().ensemble.base

    @property
    def estimators_(self) -> Sequence[Estimator]:
        """The members, as a read-only sequence of fitted scikit-learn estimators."""
        return Estimators(self._fitted().ensemble)

    def _as_estimator(self, model: Model, X: Table, totals: NDArray) -> Self:
        """Return a copy for a scorer, with a model in mid-fit and its totals on X."""
        stage = self.__copy__()
        stage._model, stage._known_totals = model, (X, totals)
        return stage

    def _stages(self, X: Table) -> Iterator[tuple[int, NDArray]]:
        """Yield each stage's number, with the totals of its votes on the user's X."""
        return enumerate(self._fitted().ensemble.staged_totals(self._read(X)))
