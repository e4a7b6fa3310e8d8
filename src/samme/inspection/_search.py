"""Plot what a CV estimator tried, and what it kept."""

from collections.abc import Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from samme._boosters import model_of
from samme._cv_classifiers import BoosterCV
from samme._extras import import_extra
from samme.inspection._plot_text import as_plot_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_INCHES = 8, 4  # wide, since the candidates' names stand beside the axes
TITLE_WIDTH = 45  # characters on a line, so that the title stays over the axes
WEIGHT_OFFSET = 7, -3  # in points, which puts a weight just right of its marker
X_MARGIN = 0.12  # leaves room for the weight beside the rightmost marker


class SearchDisplay:
    """Each candidate's out-of-fold log loss, with the weight of those that were kept.

    Parameters
    ----------
    cv_results : dict
        The ``cv_results_`` of a CV estimator.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    """

    def __init__(self, *, cv_results: Mapping[str, ArrayLike]) -> None:
        self.cv_results = cv_results

    @classmethod
    def from_estimator(
        cls, estimator: BoosterCV | Pipeline, *, ax: "Axes | None" = None
    ) -> Self:
        """Plot the search of a fitted CV estimator, or of a Pipeline ending in one."""
        while isinstance(estimator, Pipeline):
            estimator = estimator[-1]
        if not isinstance(estimator, BoosterCV):
            raise TypeError(
                f"A {type(estimator).__name__} has no search to plot. Pass a fitted "
                "SAMMEClassifierCV or SAMMERClassifierCV."
            )
        model_of(estimator)  # which raises if it is not fitted
        return cls(cv_results=estimator.cv_results_).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw each candidate's loss on `ax` or a new figure, and return this display.

        The best candidate is at the top.
        """
        names = np.asarray(self.cv_results["candidate"])
        derived_columns = np.asarray(self.cv_results["derived_columns"])
        losses = np.asarray(self.cv_results["loss"])
        weights = np.asarray(self.cv_results["weight"])
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "plot")
            _, ax = pyplot.subplots(figsize=FIGURE_INCHES, layout="constrained")
        ranks = losses.argsort().argsort()
        is_kept = weights > 0
        ax.plot(losses[is_kept], ranks[is_kept], "o", label="kept, with its weight")
        ax.plot(losses[~is_kept], ranks[~is_kept], "x", color="0.5", label="dropped")
        for i in np.flatnonzero(is_kept):
            ax.annotate(
                f"{weights[i]:.0%}",
                xy=(losses[i], ranks[i]),
                xytext=WEIGHT_OFFSET,
                textcoords="offset points",
            )
        ax.set_yticks(ranks, names.tolist())
        ax.set(xlabel="Out-of-fold log loss", ylim=(len(names) - 0.5, -0.5))
        if columns := max(derived_columns.tolist()):
            title = as_plot_text(fill(f"Derived columns: {columns}", TITLE_WIDTH))
            ax.set_title(title, loc="left", fontsize="medium")
        ax.margins(x=X_MARGIN)
        ax.grid(axis="y", alpha=0.3)
        ax.legend()
        self.ax_ = ax
        self.figure_ = ax.figure
        return self
