"""The default fit beside LightGBM's where that is hardest to match: two classes."""

import warnings
from functools import partial

import numpy as np
from datasets import Split, large
from report import arguments, best_times, fitting, publish
from rivals import lightgbm
from sklearn.datasets import make_classification
from suites import load

from samme import SAMMERClassifier


def noisy(n_rows, n_columns):
    X, y = make_classification(
        n_rows, n_columns, n_informative=6, flip_y=0.15, random_state=0
    )
    return Split(X, X, y, y)


def ratios(split, seed, repeats):
    """The choice of tree, and with it the time, may depend on the seed."""
    ours, two = (SAMMERClassifier(random_state=seed, n_jobs=n) for n in (1, 2))
    models = ours, two, lightgbm(seed)
    own, threaded, theirs = best_times([fitting(m, split) for m in models], repeats)
    calls = [partial(model.predict_proba, split.X_test) for model in models[::2]]
    predicting = best_times(calls, 3)
    return own, own / theirs, predicting[0] / predicting[1], own / threaded


def main():
    folder = arguments(__doc__, "folder").folder
    warnings.simplefilter("ignore")
    splits = {name: load(name, folder) for name in ("credit", "telco_churn", "churn")}
    splits |= {"500 x 10": noisy(500, 10), "20,000 x 20": noisy(20_000, 20)}
    splits["200,000 x 40"] = large(200_000, 2)
    rows = []
    for name, split in splits.items():
        seeds = range(1 if len(split.y_train) > 100_000 else 5)
        medians = np.median([ratios(split, seed, 3) for seed in seeds], axis=0)
        rows.append([name, *(f"{value:.2f}" for value in medians)])
    header = "Data", "Fit, s", "Fit over LightGBM's", "Predicting over LightGBM's"
    publish("two classes", [*header, "Gain from two threads"], rows)


if __name__ == "__main__":
    main()
