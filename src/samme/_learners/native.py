"""Members that the compiled engine grows, many rounds at a time."""

import numpy as np

from samme._algorithm.loop import Member, Round
from samme._learners.base import MAX_SEED, RETRIES_IF_RANDOM, LocalLearner, Task
from samme._learners.conflicts import conflicts_among
from samme._learners.run import CompiledLoop
from samme._model.native import NativeEnsemble
from samme._threads import Threads
from samme._trees.growing.constraints import Constraints
from samme._trees.growing.prepare import BinnedTable
from samme._trees.growing.settings import n_drawn_features, read_settings
from samme._types import Floats

MOST_AT_ONCE = 128  # rounds, for each of which a seed is drawn beforehand


class NativeLearner(LocalLearner):
    """A learner that hands its rounds to the compiled loop."""

    binned: BinnedTable

    def __init__(
        self,
        ensemble: NativeEnsemble,
        task: Task,
        binned: BinnedTable,
        constraints: Constraints,
        threads: Threads,
    ) -> None:
        base, n_features = ensemble.base, ensemble.n_features
        is_random = n_drawn_features(base.max_features, n_features) < n_features
        is_random |= base.splitter == "random" or bool(task.sample_size)
        self.binned, self.threads = binned, threads
        self._sorted = np.empty(len(binned.order))  # the weights, in the table's order
        super().__init__(ensemble, task, RETRIES_IF_RANDOM if is_random else 0)
        settings = read_settings(
            base, self.n_seen, n_features, binned.is_exact, constraints
        )
        if task.may_shortlist:
            settings = settings.with_shortlists()
        if binned.filled_columns is not None:
            settings = settings.on_columns(binned.filled_columns, n_features)
        conflicts = None
        if task.bounds_conflicts:
            conflicts = conflicts_among(binned, self._sorted, threads)
        self.loop = CompiledLoop(
            table=binned,
            weights=self._sorted,
            rule=self.rule,
            settings=settings,
            conflicts=conflicts,
            n_rows=self.n_rows,
            n_seen=self.n_seen,
            sample_size=task.sample_size or 0,
            retries=self.retries,
        )

    @property
    def weights(self) -> Floats:
        """A copy of the boosting weights, in the order of the training rows."""
        weights = np.empty_like(self._sorted)
        weights[self.binned.order] = self._sorted
        return weights

    @weights.setter
    def weights(self, weights: Floats) -> None:
        self._sorted[:] = weights[self.binned.order]

    def advance(self, n_rounds: int) -> list[Round]:
        """Take at most so many rounds, and return them."""
        before = self.random.get_state(legacy=False) if n_rounds > 1 else None
        seeds = self.random.randint(MAX_SEED, size=min(n_rounds, MOST_AT_ONCE))
        self._resume()
        with self.binned.grower(self.threads) as grower:
            members = self.loop.advance(grower, seeds.astype(np.int64))
        if before and len(members) < len(seeds):  # put back those that were not used
            self.random.set_state(before)
            self.random.randint(MAX_SEED, size=len(members))
        return self._rounds([*map(self._on_all_columns, members)])

    def replay(self, member: Member) -> Round:
        """Take a round with an earlier fit's member in place of a new one."""
        self._resume()
        with self.binned.grower(self.threads) as grower:
            replayed = self.loop.replay(grower, self._on_filled_columns(member))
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
        """Tell the compiled loop of the members, which may be an earlier fit's."""
        if self.loop.n_members != len(self.members):
            self.loop.heaviest = max((m.weight for m in self.members), default=0)
        self.loop.n_members = len(self.members)
        self.loop.n_idle = self.n_idle

    def _rounds(self, new_members: list[Member]) -> list[Round]:
        """Return the rounds of the loop's new members, and take over its counts."""
        self.n_idle = self.loop.n_idle
        self.work = self.loop.work
        rounds, n_kept = [], len(self.members)
        for member in new_members:
            if member.weight > 0:
                n_kept += 1
            rounds.append(Round(number=n_kept, member=member))
        return rounds
