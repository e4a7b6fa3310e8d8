"""Members that the compiled engine grows, many rounds at a time."""

import numpy as np

from samme._algorithm.loop import Member, Round
from samme._learners.base import MAX_SEED, RETRIES_IF_RANDOM, LocalLearner, Task
from samme._learners.conflicts import conflicts_among
from samme._learners.run import Run
from samme._model.native import NativeEnsemble
from samme._threads import Threads
from samme._trees.growing.constraints import Constraints
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import n_drawn_features, read_settings
from samme._types import Floats

MOST_AT_ONCE = 128  # rounds


class NativeLearner(LocalLearner):
    def __init__(
        self,
        ensemble: NativeEnsemble,
        task: Task,
        binned: BinnedTable,
        constraints: Constraints,
        threads: Threads,
    ) -> None:
        base, n_features = ensemble.base, ensemble.n_features
        draws = n_drawn_features(base.max_features, n_features) < n_features
        draws |= base.splitter == "random" or bool(task.sample_size)
        self.binned, self.threads = binned, threads
        self._sorted = np.empty(len(binned.order))  # the weights, in the table's order
        super().__init__(ensemble, task, RETRIES_IF_RANDOM if draws else 0)
        settings = read_settings(
            base, self.n_seen, n_features, binned.is_exact, constraints
        )
        if binned.filled_columns is not None:
            settings = settings.on_columns(binned.filled_columns, n_features)
        conflicts = None
        if task.bounds_conflicts:
            conflicts = conflicts_among(binned, self._sorted, threads)
        sizes = self.n_rows, self.n_seen, task.sample_size or 0, self.retries
        self.run = Run(binned, self._sorted, self.rule, settings, conflicts, *sizes)

    @property
    def weights(self) -> Floats:
        weights = np.empty_like(self._sorted)
        weights[self.binned.order] = self._sorted
        return weights

    @weights.setter
    def weights(self, weights: Floats) -> None:
        self._sorted[:] = weights[self.binned.order]

    def advance(self, n_rounds: int) -> list[Round]:
        before = self.random.get_state(legacy=False) if n_rounds > 1 else None
        seeds = self.random.randint(MAX_SEED, size=min(n_rounds, MOST_AT_ONCE))
        self._resume()
        with self.binned.grower(self.threads) as grower:
            members = self.run.advance(grower, seeds.astype(np.int64))
        if before and len(members) < len(seeds):  # put back those that were not used
            self.random.set_state(before)
            self.random.randint(MAX_SEED, size=len(members))
        return self._rounds([*map(self._on_all_columns, members)])

    def replay(self, member: Member) -> Round:
        self._resume()
        with self.binned.grower(self.threads) as grower:
            replayed = self.run.replay(grower, self._on_filled_columns(member))
        return self._rounds([replayed._replace(fitted=member.fitted)])[0]

    def _on_all_columns(self, member: Member) -> Member:
        """Return a new member, whose tree numbers the columns as X does."""
        if (filled := self.binned.filled_columns) is None:
            return member
        tree = member.fitted
        return member._replace(fitted=tree._replace(feature=filled[tree.feature]))

    def _on_filled_columns(self, member: Member) -> Member:
        """Return an earlier member, whose tree numbers the columns as `binned` does."""
        if (filled := self.binned.filled_columns) is None:
            return member
        # If it splits a column that is now empty, its error shows that the data differ.
        tree = member.fitted
        features = filled.searchsorted(tree.feature).clip(max=len(filled) - 1)
        return member._replace(fitted=tree._replace(feature=features.astype(np.int32)))

    def _resume(self) -> None:
        """The members may be an earlier fit's."""
        members, run = self.ensemble.members, self.run
        if run.n_members != len(members):
            run.heaviest = max((member.weight for member in members), default=0)
        run.n_members, run.n_idle = len(members), self.n_idle

    def _rounds(self, members: list[Member]) -> list[Round]:
        self.n_idle, self.work = self.run.n_idle, self.run.work
        number = len(self.ensemble.members)
        return [Round(number := number + (m.weight > 0), m) for m in members]
