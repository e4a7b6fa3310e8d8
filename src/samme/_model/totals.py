"""Follow some rows while an ensemble grows."""

from samme._algorithm.loop import Round
from samme._data.dataset import Part
from samme._data.sampling import Sample
from samme._model.ensemble import Ensemble
from samme._types import Floats, Table

MOST_FOLLOWED = 2000  # training rows that scores and errors are read from
MOST_FOLLOWED_SCORES = 4_000_000  # rows times classes


def n_followed(n_classes: int) -> int:
    return min(MOST_FOLLOWED, MOST_FOLLOWED_SCORES // n_classes)


class RunningTotals:
    """The totals of the members' votes on X. Each member is asked once."""

    def __init__(self, ensemble: Ensemble, X: Table) -> None:
        self.ensemble, self._add = ensemble, ensemble.adder(X)
        self._n_summed, self._totals = 0, ensemble.no_votes(X)

    @property
    def totals(self) -> Floats:
        return self.after(len(self.ensemble.members))

    def after(self, n_members: int) -> Floats:
        """The next call writes over these."""
        if n_members < self._n_summed:
            self._n_summed, self._totals[:] = 0, 0
        if n_members > self._n_summed:
            self._add(self._totals, slice(self._n_summed, n_members))
        self._n_summed = n_members
        return self._totals


class FollowedRows(RunningTotals):
    """A few of a learner's rows, whose votes a round may already know."""

    def __init__(self, ensemble: Ensemble, train: Part, sample: Sample) -> None:
        self.rows = rows = train.take_sample(sample)
        super().__init__(ensemble, rows.X)
        self.sample, self.labels = sample.rows, rows.labels
        self.weights = rows.weights / rows.weights.sum()

    def __call__(self, done: Round) -> None:
        if done.votes and self._n_summed == done.number - 1:
            done.votes.add_to(self._totals, done.fit.share_rows(self.sample))
            self._n_summed = done.number

    @property
    def error(self) -> float:
        return float(self.weights[self.totals.argmax(axis=1) != self.labels].sum())
