"""scikit-learn's conventions, on our loop and engine."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from samme._boosting import Progress, Round, boost
from samme._dataset import Dataset
from samme._ensemble import Ensemble
from samme._frames import Categories, is_frame
from samme._inputs import as_rows
from samme._learners.choice import Choice
from samme._learners.routing import FitParameters
from samme._model import Model
from samme._parameters import bounded, check_parameters
from samme._predicting import BoostedClassifier
from samme._rules import Rule, Samme, SammeR, normalised
from samme._threads import Threads


class SklearnSamme(Samme):
    def member_weight(
        self, error: float, earlier: Iterable[float], n_rows: float
    ) -> float | None:
        return 1.0 if error == 0 else super().member_weight(error, earlier, n_rows)


def stop_if_perfect(done: Round) -> str | None:
    return "perfect_fit" if done.member.error == 0 else None


def averaged(ensemble: Ensemble, categories: Categories | None) -> Model:
    """The model whose scores are the mean of the members' votes, not their sum."""
    rule, sizes = ensemble.rule, np.cumsum([m.weight for m in ensemble.members])
    if isinstance(rule, Samme):
        sizes *= rule.beta(1.0)
    no_shift = np.zeros(rule.n_classes)
    return Model(ensemble, categories, sizes, no_shift, tempers_decision=True)


class AdaBoostClassifier(BoostedClassifier):
    """scikit-learn's ``AdaBoostClassifier``, with its results and our speed.

    Boosting stops at the first member that is perfect or no better than chance, weights
    sum to 1, and scores are divided by the sum of ``estimator_weights_``.

    Parameters
    ----------
    estimator : classifier, default=None
        The estimator to boost. None is a decision stump.
    n_estimators : int, default=50
        The most members to keep.
    learning_rate : float, default=1.0
        Scales the change in the weights, and in SAMME each member's vote.
    algorithm : {"SAMME", "SAMME.R"}, default="SAMME"
        "SAMME.R" is that of scikit-learn 1.5.2.
    random_state : int or RandomState, default=None
        Seeds every ``random_state`` inside the base estimator.
    """

    _n_rounds: int
    _members_take_arrays = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.algorithm = algorithm
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Boost the base estimator. A fit that fails leaves this one as it was."""
        check_parameters(self)
        stump = DecisionTreeClassifier(max_depth=1)
        base = stump if self.estimator is None else self.estimator
        choice = Choice(base, "auto", None, FitParameters())
        with self._refitting(), Threads(1) as threads:
            X = as_rows(X)
            self._learn_columns(X)
            data = Dataset(X, y, sample_weight, choice.wants_numbers(X))
            rule = self._rule(len(data.classes))
            ensemble, learner = choice.make(data, rule, 1.0, threads)
            learner.retries = 0 if isinstance(rule, Samme) else self.n_estimators
            weights = normalised(data.train.weights, None)
            progress = Progress(
                ensemble, weights, check_random_state(self.random_state)
            )
            boost(progress, learner, self.n_estimators, [stop_if_perfect])
            self._n_rounds, self._members_take_arrays = self.n_estimators, False
            self._adopt(averaged(ensemble, data.categories))
        return self

    def _rule(self, n_classes: int) -> Rule:
        if self.algorithm == "SAMME.R":
            return SammeR(n_classes, bounded(self.learning_rate), smoothing=0.0)
        if self.algorithm in ("SAMME", "deprecated"):  # the default in 1.6 and 1.7
            return SklearnSamme(n_classes, bounded(self.learning_rate))
        raise ValueError(
            "The 'algorithm' parameter of AdaBoostClassifier must be \"SAMME\" or "
            f'"SAMME.R". Got {self.algorithm!r} instead.'
        )

    def _read(self, X: Any) -> Any:
        X = super()._read(X)
        return np.asarray(X) if self._members_take_arrays and is_frame(X) else X

    @property
    def estimator_weights_(self) -> NDArray:
        """Each member's vote, which is 1 in SAMME.R, then zeros up to n_estimators."""
        weights = super().estimator_weights_
        if isinstance(self._model.ensemble.rule, SammeR):
            weights[:] = 1
        return np.pad(weights, (0, self._n_rounds - len(weights)))

    @property
    def estimator_errors_(self) -> NDArray:
        """Each member's weighted error, then ones up to n_estimators."""
        errors = super().estimator_errors_
        return np.pad(errors, (0, self._n_rounds - len(errors)), constant_values=1)

    @property
    def feature_importances_(self) -> NDArray:
        """The members' importances, averaged with ``estimator_weights_``."""
        return self._fitted().ensemble.importances()

    def __len__(self) -> int:
        return self.n_estimators_

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __bool__(self) -> bool:  # or else `__len__` would answer, and need a fit
        return True
