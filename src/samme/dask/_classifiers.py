"""The two estimators, for Dask's collections."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NoReturn, Self, TypeAlias
from uuid import uuid4

import dask.array as da
import numpy as np
from dask import delayed, is_dask_collection
from dask.delayed import Delayed
from distributed import Client
from numpy.typing import DTypeLike, NDArray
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

Predictions: TypeAlias = NDArray | da.Array  # lazy if X is a Dask collection


@dataclass(eq=False, repr=False, kw_only=True)
class ClusterBooster(local.Booster):
    """The base of the estimators that fit, predict and score on Dask's collections."""

    _local: ClassVar[type[local.Booster]]  # the same estimator for data in memory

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
        **params: object,
    ) -> Self:
        """Boost on the rows of a Dask array or frame, which stay on the workers.

        `X_val` may be a Dask collection, of which about 100,000 rows are used. A
        splitter as `cv` is given a sample of that size, in the order of the table.
        Further fit parameters are refused. Returns the fitted estimator.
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
                MOST_GATHERED, seed, favours_rare=favours_rare, of_every_class=True
            )
            if sample.groups is not None:
                config = replace(config, splitter_parameters={"groups": sample.groups})
            if is_dask_collection(X_val):
                validation_table = DaskTable(
                    cluster, X_val, y_val, sample_weight_val, suffix="_val"
                )
                drawn = validation_table.sample(MOST_GATHERED, seed, favours_rare=False)
                X_val = drawn.X
                y_val = drawn.y
                sample_weight_val = drawn.weights
            if config.reads_numbers(sample.X) and sample.X.ndim == 1:
                raise ValueError("X is a Series, and not a table. Pass X.to_frame().")
            is_weighted = sample_weight is not None or np.ptp(sample.weights) > 0
            weights = sample.weights if is_weighted else None
            callbacks = Callbacks.begin(
                self, config.n_estimators, sample.X, sample.y, sample_weight=weights
            )
            given = Arguments(
                X=sample.X,
                y=sample.y,
                sample_weight=sample.weights,
                groups=sample.groups,
                X_val=X_val,
                y_val=y_val,
                sample_weight_val=sample_weight_val,
            )
            completed = partial(with_stray_text, sample=sample, table=table)
            with self._fitting(config, given, seed, completed=completed) as problem:
                trained = run(problem, table, sample, self._as_estimator, callbacks)
                self._warm_start, self._sample_weight = {}, None
                self._adopt_trained(trained)
                if callbacks:
                    callbacks.finish()
        return self

    def _refuse_what_needs_one_machine(
        self, config: Config, X_val: AnyTable, params: dict[str, object]
    ) -> None:
        """Raise a ValueError for the first setting that a cluster fit cannot honour.

        `params` are the further keyword arguments of `fit`, of which none is allowed.
        """
        if config.warm_start:
            _refuse("warm_start=True")
        if config.subsample != 1:
            _refuse("subsample (sample_size has its job)")
        if is_listing(config.cv):
            _refuse("a list of splits as cv (pass groups, or a splitter)")
        if config.sample_size is None:
            _refuse("sample_size=None")
        if config.base.max_bins and not config.max_bins:
            _refuse("max_bins=None with the default tree")
        if config.early_stopping and X_val is None:
            _refuse("validation_fraction (pass X_val and y_val to stop early)")
        if get_tags(self).input_tags.pairwise:
            _refuse("an estimator that takes X as pairs")
        for name in params:
            _refuse(f"the fit parameter {name!r}")

    def to_local(self) -> local.Booster:
        """Return the fitted model as an ordinary estimator, which needs no Dask."""
        self._fitted()
        model = object.__new__(self._local)
        model.__dict__.update(vars(self))
        delattr(model, "client")
        if self.estimator is not None:
            # On one machine, only the default tree takes a sample size.
            model.sample_size = "auto"
        return model

    def predict(self, X: AnyTable) -> Predictions:  # type: ignore[override]
        """Return each row's class, as a lazy Dask array if X is a Dask collection."""
        return self._by_partition("predict", X, row_shape=(), dtype=self.classes_.dtype)

    def predict_proba(self, X: AnyTable) -> Predictions:  # type: ignore[override]
        """Return the probabilities of ``classes_``, lazily for a Dask collection."""
        return self._by_partition("predict_proba", X, row_shape=(self.n_classes_,))

    def predict_log_proba(self, X: AnyTable) -> Predictions:  # type: ignore[override]
        """Return the classes' log probabilities, lazily for a Dask collection."""
        return self._by_partition("predict_log_proba", X, row_shape=(self.n_classes_,))

    def decision_function(self, X: AnyTable) -> Predictions:  # type: ignore[override]
        """Return each row's score for each class, lazily for a Dask collection.

        With two classes a row has one score, which is that of the second.
        """
        row_shape = () if self.n_classes_ == 2 else (self.n_classes_,)
        return self._by_partition("decision_function", X, row_shape=row_shape)

    def apply(self, X: AnyTable) -> Predictions:  # type: ignore[override]
        """Return each row's leaf in each member, lazily for a Dask collection."""
        row_shape = (self.n_estimators_,)
        return self._by_partition("apply", X, row_shape=row_shape, dtype=np.intp)

    def score(self, X: AnyTable, y: ByRow, sample_weight: ByRow = None) -> float:
        """Return the weighted accuracy, computed on the workers if X is on them."""
        if not is_dask_collection(X):
            return self.to_local().score(X, y, sample_weight)  # type: ignore[arg-type]
        with Cluster(self.client) as cluster:
            partitions = paired(X, cluster, y=y, sample_weight=sample_weight)
            model = self._delayed_model()
            weigh = delayed(_correct_and_total_weight)
            tasks = [weigh(model, partition) for partition in partitions]
            correct, total = np.sum(cluster.run(tasks), axis=0)
        return float(correct / total)

    def _by_partition(
        self,
        method: str,
        X: AnyTable,
        row_shape: tuple[int, ...],
        dtype: DTypeLike = float,
    ) -> Predictions:
        """Return the result of the local model's prediction `method` on X.

        For a Dask collection it is a lazy array with a chunk for each partition.
        `row_shape` and `dtype` describe one row's result, which Dask needs in advance.
        """
        if not is_dask_collection(X):
            return getattr(self.to_local(), method)(X)
        model = self._delayed_model()
        predict = delayed(_predict_partition)
        empty = np.empty((0, *row_shape), dtype)
        chunks = []
        for partition, n_rows in as_computed(X):
            task = predict(model, method, partition, empty)
            chunks.append(da.from_delayed(task, (n_rows, *row_shape), meta=empty))
        return da.concatenate(chunks)

    def _delayed_model(self) -> Delayed:
        """Return the local model as one node of a graph, for all its tasks to share."""
        # Dask's own threads work on the partitions side by side.
        model = self.to_local().set_params(n_jobs=self.n_jobs or 1)
        return delayed(model, traverse=False, name=f"samme-{uuid4().hex}")

    def _checked(self, X: AnyTable, schema: Schema) -> AnyTable:
        """Return X validated against the fitted columns, and refuse a Dask collection.

        This guards the methods that have no lazy form, such as `staged_predict`.
        """
        if is_dask_collection(X):
            raise ValueError(
                "This needs X in memory. Pass a part of it, such as X.head(10_000)."
            )
        return super()._checked(X, schema)

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted copy that shares the client, which cannot be copied."""
        result = super(ClusterBooster, self._without_client()).__sklearn_clone__()
        result.client = self.client
        return result

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle, with None in place of the client."""
        return super(ClusterBooster, self._without_client()).__getstate__()

    def _without_client(self) -> Self:
        """Return a shallow copy with no client, so that it can be cloned or saved."""
        without = copy(self)
        without.client = None
        return without


def _refuse(setting: str) -> NoReturn:
    """Raise the ValueError that says that a fit on a cluster cannot have `setting`."""
    raise ValueError(
        f"A fit on a cluster cannot have {setting}. Leave that out, or fit on one "
        "machine."
    )


def _predict_partition(
    model: local.Booster, method: str, X: AnyTable, empty: NDArray
) -> NDArray:
    """Return `model.<method>(X)` for one partition, or `empty` if it has no rows."""
    if len(X) == 0:
        return empty
    return getattr(model, method)(X)


def _correct_and_total_weight(
    model: local.Booster, partition: list
) -> tuple[float, float]:
    """Return the weight of a partition's correctly classified rows, and of all of them.

    `partition` is `[X, y, sample_weight]`.
    """
    X, y, sample_weight = partition
    if len(y) == 0:
        return 0.0, 0.0
    weights = read_weights(sample_weight, len(y), may_be_zero=True)
    if not weights.any():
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
    """:class:`samme.SAMMERClassifier`, fitted on a Dask cluster.

    It takes `sample_size` and `client` as :class:`samme.dask.SAMMEClassifier` does.
    """

    _local = local.SAMMERClassifier
