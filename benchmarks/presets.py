"""Try each preset of the default tree alone, with no look at a table's test rows."""

import warnings
from unittest.mock import patch

import numpy as np
from datasets import cut
from joblib import Parallel, delayed
from report import arguments, publish, test_error
from sklearn.metrics import log_loss
from suites import SUITES, load

from samme import SAMMEClassifier, SAMMERClassifier
from samme._selection import presets

OURS = {"SAMME": SAMMEClassifier, "SAMME.R": SAMMERClassifier}


def validate(table, folder):
    """Error and loss on a quarter of the training rows, by rule and preset."""
    warnings.simplefilter("ignore")
    whole = load(table, folder)
    split, results = cut(whole.X_train, whole.y_train, 0.75, 0), []
    for name, Booster in OURS.items():
        # Through the module, since a worker gets only a copy of this script's globals.
        of_rule = presets.PRESETS[name]
        for tried in [*([preset] for preset in of_rule), of_rule]:
            with patch.dict(presets.PRESETS, {name: tried}):
                model = Booster(random_state=0).fit(split.X_train, split.y_train)
            p = model.predict_proba(split.X_test)
            loss = log_loss(split.y_test, p, labels=model.classes_)
            results.append((test_error(model, split), loss))
    return results


def main():
    folder, parallel = arguments(__doc__, "folder").folder, Parallel(n_jobs=-1)
    means = [
        np.mean(parallel(delayed(validate)(t, folder) for t in tables), axis=0)
        for tables in (SUITES["everyday"], SUITES["clean"])
    ]
    settings = [
        (name, *row)
        for name, of_rule in presets.PRESETS.items()
        for row in [
            *(
                (
                    c.learning_rate,
                    c.splitter,
                    c.min_leaf_rows,
                    c.leaves_per_root or "any",
                )
                for c in of_rule
            ),
            ("**the choice**", "", "", ""),
        ]
    ]
    rows = [
        [*row, *(f"{error:.1f} / {loss:.3f}" for error, loss in results)]
        for row, *results in zip(settings, *means, strict=True)
    ]
    header = (
        "Rule",
        "Rate",
        "Thresholds",
        "Least leaf",
        "Most leaves, over the root of the rows",
    )
    publish("presets", [*header, "everyday", "clean"], rows)


if __name__ == "__main__":
    main()
