"""What a CV estimator tells of its search."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from samme._algorithm.coding import centre
from samme._fit.mixture import FittedMix
from samme._selection.search import Search
from samme._selection.trial_folds import Fold
from samme._selection.trials import TrialKey
from samme._types import Floats


def cv_results(fitted: FittedMix) -> dict[str, list | NDArray]:
    """Return `cv_results_`, whose columns have an entry for each candidate tried."""
    search = fitted.search
    pool, n_rounds = search.judge.pool, search.budget.trial_rounds
    names = search.problem.rows.ordinal_encoded.schema.names
    rows = []
    for candidate in search.tried:
        runs = [run for run in fitted.runs if run.candidate == candidate]
        trials = pool.results(candidate, n_rounds)
        losses = search.judge.row_losses({candidate: 1.0}, n_rounds)
        rows.append(
            {
                "candidate": candidate.name,
                "derived_columns": ", ".join(c.name(names) for c in candidate.derived),
                "learning_rate": candidate.learning_rate,
                "loss": pool.held_out.weights @ losses,
                "weight": search.mix.get(candidate, 0.0),
                "rounds": sum(run.n_rounds for run in runs),
                "time": sum(t.seconds for t in trials) + sum(r.seconds for r in runs),
            }
        )
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return {k: v if isinstance(v[0], str) else np.array(v) for k, v in columns.items()}


def out_of_fold_proba(fitted: FittedMix) -> Floats:
    """Return each row's class probabilities, from the folds that held it out.

    A row that several hold out gets their mean, and one that none does gets NaN.
    """
    search = fitted.search
    pool, prepared = search.judge.pool, search.problem.rows
    given = prepared.ordinal_encoded.train
    sums = np.zeros((given.n_given, len(prepared.classes)))
    if pool.holds_rows_out:
        logits = [search.judge.logits(search.mix, search.budget.trial_rounds)]
        positions = [part.positions for part in pool.held_out_parts]
        large = [fold for fold in pool.folds if len(fold.unscored_rows)]
        logits += search.problem.threads.map(partial(_unscored_logits, search), large)
        positions += [prepared.distinct.positions[f.unscored_rows] for f in large]
        p = softmax(np.hstack(logits).T + fitted.model.log_class_weights, axis=1)
        np.add.at(sums, np.hstack(positions), p)
        # A copy gets the probabilities of the row that it was merged into.
        originals = prepared.observations.originals(len(given.labels))
        sums[given.positions] = sums[given.positions[originals]]
    with np.errstate(invalid="ignore"):
        return sums / sums.sum(axis=1, keepdims=True)


def _unscored_logits(search: Search, fold: Fold) -> Floats:
    """Return the mix's logits by class, for the held-out rows that trials left out."""
    prepared, n_rounds = search.problem.rows, search.budget.trial_rounds
    rows = fold.encoder.new_rows(prepared.distinct.take(fold.unscored_rows))
    scores = np.zeros((len(rows.labels), len(prepared.classes)))
    for candidate, weight in search.mix.items():
        result = search.judge.pool.trials.results[TrialKey(candidate, n_rounds, fold)]
        if result.ensemble is not None:  # or else no member was better than chance
            X = prepared.with_derived(rows, candidate.derived).X
            scores += weight / result.unit * centre(result.ensemble.totals(X))
    loss = search.judge.loss(search.mix, n_rounds)
    return (loss.scale * scores + loss.intercepts).T
