"""The two estimators: their parameters and the scikit-learn protocol."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from samme._algorithm.rules import Rule, Samme, SammeR
from samme._base import AdditiveClassifier, BoostedClassifier
from samme._config.bases import TREE_PARAMETERS
from samme._config.config import Config
from samme._config.routing import routed, routing_without_weights
from samme._fit.controls.callbacks import (
    Callbacks,
    CallbackSupport,
    with_callbacks,
)
from samme._fit.plain import fit_plain
from samme._fit.setup import Arguments
from samme._fit.training import Trained
from samme._fit.warm_start import WarmStart
from samme._model.saving import for_replay
from samme._types import (
    CrossValidation,
    Directions,
    Estimator,
    Interactions,
    SavedState,
    Table,
)


class BoosterBase(AdditiveClassifier):
    """The base of the plain and CV boosters: their config and metadata routing."""

    _rule: ClassVar[type[Rule]]
    cv: CrossValidation
    # As with a splitter: a search that has groups passes them on, and need not be told.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _config(
        self, params: dict, groups: ArrayLike | None = None, **others: object
    ) -> Config:
        """Return this fit's checked parameters, with `others` in place of any.

        `params` and `groups` are arguments of `fit`, for the base and the splitter.
        """
        parameters = self.get_params(deep=False)
        route = partial(process_routing, self, "fit")
        config = Config.of(type(self).__name__, parameters, rule=self._rule, **others)
        for_base, for_splitter = routed(
            self.estimator, config.cv, params, groups, route
        )
        return replace(
            config, fit_parameters=for_base, splitter_parameters=for_splitter
        )

    def get_metadata_routing(self) -> MetadataRouter:
        """Return how metadata reaches this estimator, its splitter and its base."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(
            estimator=routing_without_weights(self.estimator),
            method_mapping=MethodMapping().add(caller="fit", callee="fit"),
        )
        return router.add(
            splitter=self.cv if hasattr(self.cv, "get_metadata_routing") else None,
            method_mapping=MethodMapping().add(caller="fit", callee="split"),
        )


