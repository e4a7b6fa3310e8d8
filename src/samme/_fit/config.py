"""All that the parameters of an estimator say about one fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from samme._algorithm.rules import Rule
from samme._learners.routing import FitParameters

TREE_PARAMETERS = "max_leaf_nodes", "max_depth", "min_samples_leaf", "max_features"


@dataclass(frozen=True, kw_only=True)
class Config:
    """A default turns its feature off, for an estimator without that parameter."""

    rule: type[Rule]
    estimator: Any
    n_estimators: int
    learning_rate: float | str
    random_state: int | np.random.RandomState | None
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | str | None = "auto"
    min_samples_leaf: float | str = "auto"
    max_features: float | str | None = "auto"
    sample_size: int | str | None = "auto"
    categorical_features: Any = "from_dtype"
    smoothing: float | str | None = None
    class_weight: Mapping[Any, float] | str | None = None
    subsample: float = 1.0
    temperature: float | str = 1.0
    engine: str = "auto"
    max_bins: int | str | None = "auto"
    early_stopping: bool = False
    validation_fraction: float | None = None
    n_iter_no_change: int = 0
    tol: float = 0.0
    scoring: str | Callable[..., float] | None = None
    warm_start: bool = False
    n_jobs: int | None = 1
    verbose: int = 0
    fit_parameters: FitParameters = field(default_factory=FitParameters)
    total_weight: float | None = None  # given to a member; None for the user's total
    retries: int | None = None  # None leaves them to the learner

    @property
    def tree_parameters(self) -> dict[str, Any]:
        """Those of the default tree that the user has set."""
        values = {name: getattr(self, name) for name in TREE_PARAMETERS}
        return {name: value for name, value in values.items() if value != "auto"}

    @classmethod
    def of(cls, parameters: Mapping[str, Any], **others: Any) -> "Config":
        names = {field.name for field in fields(cls)} & parameters.keys()
        return cls(**{name: parameters[name] for name in names} | others)
