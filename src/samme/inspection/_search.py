"""Plot what a CV estimator tried, and what it kept."""

from collections.abc import Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from samme._cv_classifiers import BoosterCV
from samme._tools import as_plot_text, import_extra, model_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        model_of(estimator)
        return cls(cv_results=estimator.cv_results_).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        names, derived, losses, weights = (
            np.asarray(self.cv_results[key])
            for key in ("candidate", "derived_columns", "loss", "weight")
        )
        if ax is None:
            pyplot, size = import_extra("matplotlib.pyplot", "plot"), (8, 4)
            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        places, is_kept = losses.argsort().argsort(), weights > 0
        ax.plot(losses[is_kept], places[is_kept], "o", label="kept, with its weight")
        ax.plot(losses[~is_kept], places[~is_kept], "x", color="0.5", label="dropped")
        for i in np.flatnonzero(is_kept):
            where = (losses[i], places[i]), (7, -3)
            ax.annotate(f"{weights[i]:.0%}", *where, textcoords="offset points")
        ax.set_yticks(places, names.tolist())
        ax.set(xlabel="Out-of-fold log loss", ylim=(len(names) - 0.5, -0.5))
        if columns := max(derived.tolist()):
            title = as_plot_text(fill(f"Derived columns: {columns}", 45))
            ax.set_title(title, loc="left", fontsize="medium")
        ax.margins(x=0.12)
        ax.grid(axis="y", alpha=0.3)
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self
