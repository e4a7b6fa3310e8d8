"""Plot the error by round."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline

from samme._base import BoostedClassifier
from samme._boosters import model_of
from samme._extras import import_extra
from samme._types import Floats, Table
from samme._unwrapping import split_pipeline, transform_through
from samme.inspection._plot_text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D


class BoostingCurveDisplay:
    """The error, or another score, after each round, on training and on test rows.

    Parameters
    ----------
    train_error, test_error : array-like of shape (n_rounds,)
        The share of rows misclassified, or the score. `test_error` may be None.
    name : str, default=None
        Goes before "train" and "test" in the legend.
    score_name : str, default=None
        The label of the axis, if the curves are not of the error.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(
        self,
        *,
        train_error: ArrayLike,
        test_error: ArrayLike | None = None,
        name: str | None = None,
        score_name: str | None = None,
    ) -> None:
        self.train_error = train_error
        self.test_error = test_error
        self.name = name
        self.score_name = score_name

    @classmethod
    def from_estimator(
        cls,
        estimator: BoostedClassifier | Pipeline,
        X: Table,
        y: ArrayLike,
        X_test: Table | None = None,
        y_test: ArrayLike | None = None,
        *,
        scoring: str | Callable[..., float] | None = None,
        sample_weight: ArrayLike | None = None,
        sample_weight_test: ArrayLike | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **line_options: object,
    ) -> Self:
        """Compute and plot the curves of a fitted booster, or a Pipeline ending in one.

        X and y are the training rows. `scoring` is any scikit-learn scorer, or None for
        the error. One such as "neg_log_loss" is shown as the loss that it negates. `ax`
        and `line_options` go to :meth:`plot`.
        """
        if (X_test is None) != (y_test is None):
            raise ValueError("For a test curve, pass both X_test and y_test.")
        if scoring == "loss":
            scoring = "neg_log_loss"
        train_error = _scores_by_round(estimator, scoring, X, y, sample_weight)
        test_error = None
        if y_test is not None:
            test_error = _scores_by_round(
                estimator, scoring, X_test, y_test, sample_weight_test
            )
        display = cls(
            train_error=train_error,
            test_error=test_error,
            name=name,
            score_name=_axis_label(scoring),
        )
        return display.plot(ax, **line_options)

    def plot(self, ax: "Axes | None" = None, **line_options: object) -> Self:
        """Draw the curves on `ax`, or on a new figure, and return this display.

        `line_options` go to matplotlib's plot.
        """
        ticker = import_extra("matplotlib.ticker", "plot")
        if ax is None:
            _, ax = import_extra("matplotlib.pyplot", "plot").subplots()
        curves = {"train": self.train_error, "test": self.test_error}
        self.lines_: list[Line2D] = []
        for part, errors in curves.items():
            if errors is None:
                continue
            n_rounds = np.size(errors)
            (line,) = ax.plot(np.arange(1, n_rounds + 1), errors)
            # A leading _ would hide the line.
            label = as_plot_text(f"{self.name or ''} {part}".strip())
            line.set(
                label=f" {label}" if label.startswith("_") else label,
                linestyle="--" if part == "train" else "-",
                marker="o" if n_rounds == 1 else "",
            )
            line.set(**line_options)
            self.lines_.append(line)
        ax.set(xlabel="Round", ylabel=as_plot_text(self.score_name or "Error"))
        ax.xaxis.set_major_locator(
            ticker.MaxNLocator("auto", steps=[1, 2, 5], integer=True)
        )
        if not self.score_name:
            ax.yaxis.set_major_formatter(ticker.PercentFormatter(xmax=1))
        ax.legend()
        self.ax_ = ax
        self.figure_ = ax.figure
        return self


def _axis_label(scoring: str | Callable[..., float] | None) -> str | None:
    """Return a scorer's name as an axis label, such as "Log loss", or None for none."""
    if scoring is None:
        return None
    if not isinstance(scoring, str):
        return "Score"
    return scoring.removeprefix("neg_").replace("_", " ").capitalize()


def _scores_by_round(
    model: BoostedClassifier | Pipeline,
    scoring: str | Callable[..., float] | None,
    X: Table,
    y: ArrayLike,
    weights: ArrayLike | None,
) -> Floats:
    """Return a booster's score on (X, y) after each boosting round.

    With no `scoring`, it is the error rate. A "neg_" scorer gives the loss that it
    negates. `weights` are the rows' sample weights.
    """
    steps, estimator = split_pipeline(model)
    fitted = model_of(estimator)
    X = transform_through(steps, X)
    if not isinstance(estimator, BoostedClassifier):
        raise TypeError(
            f"A {type(estimator).__name__} is a mix of runs, with no curve by round. "
            "Plot it with SearchDisplay."
        )
    if scoring is None:
        return 1 - np.fromiter(estimator.staged_score(X, y, weights), float)
    scorer = get_scorer(scoring)
    options = {} if weights is None else {"sample_weight": weights}
    scores = []
    for stage, totals in estimator._stages(X):
        at_stage = estimator._as_estimator(fitted.first(stage + 1), X, totals)
        scores.append(scorer(at_stage, X, y, **options))
    if str(scoring).startswith("neg_"):
        return -np.array(scores)
    return np.array(scores)
