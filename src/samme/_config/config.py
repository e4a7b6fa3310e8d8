"""All that the parameters of an estimator say about one fit."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from samme._algorithm.rules import COMPILED_RULES, DEFAULT_SMOOTHING, Rule
from samme._config.bases import DEFAULT_TREE, TREE_PARAMETERS, USER_BASE, BaseKind
from samme._config.kinds import (
    CLASSIFIER,
    FLAG,
    PART,
    POSITIVE,
    SHARE,
    SPLITS,
    Kind,
    bounded,
    check,
    collections,
    instances,
    integers,
    is_listing,
    numbers,
)
from samme._config.routing import FitParameters
from samme._data.containers import as_frame, is_numeric
from samme._data.dataset import Reading
from samme._data.hints import MOST_SPLITS, SINGLE_SHARES
from samme._trees.data.binning import MAX_BINS
from samme._trees.growing.constraints import Constraints
from samme._trees.growing.settings import why_unsupported
from samme._trees.sklearn_bridge import is_convertible
from samme._types import CrossValidation, Directions, Estimator, Interactions, Table


def _parameter(
    default: object,
    *allowed: Kind | str | None,
    fixed: Literal["always", "if stopping", "never"] = "always",
    compared_as: Callable[[Any], object] = lambda value: value,
) -> Any:
    """Declare a field of `Config` that an estimator's parameter of that name fills.

    `allowed` lists the words and kinds of value that it takes. `fixed` says when a warm
    start needs the value of the fit before it, once both have passed `compared_as`.
    """
    metadata = {"allowed": allowed, "fixed": fixed, "compared_as": compared_as}
    return field(default=default, metadata=metadata)


def _as_float(value: object) -> object:
    """Return a number as a float, so that 1 compares as 1.0, and all else as it is."""
    return float(value) if isinstance(value, Real) else value


def _as_list(columns: Iterable | str | None) -> object:
    """Return `categorical_features` in a form that does not depend on its container."""
    if isinstance(columns, str):
        return columns
    if columns is None:
        return False  # as saved warm starts have it
    return np.array(list(columns)).tolist()


def _as_plain(constraint: Any) -> object:
    """Return a constraint as nested lists, with its sets and dicts in sorted order."""
    if hasattr(constraint, "items"):
        constraint = set(dict(constraint).items())
    if not is_listing(constraint):
        return constraint.item() if isinstance(constraint, np.generic) else constraint
    parts = list(map(_as_plain, constraint))
    return sorted(parts, key=repr) if isinstance(constraint, set | frozenset) else parts


def _as_splits(cv: CrossValidation) -> object:
    """Return `cv`, or a word for listed splits, which are compared as data instead."""
    return "splits" if is_listing(cv) else cv or "auto"


@dataclass(frozen=True, kw_only=True)
class Config:
    """The checked parameters of one fit, which all code below the estimators reads.

    A default turns its feature off, for an estimator without that parameter.
    """

    rule: type[Rule]
    base: BaseKind
    fit_parameters: FitParameters = field(default_factory=FitParameters)
    splitter_parameters: Mapping[str, object] = field(default_factory=dict)
    total_weight: float | None = None  # given to a member; None for the user's total
    retries: int | None = None  # None leaves them to the learner
    # For a cluster, which fits even the user's estimator on samples.
    usual_sample_size: int | None = None
    constraints: Constraints = field(default_factory=Constraints)  # once X is read

    estimator: Estimator | None = _parameter(None, None, CLASSIFIER)
    n_estimators: int = _parameter(1, integers(1), fixed="never")
    learning_rate: float | str = _parameter(
        1.0, "auto", POSITIVE, compared_as=_as_float
    )
    max_leaf_nodes: int | str | None = _parameter("auto", "auto", None, integers(2))
    max_depth: int | str | None = _parameter("auto", "auto", None, integers(1))
    min_samples_leaf: float | str = _parameter("auto", "auto", PART, integers(1))
    max_features: float | str | None = _parameter(
        "auto", "auto", "sqrt", "log2", None, SHARE, integers(1)
    )
    sample_size: int | Literal["auto"] | None = _parameter(
        "auto", "auto", None, integers(1)
    )
    categorical_features: Iterable | str | None = _parameter(
        "from_dtype",
        "from_dtype",
        None,
        Kind("a list of columns", is_listing),
        compared_as=_as_list,
    )
    monotonic_cst: Directions = _parameter(
        None, None, collections("a list or a dict of directions"), compared_as=_as_plain
    )
    interaction_cst: Interactions = _parameter(
        None,
        None,
        "no_interactions",
        "pairwise",
        collections("a list of lists of columns"),
        compared_as=_as_plain,
    )
    smoothing: float | str | None = _parameter(
        None,
        "auto",
        numbers("a number in [0, 1)", lambda v: 0 <= v < 1),
        compared_as=_as_float,
    )
    class_weight: Mapping[Hashable, float] | str | None = _parameter(
        None,
        None,
        "balanced",
        instances("a dict of weights by class", Mapping),
        fixed="if stopping",
    )
    subsample: float = _parameter(1.0, SHARE, compared_as=_as_float)
    temperature: float | str = _parameter(
        1.0, "auto", POSITIVE, compared_as=lambda value: value == "auto"
    )
    engine: str = _parameter("auto", "auto", "native", "sklearn")
    max_bins: int | str | None = _parameter(
        "auto", "auto", None, integers(2, MAX_BINS), compared_as=_as_float
    )
    cv: CrossValidation = _parameter(
        "auto",
        *SINGLE_SHARES,
        None,
        integers(2, MOST_SPLITS),
        SPLITS,
        compared_as=_as_splits,
    )
    early_stopping: bool = _parameter(False, FLAG, compared_as=float)
    validation_fraction: float | None = _parameter(
        None, None, PART, integers(1), fixed="if stopping", compared_as=_as_float
    )
    n_iter_no_change: int = _parameter(0, integers(1), fixed="never")
    tol: float = _parameter(
        0.0, numbers("a number of 0 or more", lambda v: v >= 0), fixed="never"
    )
    scoring: str | Callable[..., float] | None = _parameter(
        None,
        None,
        instances("the name of a scorer", str),
        Kind("a callable", callable),
        fixed="if stopping",
    )
    linear_member: bool = _parameter(False, FLAG, fixed="never")
    max_time: float | None = _parameter(None, None, POSITIVE, fixed="never")
    warm_start: bool = _parameter(False, FLAG, fixed="never")
    n_jobs: int | None = _parameter(
        1,
        None,
        numbers("an integer other than 0", lambda v: v != 0, Integral),
        fixed="never",
    )
    verbose: int = _parameter(0, FLAG, integers(0), fixed="never")
    random_state: int | np.random.RandomState | None = _parameter(
        None,
        None,
        integers(0, 2**32 - 1),
        instances("a RandomState", np.random.RandomState),
        compared_as=_as_float,
    )

    @classmethod
    def of(cls, owner: str, parameters: Mapping[str, object], **others: Any) -> Self:
        """Check the parameters of the estimator class called `owner`, and hold them.

        `others` are further fields, which override those and are not checked.
        """
        known = {name: parameters[name] for name in parameters if name in PARAMETERS}
        for name, value in known.items():
            check(owner, name, value, PARAMETERS[name].metadata["allowed"])
        values: dict = known | others
        base = DEFAULT_TREE if values["estimator"] is None else USER_BASE
        return cls(base=base, **values)

    @property
    def base_estimator(self) -> Estimator:
        """The user's estimator, or else a tree that stands for the default one."""
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    @property
    def directions(self) -> Directions:
        """The monotone constraints that our engine is to keep."""
        if self.estimator is None:
            return self.monotonic_cst
        # A tree that is fitted by its own `fit` keeps them by itself.
        return self.estimator.monotonic_cst if self.is_native() else None

    @property
    def is_calibrated(self) -> bool:
        """Whether held-out rows decide how sure the probabilities are."""
        return self.temperature == "auto"

    @property
    def finds_copies(self) -> bool:
        """Whether the fit needs to know which rows are copies, which takes time."""
        is_on_cluster = self.usual_sample_size is not None
        return self.base.uses_preprocessing or self.is_calibrated or is_on_cluster

    @property
    def tree_parameters(self) -> dict[str, object]:
        """The parameters of the default tree that the user has set."""
        values = {name: getattr(self, name) for name in TREE_PARAMETERS}
        return {name: value for name, value in values.items() if value != "auto"}

    @property
    def n_bins(self) -> int | None:
        """The most bins of a column, or None for exact splits."""
        return self.base.max_bins if isinstance(self.max_bins, str) else self.max_bins

    def make_rule(
        self, n_classes: int, rate: float = 1.0, smoothing: float = DEFAULT_SMOOTHING
    ) -> Rule:
        """Return the rule, with this rate and smoothing where the user left "auto"."""
        if not isinstance(self.learning_rate, str):
            rate = self.learning_rate
        settings: dict = {"n_classes": n_classes, "learning_rate": bounded(rate)}
        if self.smoothing is not None:
            is_auto = isinstance(self.smoothing, str)
            settings["smoothing"] = smoothing if is_auto else float(self.smoothing)
        return self.rule(**settings)

    def is_native(self) -> bool:
        """Tell whether our engine grows the members. If not, refuse what needs it."""
        reason = why_unsupported(self.base_estimator)
        if self.rule.name not in COMPILED_RULES:
            reason = f"it has no compiled loop for {self.rule.name}"
        if names := self.fit_parameters.values:
            reason = f"it takes no fit parameter {', '.join(names)}"
        if reason and self.engine == "native":
            raise ValueError(
                f'engine="native" cannot serve this fit: {reason}. Use engine="auto".'
            )
        if self.engine == "sklearn":
            reason = reason or "engine is 'sklearn'"
        if reason is None:
            return True
        for name in self.base.native_parameters:
            value = _as_plain(getattr(self, name))
            if value not in ("auto", None):
                raise ValueError(
                    f"{name}={value} needs the native engine, which is not in use: "
                    f"{reason}. Leave {name} at its default."
                )
        return False

    def reading(self, X: Table) -> Reading:
        """Return how this fit reads the table X."""
        return Reading(
            as_numbers=self.reads_numbers(X),
            uses_preprocessing=self.base.uses_preprocessing,
            categorical=self.categorical_features,
        )

    def reads_numbers(self, X: Table) -> bool:
        """Tell whether we make X numeric, or leave it to the base estimator."""
        base = self.base_estimator
        if self.is_native() or self.base.uses_preprocessing:
            return True
        is_tree = is_convertible(base)
        if not isinstance(self.categorical_features, str | None):
            if not is_tree:
                raise ValueError(
                    "categorical_features is for decision trees, and X reaches "
                    f"{type(base).__name__} as it is. Encode those columns in a "
                    "Pipeline."
                )
            return True
        has_columns = as_frame(X) is not None or isinstance(X, np.ndarray)
        return is_tree and has_columns and not is_numeric(X)


PARAMETERS = {entry.name: entry for entry in fields(Config) if entry.metadata}
