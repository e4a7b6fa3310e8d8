"""Keep the totals of the votes on some rows up to date while an ensemble grows."""

from samme._algorithm.loop import Round
from samme._data.dataset import Part
from samme._data.sampling import Sample
from samme._model.ensemble import Ensemble
from samme._types import Floats, Table

# The limits on a `TrainSample`, in rows and in rows times classes. Its moments and its
# error are precise enough by then, and are computed in every round.
MOST_SAMPLE_ROWS, MOST_SAMPLE_SCORES = 2000, 4_000_000


def train_sample_size(n_classes: int) -> int:
    """Return the most training rows whose scores are kept up to date during a fit."""
    return min(MOST_SAMPLE_ROWS, MOST_SAMPLE_SCORES // n_classes)


class RunningTotals:
    """The totals of the members' votes on X. Each member is asked once."""

    def __init__(self, ensemble: Ensemble, X: Table) -> None:
        self.ensemble = ensemble
        self._add = ensemble.adder(X)
        self._totals = ensemble.no_votes(X)
        self._n_summed = 0

    @property
    def totals(self) -> Floats:
        """The totals of all members so far, by row and class."""
        return self.after(len(self.ensemble.members))

    def after(self, n_members: int) -> Floats:
        """Return the totals of the first members. The next call writes over them."""
        if n_members < self._n_summed:
            self._totals[:] = 0
            self._n_summed = 0
        if n_members > self._n_summed:
            self._add(self._totals, slice(self._n_summed, n_members))
        self._n_summed = n_members
        return self._totals


class TrainSample(RunningTotals):
    """The totals on a few of a learner's training rows.

    As a control, it takes them from a round that knows them, which spares a prediction.
    """

    def __init__(self, ensemble: Ensemble, train: Part, sample: Sample) -> None:
        """Follow the ensemble's totals on a sample of the encoded rows `train`."""
        self.rows = train.take_sample(sample)
        super().__init__(ensemble, self.rows.X)
        self.row_numbers = sample.rows  # among the training rows
        self.weights = self.rows.weights / self.rows.weights.sum()

    def __call__(self, done: Round) -> None:
        """Add the round's votes on these rows, if it has them."""
        if done.fit and done.votes and self._n_summed == done.number - 1:
            done.votes.add_to(self._totals, done.fit.share_rows(self.row_numbers))
            self._n_summed = done.number

    @property
    def error(self) -> float:
        """The share of the sample's weight that the members so far get wrong."""
        return float(self.weights[self.totals.argmax(axis=1) != self.rows.labels].sum())
