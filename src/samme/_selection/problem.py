"""The rows of one fit, prepared once, and learners on any part of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from samme._caching import cached_property
from samme._config.bases import Candidate, Plan, Shape
from samme._config.config import Config
from samme._data.copies import Observations, observations
from samme._data.dataset import Dataset, Part
from samme._data.derived import with_derived
from samme._data.encoder import Encoder
from samme._data.heavy_rows import capped, relative
from samme._data.hints import Hint
from samme._data.sampling import Sample, keeping_rare_classes
from samme._learners.base import LocalLearner
from samme._learners.setup import make_learner
from samme._model.totals import n_followed
from samme._threads import Threads
from samme._trees.growing.prepare import BinnedTable
from samme._types import Floats


@dataclass
class Problem:
    config: Config
    read: Dataset  # with each category as its code
    hint: Hint
    seed: int
    threads: Threads
    n_rows: int = 0  # of the whole table, if `read` is a sample of it
    unused: Sequence[int] = ()  # columns that did not earn their place

    @cached_property
    def observed(self) -> Observations:
        """A row that a split holds out stands for its copies."""
        train, (groups, splits, *_) = self.read.train, self.hint
        groups, preferred = None if groups is None else groups[train.positions], None
        if splits:
            held_out = np.concatenate([split.held_out for split in splits])
            preferred = np.flatnonzero(np.isin(train.positions, held_out))
        rows = train.X, train.labels, train.weights
        return observations(*rows, groups, self.threads, preferred)

    @cached_property
    def distinct(self) -> Part:
        """The rows that folds are cut from. Copies are merged, as they would leak."""
        observed, groups = self.observed, self.hint.groups
        rows = self.read.train.take(observed.rows)
        keys = observed.keys if groups is None else groups[rows.positions]
        weights = observed.weights
        if self.config.base.uses_preprocessing:
            weights = relative(capped(rows.labels, weights))
        return rows._replace(weights=weights, keys=keys)

    @cached_property
    def encoder(self) -> Encoder:
        return self.encoder_of(self._training_rows)

    @cached_property
    def data(self) -> Dataset:
        """What the model's members learn from."""
        encoder, validation = self.encoder, self.read.validation
        train = encoder.training_rows(self._training_rows)
        validation = validation and encoder.new_rows(validation)
        return Dataset(encoder.schema, self.read.classes, train, validation)

    @cached_property
    def shares(self) -> Floats:
        """Of the classes among new rows: as in y_val, or else as in training."""
        n_classes, validation = len(self.read.classes), self.read.validation
        totals = _class_totals(self.distinct, n_classes)
        # A class whose rows all have weight 0 is taken to be far rarer than any other.
        totals = np.where(totals > 0, totals, 1e-3 * totals[totals > 0].min())
        shares = (totals / totals.sum()).clip(1e-9)
        if validation and self.hint.has_X_val:
            totals = _class_totals(validation, n_classes)
            is_present = totals > 0
            together = shares[is_present].sum()
            shares[is_present] = together * totals[is_present] / totals.sum()
        return shares

    def followed_sample(self) -> Sample:
        """Draw the rows of `distinct` whose scores calibrate a refit."""
        rows, rng = self.distinct, np.random.default_rng([self.seed, 1])
        size = n_followed(len(self.read.classes))
        return keeping_rare_classes(size, rows.labels, rows.weights, rng)

    def followed_in_data(self) -> Sample:
        """Return those rows as rows of `data`, which may not have its copies merged."""
        if self.config.base.uses_preprocessing:
            return self.followed_sample()
        sample = self.followed_sample()
        return sample._replace(rows=self.observed.rows[sample.rows])

    @property
    def _training_rows(self) -> Part:
        return self.distinct if self.config.base.uses_preprocessing else self.read.train

    def encoder_of(self, rows: Part) -> Encoder:
        if not self.config.base.uses_preprocessing:
            return Encoder(self.read.schema, {}, {})
        encoder = Encoder.learn(self.read.schema, rows, len(self.read.classes))
        return encoder._replace(unused=self.unused)

    def by_given_row(self, weights: Floats) -> Floats:
        """The weights of `data`'s rows, shared out among those that the user gave."""
        given = self.read.train
        if self.config.base.uses_preprocessing:
            weights = self.observed.spread(weights, given.weights)
        return np.bincount(given.positions, weights, given.n_given).astype(float)

    @cached_property
    def times(self) -> dict[int, Floats]:
        """The columns of times of the table as given, in seconds."""
        schema = self.read.schema
        return schema.times(self.read.train.table, schema.columns or ())

    def extended(self, rows: Part, candidate: Candidate) -> Part:
        """With the candidate's derived columns."""
        if not candidate.derived:
            return rows
        times = {j: seconds[rows.positions] for j, seconds in self.times.items()}
        return rows._replace(X=with_derived(rows.X, candidate.derived, times))

    def config_for(self, candidate: Candidate) -> Config:
        """With the constraints extended to every column that its trees read."""
        schema = replace(self.encoder.schema, derived=candidate.derived)
        if not schema.sources:
            return self.config
        n_columns = self.read.train.X.shape[1]
        constraints = self.config.constraints.extended(n_columns, schema.sources)
        return replace(self.config, constraints=constraints)

    def plan(self, candidate: Candidate, rows: Part, n_rows: int = 0) -> Plan:
        sizes, n_features = np.bincount(rows.labels), getattr(rows.X, "shape", (0,))[-1]
        classes = len(self.read.classes), float(1 - sizes.max() / sizes.sum())
        shape = Shape(n_rows or len(rows.labels), n_features, *classes)
        return self.config.base.plan(self.config, candidate, shape)

    def learner(
        self,
        candidate: Candidate,
        plan: Plan,
        rows: Part,
        random: np.random.RandomState,
        threads: Threads | None = None,
        share: float = 1.0,
        binned: BinnedTable | None = None,
    ) -> LocalLearner:
        """The rows hold this share of the weight of all."""
        total = share * float(self.read.train.weights.sum())
        config, classes = self.config_for(candidate), self.read.classes
        threads = threads or self.threads
        return make_learner(config, plan, rows, classes, total, random, threads, binned)


def _class_totals(rows: Part, n_classes: int) -> NDArray:
    """Return the weight of each class, of which no heavy row decides."""
    weights = capped(rows.labels, relative(rows.weights))
    return np.bincount(rows.labels, weights, n_classes)
