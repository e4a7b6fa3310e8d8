"""Decide which engine fits the members, and set it up."""

from typing import Any

from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from samme._dataset import Dataset
from samme._ensemble import Ensemble
from samme._frames import needs_encoding
from samme._learners.default_tree import default_tree
from samme._learners.native import NativeEnsemble, NativeLearner
from samme._learners.protocol import Learner
from samme._learners.routing import FitParameters
from samme._learners.wrapped import WrappedEnsemble, WrappedLearner
from samme._rules import Rule
from samme._threads import Threads
from samme._trees.binning import MAX_BINS
from samme._trees.settings import obstacle
from samme._trees.sklearn_bridge import check_tree_parameters, is_convertible


class Choice:
    """`estimator`, `engine` and `max_bins` are as the user gave them."""

    def __init__(
        self, estimator: Any, engine: str, max_bins: Any, parameters: FitParameters
    ) -> None:
        self.estimator, self.parameters = estimator, parameters
        reason = None if estimator is None else obstacle(estimator)
        if parameters.values:
            reason = f"it takes no fit parameter {', '.join(parameters.values)}"
        if reason and engine == "native":
            raise ValueError(
                f'engine="native" cannot serve this fit: {reason}. Use engine="auto".'
            )
        self.is_native = not reason and engine != "sklearn"
        if not self.is_native and max_bins not in ("auto", None):
            raise ValueError(
                f"max_bins={max_bins} needs the native engine, which is not in use: "
                f"{reason or f'engine is {engine!r}'}. Leave max_bins at its default."
            )
        if max_bins == "auto":
            max_bins = MAX_BINS if estimator is None else None
        self.max_bins = max_bins
        if self.is_native and estimator is not None:
            check_tree_parameters(estimator)

    def wants_numbers(self, X: Any) -> bool:
        """Whether we make X numeric, or leave it to the base estimator."""
        return (
            self.is_native
            or self.estimator is None
            or (
                type(self.estimator) is DecisionTreeClassifier
                and is_convertible(self.estimator)
                and needs_encoding(X)
            )
        )

    def make(
        self, data: Dataset, rule: Rule, total_weight: float, threads: Threads
    ) -> tuple[Ensemble, Learner]:
        """An empty ensemble, and a learner whose weights sum to `total_weight`."""
        X, labels = data.train.X, data.train.labels
        if self.estimator is None:
            counts = data.counts
            n_rows = len(labels) if counts is None else counts.sum()
            base = default_tree(n_rows, X.shape[1])
        else:
            counts, base = None, clone(self.estimator)
        if self.is_native:
            trees = NativeEnsemble(
                rule, data.classes, base, [], X.shape[1], total_weight
            )
            return trees, NativeLearner(
                trees, X, labels, counts, self.max_bins, threads
            )

        ensemble = WrappedEnsemble(rule, data.classes, base, [])
        rows, n_rows = data.train.positions, len(data.whole.labels)
        return ensemble, WrappedLearner(
            ensemble,
            X,
            labels,
            counts,
            total_weight,
            self.parameters.at(rows, n_rows),
            rows if len(rows) < n_rows else None,
        )
