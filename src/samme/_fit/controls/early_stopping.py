"""Score each stage, stop when the score no longer rises, and pick the round to keep."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer

from samme._algorithm.loop import Round
from samme._algorithm.rules import EPSILON
from samme._config.config import Config
from samme._data.dataset import Dataset, Part
from samme._data.heavy_rows import capped
from samme._data.sampling import at_most
from samme._model.ensemble import Ensemble
from samme._model.model import Model
from samme._model.totals import RunningTotals
from samme._statistics import weighted_mean_and_error
from samme._types import Estimator, Table

SCORED_ROWS = 10_000  # that `train_score_` is read from
NOISE_IN_ERRORS = 2  # standard errors, within which a later round equals the best
# A class is rare under so many validation rows, and under this share of an average one.
RARE_ROWS, RARE_SHARE = 100, 1 / 4
PATIENCE_IF_RARE = 3  # times the usual: its few rows can hide real gains for that long

# Makes what a scorer is given, from a model, an X, and the model's totals on that X.
AsEstimator = Callable[[Model, Table, NDArray], Estimator]


class EvaluationSet:
    """Rows that are scored after each round."""

    def __init__(self, part: Part, ensemble: Ensemble) -> None:
        self.X, self.running = part.X, RunningTotals(ensemble, part.X)
        self.given, self.labels = part.as_given(), part.labels
        self.weights = part.weights if np.ptp(part.weights) else None
        self.history: list[float] = []

    @property
    def totals(self) -> NDArray:
        """A copy of the totals of the votes so far on these rows."""
        return self.running.totals.copy()

    def log_likelihoods(self, model: Model, totals: NDArray) -> NDArray:
        """Return each row's log probability of its true class, given these totals."""
        log_p = model.log_probabilities(totals)
        return log_p[np.arange(len(log_p)), self.labels].clip(np.log(EPSILON))

    def has_rare_class(self) -> bool:
        """Tell whether some class has too few of these rows to show its gains."""
        counts = np.unique(self.labels, return_counts=True)[1]
        return bool(counts.min() < min(RARE_ROWS, RARE_SHARE * counts.mean()))

    def standard_error(self, values: NDArray) -> float:
        """Return the standard error of the weighted mean of a value for each row."""
        shares = np.ones(len(values)) if self.weights is None else self.weights
        _, error = weighted_mean_and_error(values, shares / shares.sum())
        return error


class EarlyStopping:
    """A control that scores each stage on training rows and on any validation rows.

    The validation rows decide when to stop, or else the training rows do.
    """

    def __init__(
        self,
        *,
        config: Config,
        data: Dataset,
        rng: np.random.Generator,
        model_at: Callable[[int], Model],
        as_estimator: Callable[[Table, NDArray], Estimator],
        keep: Callable[[], None],
    ) -> None:
        """Score the model before its first round.

        `model_at` gives the model of a stage, and `as_estimator` what a scorer gets,
        from an X and its totals. `keep` is called at each round that is worth keeping.
        """
        self.config, self.model_at = config, model_at
        self.scoring = config.scoring or config.base.scoring
        self.allows_for_noise = config.base.allows_for_noise and not config.scoring
        self.as_estimator, self.keep = as_estimator, keep
        self.at_best: NDArray | None = None  # log likelihoods, found when needed
        train = data.train.take(at_most(SCORED_ROWS, len(data.train.labels), rng))
        model = model_at(0)
        parts = [part for part in (train, data.validation) if part]
        if not config.scoring:  # or else one heavy row could decide when to stop
            parts = [p._replace(weights=capped(p.labels, p.weights)) for p in parts]
        self.sets = [EvaluationSet(part, model.ensemble) for part in parts]
        for rows in self.sets:
            rows.history.append(self._score(model, rows))
        self.patience = config.n_iter_no_change
        if self.allows_for_noise and self.sets[-1].has_rare_class():
            self.patience *= PATIENCE_IF_RARE

    def state(self) -> list[NDArray]:
        """Return the scores of every stage on training rows, and on validation rows."""
        histories = [np.array(rows.history) for rows in self.sets]
        return histories if len(histories) == 2 else [*histories, np.empty(0)]

    def restore(self, state: list[NDArray]) -> None:
        """Take back what `state` gave."""
        for rows, history in zip(self.sets, state, strict=False):
            rows.history = history.tolist()

    def __call__(self, done: Round) -> str | None:
        """Score the stage that this round ends, and return any reason to stop."""
        model = self.model_at(done.number)
        for rows in self.sets:
            rows.history.append(self._score(model, rows))
        scores = self.sets[-1].history
        if np.isnan(scores[-1]):
            raise ValueError(
                f"scoring={self.config.scoring!r} gave NaN, which cannot guide early "
                "stopping. Use another score, or validation rows of every class."
            )
        best = 1 + int(np.argmax(scores[1:]))
        if best == done.number:
            self.at_best = None
        is_near = scores[-1] >= scores[best] - self.config.tol
        if is_near or scores[-1] >= scores[best] - self._noise(model, best):
            self.keep()
        return self.reason_to_stop()

    def _noise(self, model: Model, best: int) -> float:
        """Return how far the latest score may lie below that of stage `best` by chance.

        A few rows of a rare class can make an early round look best by luck.
        """
        if not self.allows_for_noise:
            return 0.0
        rows = self.sets[-1]
        if self.at_best is None:
            later = model.ensemble.members[best:]
            totals = rows.totals - sum(model.ensemble.votes(m, rows.X) for m in later)
            self.at_best = rows.log_likelihoods(self.model_at(best), totals)
        latest = rows.log_likelihoods(model, rows.totals)
        return NOISE_IN_ERRORS * rows.standard_error(latest - self.at_best)

    def reason_to_stop(self) -> str | None:
        """Return "early_stopping" if the score has not risen for too long, or None."""
        recent = self.sets[-1].history[-self.patience - 1 :]
        if len(recent) > self.patience and max(recent) <= recent[0] + self.config.tol:
            return "early_stopping"
        return None

    def _score(self, model: Model, rows: EvaluationSet) -> float:
        """Return the score of the members so far on these rows; higher is better."""
        scoring = self.scoring
        if scoring == "accuracy":
            merit = model.scores(rows.totals).argmax(axis=1) == rows.labels
        elif scoring in ("loss", "neg_log_loss"):  # a scorer needs rows of every class
            merit = rows.log_likelihoods(model, rows.totals)
        else:
            weights = {} if rows.weights is None else {"sample_weight": rows.weights}
            stage = self.as_estimator(rows.given, rows.totals)
            y = model.ensemble.classes[rows.labels]
            scorer = get_scorer(scoring)
            try:
                return float(scorer(stage, rows.given, y, **weights))
            except ValueError as error:
                if absent := np.setdiff1d(model.ensemble.classes, y).tolist():
                    raise ValueError(
                        f"scoring={scoring!r} failed on rows that lack the classes "
                        f"{absent[:10]}, which are too rare to hold out. Use "
                        'scoring="loss", pass X_val and y_val with every class, or '
                        f"merge those classes. The error was: {error}"
                    ) from error
                raise
        return float(np.average(merit, weights=rows.weights))
