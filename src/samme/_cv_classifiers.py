"""The two estimators that search: their parameters and the scikit-learn protocol."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from time import monotonic
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from samme._algorithm.rules import Samme, SammeR
from samme._classifiers import BoosterBase
from samme._config.routing import UnknownArgument
from samme._fit.mixture import fit_mix
from samme._fit.search_results import cv_results, out_of_fold_proba
from samme._fit.setup import Arguments
from samme._learners.base import MAX_SEED
from samme._types import CrossValidation, Directions, Estimator, Interactions, Table


@dataclass(eq=False, repr=False)
class BoosterCV(BoosterBase):
    """The parameters and the fit of a CV booster, whatever its rule."""

    estimator: Estimator | None = None
    _: KW_ONLY
    cv: CrossValidation = 5
    n_estimators: int = 100
    max_time: float | None = None
    categorical_features: Iterable | str | None = "from_dtype"
    monotonic_cst: Directions = None
    interaction_cst: Interactions = None
    class_weight: Mapping[Hashable, float] | str | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: int | np.random.RandomState | None = None

    _out_of_fold = cast(NDArray | None, None)  # with no annotation, it is no parameter

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: object,
    ) -> Self:
        """Search, and fit the best mix on all rows.

        The arguments are those of :meth:`samme.SAMMEClassifier.fit`, without the
        validation rows. A fit that fails leaves this estimator as it was.
        """
        if refused := sorted(params.keys() & {"X_val", "y_val", "sample_weight_val"}):
            raise UnknownArgument(
                f"{type(self).__name__} takes no {refused[0]}. Add those rows to X, "
                "and hold them out with cv=PredefinedSplit(...)."
            )
        smoothing = "auto" if self._rule is SammeR else None
        config = self._config(
            params,
            groups,
            learning_rate="auto",
            smoothing=smoothing,
            temperature="auto",
        )
        if config.cv is None:
            config = replace(config, cv=BoosterCV.cv)
        deadline = monotonic() + (config.max_time or inf)
        seed = int(check_random_state(config.random_state).randint(MAX_SEED))
        given = Arguments(X, y, sample_weight, groups)
        with self._fitting(config, given, seed) as problem:
            fitted = fit_mix(problem, deadline)
            self.cv_results_ = cv_results(fitted)
            self.skipped_candidates_ = [c.name for c in fitted.search.skipped]
            self._out_of_fold = out_of_fold_proba(fitted)
            self._adopt(fitted.model)
        return self

    @property
    def derived_columns_(self) -> list[str]:
        """The names of the columns that the model computes, such as "x / y"."""
        schema = self._fitted().schema
        return [column.name(schema.names) for column in schema.derived]

    @property
    def out_of_fold_proba_(self) -> NDArray:
        """Each training row's probabilities from the folds that held it out, or NaN.

        They give the labels away, so a saved model leaves them out.
        """
        self._fitted()
        if self._out_of_fold is None:
            raise AttributeError(
                "This model has no out_of_fold_proba_. They give the rows' labels "
                "away, so a saved model leaves them out; save them beside it with "
                "numpy.save if you need them. They are also gone after del."
            )
        return self._out_of_fold

    @out_of_fold_proba_.deleter
    def out_of_fold_proba_(self) -> None:
        self._out_of_fold = None


class SAMMEClassifierCV(BoosterCV):
    """SAMME that tries several ways to boost, and mixes them by cross-validation.

    Parameters
    ----------
    estimator : classifier, default=None
        With None, the candidates are trees from deep to small, on X's columns and on
        columns derived from them. Otherwise they are three learning rates on this
        estimator.
    cv : int, {"auto", "rows", "blocks"}, splitter or splits, default=5
        The folds, as for :class:`SAMMEClassifier`. An integer deals whole ``groups``,
        or else blocks of neighbouring rows and single rows, into that many. A word
        gives four.
    n_estimators : int, default=100
        The rounds of one run of boosting. With no `estimator`, the model has about four
        times as many members, and a longer run takes smaller steps. With one, it has a
        run for each rate that is kept.
    max_time : float, default=None
        The seconds after which the search ends. Three candidates are always finished on
        one fold, and the fit on all rows comes on top.
    categorical_features, monotonic_cst, interaction_cst, class_weight
        As for :class:`SAMMEClassifier`. No derived column breaks a constraint.
    n_jobs : int, default=None
        The number of threads, each of which works on one fit at a time. -1 is all
        processors. None is the usable physical cores for native trees, and 1 for any
        other base. Without `max_time`, the model is the same for any number.
    verbose : int, default=0
        Whether to show a progress bar, and the loss of each kind of held-out row.
    random_state : int or RandomState, default=None
        Seeds the folds, all sampling, and every ``random_state`` inside `estimator`.

    Attributes
    ----------
    cv_results_ : dict
        With an entry for each candidate under each key, as ``pandas.DataFrame`` takes
        it: "candidate", its "derived_columns", its "learning_rate" (for the default
        tree, that of a run of 100 rounds), its out-of-fold log "loss", its "weight" and
        "rounds" in the model, and its processor "time". A linear member is one round at
        a rate of 1.
    skipped_candidates_ : list of str
        The candidates that `max_time` left no time for.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from samme import SAMMEClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> SAMMEClassifierCV(random_state=0).fit(X, y).predict(X[[0, 75, 149]])
    array([0, 1, 2])
    """

    _rule = Samme


@dataclass(eq=False, repr=False, kw_only=True)
class SAMMERClassifierCV(BoosterCV):
    """The same as :class:`SAMMEClassifierCV`, for SAMME.R, and the more accurate.

    Parameters
    ----------
    linear_member : bool, default=True
        Whether a logistic regression is tried beside the default trees. It joins the
        mix only if that clearly gains, as it does on spectra, images and sensors. False
        gives trees only.
    """

    _rule = SammeR

    linear_member: bool = True
