"""What the CV estimators cost beside the plain ones, on the everyday tables."""

import warnings
from functools import partial

import numpy as np
from report import arguments, best_times, fitting, publish
from rivals import OURS, OURS_CV
from suites import SUITES, load


def times(name, split):
    plain = OURS[name][0](0, None)
    one, two = (OURS_CV[f"{name} CV"][0](0, None).set_params(n_jobs=n) for n in (1, 2))
    (quick,) = best_times([fitting(plain, split)], 2)
    searching = best_times([fitting(model, split) for model in (one, two)], 1)
    calls = [partial(model.predict_proba, split.X_test) for model in (plain, one)]
    return quick, *searching, *best_times(calls, 3)


def main():
    folder = arguments(__doc__, "folder").folder
    warnings.simplefilter("ignore")
    rows = []
    for name in OURS:
        own = np.array([times(name, load(t, folder)) for t in SUITES["everyday"]]).T
        pairs = (own[1], own[0]), (own[1], own[2]), (own[4], own[3])
        cells = (
            f"{a.sum() / b.sum():.2f} ({min(a / b):.1f} to {max(a / b):.1f})"
            for a, b in pairs
        )
        rows.append([f"{name} CV", *cells])
    header = (
        "Fit over the plain one's",
        "Gain from two threads",
        "Predicting over the plain one's",
    )
    publish("search costs", ["Model", *header], rows)


if __name__ == "__main__":
    main()