@dataclass(eq=False, repr=False)
class Booster(BoosterBase, CallbackSupport, BoostedClassifier):
    """The parameters and the fit of a plain booster, whatever its rule."""

    estimator: Estimator | None = None
    _: KW_ONLY
    n_estimators: int = 100
    learning_rate: float | str = "auto"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | str | None = "auto"
    min_samples_leaf: float | str = "auto"
    max_features: float | str | None = "auto"
    sample_size: int | str | None = "auto"
    categorical_features: Iterable | str | None = "from_dtype"
    monotonic_cst: Directions = None
    interaction_cst: Interactions = None
    class_weight: Mapping[Hashable, float] | str | None = None
    subsample: float = 1.0
    temperature: float | str = "auto"
    engine: str = "auto"
    max_bins: int | str | None = "auto"
    cv: CrossValidation = "auto"
    early_stopping: bool = False
    validation_fraction: float | None = 0.1
    n_iter_no_change: int = 20
    tol: float = 1e-4
    scoring: str | Callable[..., float] | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: int = 0
    random_state: int | np.random.RandomState | None = None

    @with_callbacks
    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: Table = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
        **params: object,
    ) -> Self:
        """Boost the base estimator. A fit that fails leaves this one as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
            Or anything else that the base estimator takes, such as a list of texts.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The starting weights. A row of weight 0 is left out. For the default tree,
            a few rows that would outweigh the rest of their class are cut down.
        groups : array-like of shape (n_samples,), default=None
            Whom or what each row belongs to, such as a customer, if the model is for
            new ones. Groups are held out whole.
        X_val, y_val, sample_weight_val : array-like, default=None
            Rows like those to be predicted. They are the held-out rows, in place of
            those of ``cv`` and ``validation_fraction``. No member is fitted on them.
        **params : dict
            Passed to the base estimator's ``fit``.

        Returns
        -------
        self
        """
        config = self._config(params, groups)
        given = Arguments(
            X=X,
            y=y,
            sample_weight=sample_weight,
            groups=groups,
            X_val=X_val,
            y_val=y_val,
            sample_weight_val=sample_weight_val,
        )
        self._check_validation(X_val, y_val, sample_weight_val)
        earlier = self._earlier_fit(config)
        n_rounds = config.n_estimators - (self.n_estimators_ if earlier else 0)
        callbacks = Callbacks.begin(
            self,
            n_rounds,
            X,
            y,
            sample_weight=sample_weight,
            X_val=X_val,
            y_val=y_val,
            sample_weight_val=sample_weight_val,
        )
        seed = earlier.seed if earlier else None
        with self._fitting(config, given, seed, is_warm=bool(earlier)) as problem:
            trained, later = fit_plain(problem, earlier, self._as_estimator, callbacks)
            self._adopt_trained(trained)
            self._sample_weight: NDArray | None = later.sample_weight
            self._warm_start: SavedState = later._asdict()
            del self._warm_start["model"], self._warm_start["sample_weight"]
            if not config.warm_start:
                self._warm_start = for_replay(self._warm_start)
            if callbacks:
                callbacks.finish()
        return self

    def _adopt_trained(self, trained: Trained) -> None:
        """Make this estimator a fitted one, with the result of a plain fit."""
        self.stop_reason_ = trained.stop_reason
        self.train_score_ = trained.train_scores
        self.validation_score_ = trained.validation_scores
        self._adopt(trained.model)

    def _earlier_fit(self, config: Config) -> WarmStart | None:
        """Return the fit to go on from, or None unless this is a warm start."""
        if not (config.warm_start and self.__sklearn_is_fitted__()):
            return None
        if not getattr(self, "_warm_start", None):
            raise ValueError(
                "warm_start cannot go on from a fit on a cluster, a callback's "
                "checkpoint, or one with the default tree or early stopping that was "
                "saved by samme 0.2 or earlier. Fit once with warm_start=False to "
                "start again."
            )
        earlier = WarmStart(self._model, self._sample_weight, **self._warm_start)
        earlier.check_config(config)
        return earlier

    def _check_validation(self, X_val: Table, y_val: object, weights: object) -> None:
        """Raise ValueError if only a part of a validation set was passed."""
        if X_val is None and y_val is None and weights is None:
            return
        if X_val is None or y_val is None:
            raise ValueError(
                "To validate on rows of your own, pass both X_val and y_val."
            )

    @property
    def learning_rate_(self) -> float:
        """The learning rate that was used."""
        return self._fitted().ensemble.rule.learning_rate

    @property
    def temperature_(self) -> float:
        """The temperature T of ``predict_proba``; 1 if the scores include it."""
        return float(self._fitted().temperatures[-1])

    @property
    def sample_weight_(self) -> NDArray:
        """The final boosting weight of each row given to ``fit``; they sum to 1.

        The largest mark the hard rows. They give the labels away, so a saved model
        holds them only if ``warm_start`` is on.
        """
        self._fitted()
        if self._sample_weight is None:
            raise AttributeError(
                "This model has no sample_weight_. The weights give the rows' labels "
                "away, so a saved model holds them only if warm_start is on; save them "
                "beside it if you need them. They are also gone after del, in a "
                "callback, and after a fit on a cluster."
            )
        return self._sample_weight / self._sample_weight.sum()

    @sample_weight_.deleter
    def sample_weight_(self) -> None:
        self._sample_weight = None

    def set_params(self, **params: object) -> Self:
        """Set parameters, as of any scikit-learn estimator."""
        nested = [name for name in params if name.startswith("estimator__")]
        if nested and params.get("estimator", self.estimator) is None:
            name = nested[0].removeprefix("estimator__")
            names = [name] if name in TREE_PARAMETERS else TREE_PARAMETERS
            instead = ", ".join(f"{name}=" for name in names)
            raise ValueError(
                f"{nested[0]} needs an estimator, and none is set. Tune the default "
                f"tree with {instead} on the booster itself, or pass a tree: "
                "estimator=DecisionTreeClassifier()."
            )
        return super().set_params(**params)


