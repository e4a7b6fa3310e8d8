"""One fit of a CV estimator: search, fit what was kept on all rows, and sum it."""

import sys
from dataclasses import replace
from math import ceil
from time import thread_time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from tqdm import tqdm

from samme._algorithm.loop import NoBetterThanChance
from samme._config.config import Config
from samme._config.constraints import with_constraints
from samme._data.dataset import Dataset
from samme._data.sampling import at_most
from samme._data.target import log_class_weights
from samme._learners.base import MAX_SEED
from samme._model.ensemble import Ensemble
from samme._model.model import Calibration, Model
from samme._model.totals import n_followed
from samme._selection.calibration import Yardstick, typical_length
from samme._selection.folds import Folds
from samme._selection.search import Result, Search
from samme._selection.selection import selection_for
from samme._selection.trial import boosted
from samme._threads import Threads
from samme._types import Floats

N_RUNS = 4  # of n_estimators rounds each, which the default tree's candidates share


class Run(NamedTuple):
    result: Result
    n_rounds: int
    weight: float
    seed: int


class Boosted(NamedTuple):
    """A run, with its members' weights scaled to its part in the mix."""

    ensemble: Ensemble
    totals: Floats  # on the followed rows
    seconds: float


class Mixture(NamedTuple):
    model: Model
    results: dict[str, list | NDArray]
    out_of_fold: Floats


def fit_mixture(
    config: Config, read: Dataset, folds: Folds, deadline: float, threads: Threads
) -> Mixture:
    config = with_constraints(config, read)
    selection = selection_for(config)(config, read, folds, threads)
    is_quiet = not config.verbose or sys.stderr is None  # as under pythonw
    with tqdm(desc=config.rule.name, total=0, unit="fit", disable=is_quiet) as bar:

        def report(n_planned: int, n_done: int) -> None:
            with bar.get_lock():
                bar.total += n_planned
                bar.update(n_done)

        search = Search(selection, deadline, report)
        search.run()
        refit = Refit(search)
    model = refit.model()
    return Mixture(model, refit.results(), _out_of_fold(search, model))


def _runs(search: Search) -> list[Run]:
    """The default tree's candidates get rounds in proportion to their weight."""
    config, length, runs = search.config, search.config.n_estimators, []
    rng = np.random.default_rng([search.testbed.seed, 3])
    total = length * (1 if search.was_cut_short else N_RUNS)
    for result in search.kept:
        n_rounds = round(result.weight * total) if config.is_automatic else length
        n_runs = ceil(max(n_rounds, 1) / length)
        shape = max(n_rounds // n_runs, 1), result.weight / n_runs
        runs += [
            Run(result, *shape, int(s)) for s in rng.integers(MAX_SEED, size=n_runs)
        ]
    return runs


class Refit:
    """The runs of the candidates that the search kept, on all rows."""

    def __init__(self, search: Search) -> None:
        self.search, self.runs = search, _runs(search)
        self.data = data = search.selection.data
        rng = np.random.default_rng([search.testbed.seed, 1])
        size = n_followed(len(data.classes))
        self.followed = data.train.take(at_most(size, len(data.train.labels), rng))
        search.report(len(self.runs), 0)
        # The longest first, so that the threads end together.
        order = np.argsort([-run.n_rounds * run.result.seconds for run in self.runs])
        fits = search.selection.threads.map(self._fit, [self.runs[i] for i in order])
        self.fits = [fits[i] for i in order.argsort()]

    def _fit(self, run: Run) -> Boosted:
        start, candidate = thread_time(), run.result.candidate
        learner = self.search.learner(
            candidate, self.data.train, run.n_rounds, run.seed
        )
        followed = self.search.extension_of(candidate).of(self.followed)
        ensemble = boosted(learner, run.n_rounds)
        totals = ensemble.totals_so_far(followed.X)
        factor = run.weight / typical_length(totals, followed.weights)
        members = [m._replace(weight=factor * m.weight) for m in ensemble.members]
        self.search.report(0, 1)
        scaled = replace(ensemble, members=members)
        return Boosted(scaled, factor * totals, thread_time() - start)

    def model(self) -> Model:
        search = self.search
        schema, classes, train, *_ = self.data
        members = [member for fit in self.fits for member in fit.ensemble.members]
        if not members:
            raise NoBetterThanChance(
                "No candidate has a member that is better than chance. Use a stronger "
                "estimator, or features that say more about the class."
            )
        # Trees of the user's own columns can read the wider matrix as it is.
        has_derived = [run.result.candidate.has_derived for run in self.runs]
        widest = self.fits[np.argmax(has_derived)].ensemble
        if any(has_derived):
            schema = replace(schema, derived=tuple(search.extension.derived))

        yardstick = Yardstick(search.testbed.held_out.shares)
        totals = np.sum([fit.totals for fit in self.fits], axis=0)
        measures = np.array([yardstick.measure(totals, self.followed.weights)])
        summary = search.testbed.summary(search.mixed, yardstick)
        calibration = Calibration.of(*yardstick.carried(measures, summary[None]))
        class_totals = train.class_totals(len(classes))
        return Model(
            replace(widest, members=members),
            schema,
            np.ones(len(members)),
            log_class_weights(search.config.class_weight, classes, class_totals),
            Calibration(*(own.repeat(len(members), axis=0) for own in calibration)),
        ).with_classes_ruled_out()

    def results(self) -> dict[str, list | NDArray]:
        results, names = self.search.results, self.data.schema.names
        derived = ", ".join(c.name(names) for c in self.search.extension.derived)
        pairs = list(zip(self.runs, self.fits, strict=True))
        fits = [[fit for run, fit in pairs if run.result is r] for r in results]
        refitting = [sum(fit.seconds for fit in own) for own in fits]
        return {
            "candidate": [r.candidate.name for r in results],
            "derived_columns": [
                derived if r.candidate.has_derived else "" for r in results
            ],
            "learning_rate": np.array([r.candidate.rate for r in results]),
            "loss": np.array([r.loss for r in results]),
            "weight": np.array([r.weight for r in results]),
            "rounds": np.array(
                [sum(len(f.ensemble.members) for f in own) for own in fits]
            ),
            "time": np.add([r.seconds for r in results], refitting),
        }


def _out_of_fold(search: Search, model: Model) -> Floats:
    """By the row as given. One that several splits hold out gets their mean."""
    testbed, selection = search.testbed, search.selection
    given = selection.read.train
    result = np.full((given.n_given, len(testbed.classes)), np.nan)
    if selection.judges_on_training_rows:
        return result
    p = softmax(testbed.logits(search.mixed).T + model.log_class_weights, axis=1)
    totals = np.zeros((len(given.labels), p.shape[1]))
    np.add.at(totals, given.positions.searchsorted(testbed.positions), p)
    if selection.merged:
        totals = totals[selection.merged.originals(len(totals))]
    with np.errstate(invalid="ignore"):
        result[given.positions] = totals / totals.sum(axis=1, keepdims=True)
    return result
