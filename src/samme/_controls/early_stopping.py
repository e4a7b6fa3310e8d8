"""Score each stage, stop when the score no longer rises, and pick the round to keep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from samme._boosting import Round
from samme._model import Model
from samme._predicting import BoostedClassifier
from samme._rules import EPSILON


@dataclass
class Watched:
    """Rows whose scores are kept up to date, a member at a time."""

    given: Any  # X as a scorer gets it
    X: Any  # and as members do
    labels: NDArray
    weights: NDArray | None
    totals: NDArray
    history: list[float]


class Stage(BoostedClassifier):
    """What a scorer sees: the model so far, with the totals of some rows at hand."""

    def __init__(self, booster: Any, model: Model, watched: Watched) -> None:
        self.booster, self.watched = booster, watched
        self._model, self.estimator = model, model.ensemble.base

    def _totals(self, X: Any) -> NDArray:
        if X is self.watched.given:
            return self.watched.totals
        return self._model.ensemble.totals_so_far(self._read(X))

    def _check_columns(self, X: Any) -> None:
        self.booster._check_columns(X)


class EarlyStopping:
    """The last set in `watched` decides. `keep` is called at rounds worth keeping."""

    def __init__(
        self,
        booster: Any,
        watched: list[Watched],
        model_at: Callable[[int], Model],
        keep: Callable[[], None],
    ) -> None:
        self.booster, self.watched = booster, watched
        self.model_at, self.keep = model_at, keep
        self.scores = watched[-1].history
        self.best = max(self.scores[1:], default=-np.inf)
        if not self.scores:
            for rows in watched:
                rows.history.append(self._score(model_at(0), rows))

    def __call__(self, done: Round) -> str | None:
        model = self.model_at(done.number)
        for rows in self.watched:
            rows.totals += model.ensemble.votes(done.member, rows.X)
            rows.history.append(self._score(model, rows))
        scores, tol = self.scores, self.booster.tol
        if np.isnan(scores[-1]):
            raise ValueError(
                f"scoring={self.booster.scoring!r} gave NaN, which cannot guide early "
                "stopping. Use another score, or validation rows of every class."
            )
        self.best = max(self.best, scores[-1])
        if scores[-1] >= self.best - tol:
            self.keep()
        return self.reason_to_stop()

    def reason_to_stop(self) -> str | None:
        patience = self.booster.n_iter_no_change
        recent = self.scores[-patience - 1 :]
        if len(recent) > patience and max(recent) <= recent[0] + self.booster.tol:
            return "early_stopping"
        return None

    def _score(self, model: Model, rows: Watched) -> float:
        scoring = self.booster.scoring
        if scoring in (None, "accuracy"):
            merit = model.scores(rows.totals).argmax(axis=1) == rows.labels
        elif scoring in ("loss", "neg_log_loss"):  # a scorer needs rows of every class
            log_p = model.log_probabilities(rows.totals)
            merit = log_p[np.arange(len(log_p)), rows.labels].clip(np.log(EPSILON))
        else:
            weights = {} if rows.weights is None else {"sample_weight": rows.weights}
            stage, y = (
                Stage(self.booster, model, rows),
                model.ensemble.classes[rows.labels],
            )
            return float(get_scorer(scoring)(stage, rows.given, y, **weights))
        return float(np.average(merit, weights=rows.weights))
