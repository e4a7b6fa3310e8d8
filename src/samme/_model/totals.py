"""Follow some rows while an ensemble grows."""

import numpy as np

from samme._algorithm.loop import Round
from samme._data.dataset import Part
from samme._model.ensemble import Ensemble
from samme._types import Floats, Indices, Table

MOST_FOLLOWED = 2000  # training rows that scores and errors are read from
MOST_FOLLOWED_SCORES = 4_000_000  # rows times classes


def n_followed(n_classes: int) -> int:
    return min(MOST_FOLLOWED, MOST_FOLLOWED_SCORES // n_classes)


class RunningTotals:
    """The totals of the members' votes on X. Each member is asked once."""

    def __init__(self, ensemble: Ensemble, X: Table) -> None:
        self.ensemble, self.X = ensemble, X
        self._n_summed, self._totals = -1, np.empty(0)

    @property
    def totals(self) -> Floats:
        members = self.ensemble.members
        if 0 <= self._n_summed <= len(members):
            for member in members[self._n_summed :]:
                self._totals = self._totals + self.ensemble.votes(member, self.X)
        else:
            self._totals = self.ensemble.totals_so_far(self.X)
        self._n_summed = len(members)
        return self._totals


class FollowedRows(RunningTotals):
    """A few of a learner's rows, whose votes each round already knows."""

    def __init__(self, ensemble: Ensemble, train: Part, sample: Indices) -> None:
        self.rows = rows = train.take(sample)
        super().__init__(ensemble, rows.X)
        self.sample, self.labels = sample, rows.labels
        self.weights = rows.weights / rows.weights.sum()
        self._n_summed = 0
        self._totals = np.zeros((len(sample), len(ensemble.classes)))

    def __call__(self, done: Round) -> None:
        if self._n_summed == done.number - 1:
            done.votes.add_to(self._totals, done.fit.share_rows(self.sample))
        else:  # a warm start
            self._totals = self.ensemble.totals_so_far(self.X)
        self._n_summed = done.number

    @property
    def error(self) -> float:
        return float(self.weights[self.totals.argmax(axis=1) != self.labels].sum())
