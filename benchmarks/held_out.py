"""Grouped and time-ordered tables, with and without a hint, and a thousand rounds."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from report import arguments, publish
from rivals import OURS
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit
from suites import SUITES, load, with_groups

SEEDS = range(3)
HINTS = {
    "blue_collar": ["none", "shuffled, with groups", "shuffled, with no groups"],
    "union_member": ["none", "shuffled, with groups", "shuffled, with no groups"],
    "flight_cancelled": ["none", "TimeSeriesSplit", "the last fifth as X_val"],
}


def with_hint(table, hint, name, seed, folder):
    """The test log loss."""
    warnings.simplefilter("ignore")
    (X, X_test, y, y_test), groups = with_groups(table, folder)
    model, rows, arguments = OURS[name][0](seed, X), np.arange(len(y)), {}
    if hint.startswith("shuffled"):
        rows = np.random.default_rng(seed).permutation(rows)
    if hint == "shuffled, with groups":
        arguments = {"groups": groups[rows]}
    elif hint == "TimeSeriesSplit":
        model.set_params(cv=TimeSeriesSplit())
    elif hint == "the last fifth as X_val":
        rows, later = np.split(rows, [len(y) * 4 // 5])
        arguments = {"X_val": X.iloc[later], "y_val": y[later]}
    model.fit(X.iloc[rows], y[rows], **arguments)
    p = model.predict_proba(X_test)[:, 1]
    return log_loss(y_test, p)


def by_rounds(table, name, seed, folder):
    """The log loss after 100 rounds and after 1,000."""
    warnings.simplefilter("ignore")
    split = load(table, folder)
    model = OURS[name][0](seed, split.X_train).set_params(n_estimators=1000)
    stages = model.fit(split.X_train, split.y_train).staged_predict_proba(split.X_test)
    return [
        log_loss(split.y_test, p, labels=model.classes_)
        for stage, p in enumerate(stages, 1)
        if stage in (100, model.n_estimators_)
    ]


def main():
    folder, parallel = arguments(__doc__, "folder").folder, Parallel(n_jobs=-1)

    def mean(measure, *case):
        return np.mean(parallel(delayed(measure)(*case, s, folder) for s in SEEDS), 0)

    rows = [
        [table, hint, *(f"{mean(with_hint, table, hint, model):.3f}" for model in OURS)]
        for table, hints in HINTS.items()
        for hint in hints
    ]
    publish("hints", ["Table", "Hint", *OURS], rows)

    rows = []
    for name in OURS:
        losses = np.array([mean(by_rounds, t, name) for t in SUITES["everyday"]])
        changes = 100 * (losses[:, 1] / losses[:, 0] - 1)
        means = (f"{loss:.3f}" for loss in losses.mean(axis=0))
        rows.append([name, *means, f"{changes.min():+.1f}", f"{changes.max():+.1f}"])
    header = "Model", "100 rounds", "1,000 rounds", "Best table, %", "Worst table, %"
    publish("more rounds", header, rows)


if __name__ == "__main__":
    main()