class SAMMEClassifier(Booster):
    """Multi-class AdaBoost in which each member votes for one class.

    Parameters
    ----------
    estimator : classifier, default=None
        The estimator to boost. One whose ``fit`` takes no ``sample_weight`` is fitted
        on weighted resamples. None is the default tree, which short trials on
        held-out rows shape for the data.
    n_estimators : int, default=100
        The most members to keep.
    learning_rate : "auto" or float, default="auto"
        Scales each member's vote, and with it the change in the weights. "auto" is 1.0
        with your own estimator, and is chosen along with the default tree.
    max_leaf_nodes, max_depth, min_samples_leaf, max_features : default="auto"
        Those of the default tree, as in ``DecisionTreeClassifier``. Setting one fixes
        it and leaves the rest automatic. They cannot go with `estimator`.
    sample_size : "auto", int or None, default="auto"
        The default tree finds its splits on at most about this many rows, drawn by
        weight. Its leaves are then filled from all rows. None turns that off.
    categorical_features : "from_dtype", None or array-like, default="from_dtype"
        The columns that trees take as categories: names, positions or a boolean mask.
        "from_dtype" is those of a category dtype. Columns of words always are.
    monotonic_cst : array-like or dict, default=None
        For two classes, how the probability of ``classes_[1]`` may move as a column
        rises: 1 for only up, -1 for only down, 0 for either way. Give one number for
        each column, or a dict by name or position. It cannot go with `estimator`.
    interaction_cst : {"no_interactions", "pairwise"} or list of lists, default=None
        The sets of columns, by name or position, that may be used together on the way
        to a leaf. The columns in no set form one more. "no_interactions" makes the
        scores a sum of one curve for each column. It cannot go with `estimator`.
    class_weight : dict or "balanced", default=None
        Multiplies each class's probability by its weight. The members do not change.
    subsample : float, default=1.0
        The share of the rows that each member sees.
    temperature : "auto" or float, default="auto"
        T in the probabilities ``softmax(f / ((K - 1) T))`` of K classes with scores f.
        "auto" fits it for your own estimator. For the default tree, it takes a scale
        and intercepts into f, and T is 1. A number leaves f the sum of one run's votes;
        1.0 is the paper's formula.
    engine : {"auto", "native", "sklearn"}, default="auto"
        "native" grows trees in compiled code, and raises an error for an estimator it
        cannot serve. "sklearn" calls the estimator's own ``fit``. "auto" is native
        where it can be.
    max_bins : "auto", int or None, default="auto"
        The number of bins, from 2 to 255, that native trees cut each column into. None
        gives exact splits. "auto" is 255 for the default tree and exact for yours.
    cv : {"auto", "rows", "blocks"}, None, int, splitter or splits, default="auto"
        The rows that automatic choices are judged on. "auto" holds out whole ``groups``
        if ``fit`` gets them, and otherwise both blocks of neighbouring rows and single
        rows, with a :class:`RowOrderWarning` if those disagree. An integer deals the
        same into that many folds. "rows" holds out only single rows, for a model of
        known groups, and "blocks" only blocks, for new ones. A splitter, such as
        ``TimeSeriesSplit()``, may give up to 100 folds. The members are then fitted on
        all rows, except those that early stopping keeps out.
    early_stopping : bool, default=False
        Whether to score each round, stop when the score no longer rises, and keep the
        latest round within ``tol`` of the best.
    validation_fraction : float, int or None, default=0.1
        The most rows held out for early stopping, as a share or a number, unless
        ``fit`` gets ``X_val``. If ``cv`` gives splits, they come from the last. None
        scores the training rows.
    n_iter_no_change : int, default=20
        Stop after this many rounds without a gain of more than ``tol``.
    tol : float, default=1e-4
        The difference between scores that counts as none.
    scoring : str or callable, default=None
        The score for early stopping: "loss" for negative log loss, or any
        scikit-learn scorer. None is accuracy for your own estimator. For the default
        tree it is "loss", with an allowance for noise: a round within two standard
        errors of the best is kept, and a rare class triples the wait for a gain.
    warm_start : bool, default=False
        Whether ``fit`` on the same data adds members to those already fitted.
    n_jobs : int, default=None
        The number of threads of the native engine, where -1 is all processors. None
        takes the physical cores that the process may use, within ``OMP_NUM_THREADS``,
        and fewer for small work. The model is the same for any number.
    verbose : int, default=0
        Whether to say what was decided and from which rows, and show a progress bar.
    random_state : int or RandomState, default=None
        Seeds all sampling, and every ``random_state`` inside the base estimator.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, if X had names that are strings.
    stop_reason_ : {"n_estimators", "early_stopping", "perfect_fit", "no_progress"}
        Why boosting ended, or "callback" if one asked for that.
    train_score_, validation_score_ : ndarray
        With early stopping, the score before the first round and after each round that
        was run, kept or not. Otherwise empty.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from samme import SAMMEClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SAMMEClassifier(random_state=0).fit(X, y).predict(X[[0, 75, 149]])
    array([0, 1, 2])
    """

    _rule = Samme


@dataclass(eq=False, repr=False, kw_only=True)
class SAMMERClassifier(Booster):
    """Multi-class AdaBoost in which each member adds its log probabilities.

    It has every parameter and attribute of :class:`SAMMEClassifier`, and one more of
    each. The base estimator must have ``predict_proba``.

    Parameters
    ----------
    smoothing : "auto" or float, default="auto"
        The share s, in [0, 1), of the uniform distribution that is mixed into each
        member's probabilities. 0 is the paper's algorithm, which can diverge. "auto"
        is 0.15 with your own estimator, and is chosen along with the default tree.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from samme import SAMMERClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SAMMERClassifier(random_state=0).fit(X, y).predict(X[[0, 75, 149]])
    array([0, 1, 2])
    """

    _rule = SammeR

    smoothing: float | str = "auto"

    @property
    def smoothing_(self) -> float:
        """The smoothing that was used."""
        rule = self._fitted().ensemble.rule
        assert isinstance(rule, SammeR)
        return rule.smoothing
