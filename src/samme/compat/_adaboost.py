"""scikit-learn's conventions, on our loop and engine."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.formulas import samme_beta
from samme._algorithm.loop import Round
from samme._algorithm.rules import Samme, SammeR
from samme._base import BoostedClassifier
from samme._config.config import Config
from samme._data.containers import as_frame
from samme._data.schema import Schema
from samme._fit.setup import Arguments
from samme._learners.setup import members_random
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._selection.fitting import candidate_learner, fit_candidate
from samme._selection.presets import PAPERS_CANDIDATE
from samme._types import Estimator, Table


class SklearnSamme(Samme):
    """SAMME as scikit-learn has it, where a member with no error weighs 1."""

    perfect_weight = 1.0


def stop_if_perfect(done: Round) -> str | None:
    """Return a reason to stop if the round's member has no error."""
    return "perfect_fit" if done.member.error == 0 else None


def averaged(ensemble: Ensemble, schema: Schema) -> Model:
    """Return the model whose scores are the mean of the votes, not their sum."""
    rule, sizes = ensemble.rule, np.cumsum([m.weight for m in ensemble.members])
    if isinstance(rule, Samme):
        sizes *= samme_beta(1.0, rule.n_classes)
    return Model(
        ensemble, schema, temperatures=sizes, log_class_weights=np.zeros(rule.n_classes)
    )


@dataclass(eq=False, repr=False)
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

    _members_take_arrays = False
    _decision_offset = 0.0  # what scikit-learn added to its scores before 1.3.1

    estimator: Estimator | None = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    algorithm: str = "SAMME"
    random_state: int | np.random.RandomState | None = None

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Boost the base estimator. A fit that fails leaves this one as it was."""
        config = self._config()
        with self._fitting(config, Arguments(X, y, sample_weight)) as problem:
            data = problem.rows.for_members()
            learner = candidate_learner(
                problem,
                PAPERS_CANDIDATE,
                data.train,
                random=members_random(self.random_state),
                threads=problem.threads,
            )
            fit_candidate(learner, config.n_estimators, controls=[stop_if_perfect])
            self._n_rounds = config.n_estimators
            self._members_take_arrays = False
            self._decision_offset = 0.0
            self._adopt(averaged(learner.ensemble, data.schema))
        return self

    def _config(self) -> Config:
        """Return the checked parameters, with scikit-learn's conventions for a fit."""
        # "deprecated" is the default in 1.6 and 1.7.
        if self.algorithm not in ("SAMME", "SAMME.R", "deprecated"):
            raise ValueError(
                "The 'algorithm' parameter of AdaBoostClassifier must be \"SAMME\" or "
                f'"SAMME.R". Got {self.algorithm!r} instead.'
            )
        is_real = self.algorithm == "SAMME.R"
        stump = DecisionTreeClassifier(max_depth=1)
        # Our random thresholds are not the ones that scikit-learn would draw.
        is_random = getattr(self.estimator, "splitter", "") == "random"
        return Config.of(
            type(self).__name__,
            self.get_params(deep=False),
            estimator=stump if self.estimator is None else self.estimator,
            rule=SammeR if is_real else SklearnSamme,
            smoothing=0.0 if is_real else None,
            retries=self.n_estimators if is_real else 0,
            total_weight=1.0,
            engine="sklearn" if is_random else "auto",
        )

    def _scores(self, totals: NDArray, stage: int) -> NDArray:
        """Return the scores of a stage's totals, divided by its members' weights."""
        scores = super()._scores(totals, stage) / self._model.temperatures[stage]
        return scores + self._decision_offset

    def _read(self, X: Table) -> Table:
        """Return X as the members take it, which for converted ones may be an array."""
        X = super()._read(X)
        is_frame = as_frame(X) is not None
        return np.asarray(X) if self._members_take_arrays and is_frame else X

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

    def __getitem__(self, index: int | slice) -> Estimator:
        return self.estimators_[index]

    def __bool__(self) -> bool:  # or else `__len__` would answer, and need a fit
        return True
