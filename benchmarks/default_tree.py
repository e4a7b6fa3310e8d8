"""Compare rules for the default tree, without a look at any table's test rows."""

import warnings
from collections import defaultdict

import numpy as np
from datasets import TABLES, folds, hard_cases, table
from joblib import Parallel, delayed
from report import arguments, publish, test_error
from sklearn.ensemble import RandomForestClassifier

from samme import SAMMEClassifier, SAMMERClassifier
from samme._fit.default_tree import default_tree

# What each candidate changes in the default tree, given the rows and features.
TREES = {
    "the defaults": lambda n, d: {},
    "√d features": lambda n, d: {"max_features": "sqrt"},
    "half the features": lambda n, d: {"max_features": 0.5},
    "splits any 2 rows": lambda n, d: {"min_samples_split": 2},
    "splits 20 rows or more": lambda n, d: {"min_samples_split": 20},
    "leaves of 3 rows or more": lambda n, d: {"min_samples_leaf": 3},
    "no least gain": lambda n, d: {"min_impurity_decrease": 0.0},
}


def booster(Booster, changes, **options):
    def make(n, d):
        tree = default_tree(n, d).set_params(**changes(n, d))
        return Booster(tree, max_bins=255, temperature=1.0, **options)

    return make


CANDIDATES = {
    "random forest": lambda n, d: RandomForestClassifier(),
    **{f"SAMME, {name}": booster(SAMMEClassifier, c) for name, c in TREES.items()},
    **{f"SAMME.R, {name}": booster(SAMMERClassifier, c) for name, c in TREES.items()},
    **{
        f"SAMME.R, smoothing {s}": booster(
            SAMMERClassifier, lambda n, d: {}, smoothing=s
        )
        for s in (0.03, 0.3, 0.6)
    },
}


def error(make, split, seed):
    warnings.simplefilter("ignore", UserWarning)
    model = make(*split.X_train.shape).set_params(random_state=seed)
    return test_error(model.fit(split.X_train, split.y_train), split)


def main():
    folder = arguments(__doc__, "data").data
    warnings.simplefilter("ignore", UserWarning)  # a class with fewer rows than folds
    kinds = defaultdict(list)
    for name in TABLES:
        kinds["12 tables"] += folds(table(folder, name), 5)
    for seed in range(5):
        for (kind, _), split in hard_cases(seed).items():
            kinds[kind].append(split)
    rows = []
    with Parallel(n_jobs=-1) as parallel:
        for name, make in CANDIDATES.items():
            errors = [
                parallel(delayed(error)(make, s, seed) for seed, s in enumerate(splits))
                for splits in kinds.values()
            ]
            rows.append([name, *(f"{np.mean(values):.1f}" for values in errors)])
    publish("default tree", ["Model", *kinds], rows)


if __name__ == "__main__":
    main()
