"""Save models after 4 rounds, with their outputs then and once resumed to 9 rounds.

It was run on commit 3b63127, under scikit-learn 1.6.0. The files never change.
"""

from pathlib import Path

import joblib
import numpy as np
from sklearn.datasets import load_wine
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

RESUMED = "on_columns", "default", "weighted_frame", "stopping"


def resumed_cases():
    """Each model, unfitted, with the arguments of its fit."""
    import pandas as pd

    X, y = load_wine(return_X_y=True)
    words = np.array(list("qwert"))[np.digitize(X[:, 6], [1, 1.5, 2, 3])]
    frame = pd.DataFrame({"alcohol": X[:, 0], "flavanoids": words})
    neighbours = KNeighborsClassifier(3, metric="precomputed")
    distances = pairwise_distances(X[::3, :2], metric="manhattan")
    distances += np.random.default_rng(0).random(distances.shape) / 1e3  # no ties
    tree = DecisionTreeClassifier(max_depth=2)
    few = {"n_estimators": 4, "random_state": 0}
    stopping = {"early_stopping": True, "subsample": 0.8, "tol": 1.0}
    return {
        "on_columns": (SAMMEClassifier(neighbours, **few), (distances, y[::3])),
        "default": (SAMMEClassifier(warm_start=True, **few), (X, y)),
        "weighted_frame": (SAMMERClassifier(**few), (frame, y, X[:, 1])),
        "stopping": (SAMMERClassifier(tree, **stopping, **few), (X, y)),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / "format_1_resumed"
    folder.mkdir()
    outputs = {}
    for name, (model, arguments) in resumed_cases().items():
        joblib.dump(model.fit(*arguments), folder / f"{name}.joblib", compress=3)
        for n_rounds in (4, 9):
            if n_rounds == 9:
                model.set_params(n_estimators=9, warm_start=True).fit(*arguments)
            for method in ("decision_function", "predict_proba"):
                key = f"{name}.{n_rounds}.{method}"
                outputs[key] = getattr(model, method)(arguments[0])
    np.savez_compressed(folder / "outputs.npz", **outputs)
