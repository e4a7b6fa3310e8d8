"""The two estimators, for Dask's collections."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self
from uuid import uuid4

import dask.array as da
import numpy as np
from dask import delayed, is_dask_collection
from distributed import Client
from numpy.typing import NDArray
from sklearn.utils import get_tags

import samme._classifiers as local
from samme._config.config import Config
from samme._config.kinds import is_listing
from samme._data.schema import Schema
from samme._data.target import read_weights
from samme._fit.controls.callbacks import Callbacks, with_callbacks
from samme._fit.setup import Arguments, draw_seed
from samme._types import Table as AnyTable
from samme.dask._cluster import Cluster
from samme.dask._pairing import ByRow, Collection, as_computed, paired
from samme.dask._reading import with_stray_text
from samme.dask._run import MOST_GATHERED, run
from samme.dask._table import DaskTable


@dataclass(eq=False, repr=False, kw_only=True)
class ClusterBooster(local.Booster):
    _local: ClassVar[type[local.Booster]]

    client: Client | None = None

    @with_callbacks
    def fit(
        self,
        X: Collection,
        y: ByRow,
        sample_weight: ByRow = None,
        *,
        groups: ByRow = None,
        X_val: AnyTable = None,
        y_val: ByRow = None,
        sample_weight_val: ByRow = None,
        **params: Any,
    ) -> Self:
        """Boost on the rows of a Dask array or frame, which stay on the workers.

        `X_val` may be a Dask collection, of which about 100,000 rows are used. A
        splitter as `cv` is given a sample of that size, in the order of the table.
        """
        config = self._config({}, usual_sample_size=MOST_GATHERED)
        self._check_validation(X_val, y_val, sample_weight_val)
        self._refuse_what_needs_one_machine(config, X_val, params)
        seed = draw_seed(config.random_state)
        with Cluster(self.client) as cluster:
            table = DaskTable(cluster, X, y, sample_weight, groups)
            if config.base.uses_preprocessing:
                table.cap_heavy_rows()
            # Favouring rare classes takes weights, which a user's function may refuse.
            favours_rare = sample_weight is not None or not callable(config.scoring)
            sample = table.sample(
                MOST_GATHERED, seed, favours_rare, of_every_class=True
            )
            if sample.groups is not None:
                config = replace(config, splitter_parameters={"groups": sample.groups})
            validation: tuple = X_val, y_val, sample_weight_val
            if is_dask_collection(X_val):
                rows = DaskTable(
                    cluster, X_val, y_val, sample_weight_val, suffix="_val"
                )
                validation = rows.sample(MOST_GATHERED, seed, favours_rare=False)[:3]
            if config.reads_numbers(sample.X) and sample.X.ndim == 1:
                raise ValueError("X is a Series, and not a table. Pass X.to_frame().")
            is_weighted = sample_weight is not None or np.ptp(sample.weights) > 0
            weights = sample.weights if is_weighted else None
            callbacks = Callbacks.begin(
                self, config.n_estimators, sample.X, sample.y, sample_weight=weights
            )
            given = Arguments(*sample, *validation)
            completed = partial(with_stray_text, sample=sample, table=table)
            with self._fitting(config, given, seed, completed=completed) as problem:
                trained = run(problem, table, sample, self._as_estimator, callbacks)
                self._warm_start, self._sample_weight = {}, None
                self._adopt_trained(trained)
                if callbacks:
                    callbacks.finish()
        return self

    def _refuse_what_needs_one_machine(
        self, config: Config, X_val: AnyTable, params: dict[str, Any]
    ) -> None:
        for name, is_refused in {
            "warm_start=True": config.warm_start,
            "subsample (sample_size has its job)": config.subsample != 1,
            "a list of splits as cv (pass groups, or a splitter)": is_listing(
                config.cv
            ),
            "sample_size=None": config.sample_size is None,
            "max_bins=None with the default tree": config.base.max_bins
            and not config.max_bins,
            "validation_fraction (pass X_val and y_val to stop early)": (
                config.early_stopping and X_val is None
            ),
            "an estimator that takes X as pairs": get_tags(self).input_tags.pairwise,
            **{f"the fit parameter {name!r}": True for name in params},
        }.items():
            if is_refused:
                raise ValueError(
                    f"A fit on a cluster cannot have {name}. Leave that out, or fit on "
                    "one machine."
                )

    def to_local(self) -> Any:
        """Return the fitted model as an ordinary estimator, which needs no Dask."""
        self._fitted()
        model: Any = object.__new__(self._local)
        vars(model).update(vars(self))
        del model.client
        if self.estimator is not None:
            model.sample_size = "auto"  # which there is for the default tree alone
        return model

    def predict(self, X: AnyTable) -> Any:
        """Return each row's class, as a lazy Dask array if X is a Dask collection."""
        return self._by_partition("predict", X, (), self.classes_.dtype)

    def predict_proba(self, X: AnyTable) -> Any:
        """Return the probabilities of ``classes_``, lazily like `predict`."""
        return self._by_partition("predict_proba", X, (self.n_classes_,))

    def predict_log_proba(self, X: AnyTable) -> Any:
        """Return their logarithms, lazily like `predict`."""
        return self._by_partition("predict_log_proba", X, (self.n_classes_,))

    def decision_function(self, X: AnyTable) -> Any:
        """Return the scores, lazily like `predict`."""
        shape = () if self.n_classes_ == 2 else (self.n_classes_,)
        return self._by_partition("decision_function", X, shape)

    def apply(self, X: AnyTable) -> Any:
        """Return each row's leaf in each member, lazily like `predict`."""
        return self._by_partition("apply", X, (self.n_estimators_,), np.intp)

    def score(self, X: AnyTable, y: ByRow, sample_weight: ByRow = None) -> float:
        """Return the accuracy."""
        if not is_dask_collection(X):
            return self.to_local().score(X, y, sample_weight)
        with Cluster(self.client) as cluster:
            parts = paired(X, cluster, y=y, sample_weight=sample_weight)
            model, count = self._delayed(), delayed(_right_and_all)
            tasks = [count(model, part) for part in parts]
            right, total = np.sum(cluster.run(tasks), axis=0)
        return float(right / total)

    def _by_partition(
        self, method: str, X: AnyTable, shape: tuple, dtype: Any = float
    ) -> Any:
        if not is_dask_collection(X):
            return getattr(self.to_local(), method)(X)
        model, call = self._delayed(), delayed(_call)
        empty = np.empty((0, *shape), dtype)
        blocks = [
            da.from_delayed(call(model, method, part, empty), (n, *shape), meta=empty)
            for part, n in as_computed(X)
        ]
        return da.concatenate(blocks)

    def _delayed(self) -> Any:
        return delayed(self.to_local(), traverse=False, name=f"samme-{uuid4().hex}")

    def _checked(self, X: AnyTable, schema: Schema) -> Any:
        if is_dask_collection(X):
            raise ValueError(
                "This needs X in memory. Pass a part of it, such as X.head(10_000)."
            )
        return super()._checked(X, schema)

    def __sklearn_clone__(self) -> Self:
        result = super(ClusterBooster, self._without_client()).__sklearn_clone__()
        result.client = self.client
        return result

    def __getstate__(self) -> dict[str, Any]:
        return super(ClusterBooster, self._without_client()).__getstate__()

    def _without_client(self) -> Self:
        """Return a shallow copy that can be cloned or saved, as a client cannot."""
        without = copy(self)
        without.client = None
        return without


def _call(model: Any, method: str, X: AnyTable, empty: NDArray) -> NDArray:
    return getattr(model, method)(X) if len(X) else empty


def _right_and_all(model: Any, parts: list) -> tuple[float, float]:
    X, y, weights = parts
    if len(y):
        weights = read_weights(weights, len(y), may_be_zero=True)
    if not (len(y) and weights.any()):
        return 0.0, 0.0
    return model.score(X, y, weights) * weights.sum(), weights.sum()


@dataclass(eq=False, repr=False, kw_only=True)
class SAMMEClassifier(ClusterBooster, local.SAMMEClassifier):
    """:class:`samme.SAMMEClassifier`, fitted on a Dask cluster.

    Parameters
    ----------
    sample_size : "auto" or int, default="auto"
        About the most rows that a member is fitted on, drawn by weight in each round.
        "auto" is 100,000 for your own estimator, and grows with the table for the
        default tree. Errors and weights always come from all rows.
    client : distributed.Client, default=None
        None is the current client.
    """

    _local = local.SAMMEClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class SAMMERClassifier(ClusterBooster, local.SAMMERClassifier):
    """:class:`samme.SAMMERClassifier`, with the same two parameters for a cluster."""

    _local = local.SAMMERClassifier
