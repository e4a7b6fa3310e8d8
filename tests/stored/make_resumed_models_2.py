"""Save models of format 2, with their outputs at every stage and once resumed.

It was run on commit 395c4f8, under scikit-learn 1.6.0. The files never change.
"""

from pathlib import Path

import joblib
import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

RESUMED = "pilot", "planned", "few_rows", "copies", "frame", "stopping", "own", "fixed"
METHODS = "decision_function", "predict_proba"


def resumed_cases():
    """Each model, unfitted, with the arguments of its fit."""
    import pandas as pd

    X, y = make_classification(
        240, 5, n_informative=3, n_classes=3, flip_y=0.2, random_state=0
    )
    X = X.round(4)
    shops = [f"shop {i % 5 + 3 * k}" for i, k in enumerate(y)]
    frame = pd.DataFrame({"size": X[:, 0], "shop": shops})
    rows = np.r_[:240, :40]
    few = {"n_estimators": 6, "random_state": 0}
    stopping = {"early_stopping": True, "tol": 1.0, **few}
    return {
        "pilot": (SAMMERClassifier(class_weight="balanced", **few), (X, y == 1)),
        "planned": (SAMMEClassifier(warm_start=True, **few), (X, y)),
        "few_rows": (SAMMERClassifier(warm_start=True, **few), (X[:60], y[:60])),
        "copies": (SAMMEClassifier(warm_start=True, **few), (X[rows], y[rows])),
        "frame": (SAMMERClassifier(**few), (frame, y, 1 + X[:, 1] ** 2)),
        "stopping": (SAMMERClassifier(warm_start=True, **stopping), (X, y)),
        "own": (
            SAMMEClassifier(DecisionTreeClassifier(max_depth=2), **stopping),
            (X, y),
        ),
        "fixed": (SAMMERClassifier(temperature=2.0, **few), (X, y)),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / "format_2_resumed"
    folder.mkdir()
    outputs = {}
    for name, (model, arguments) in resumed_cases().items():
        joblib.dump(model.fit(*arguments), folder / f"{name}.joblib", compress=3)
        X = arguments[0][:30]
        for method in METHODS:
            stages = getattr(model, f"staged_{method}")(X)
            outputs[f"{name}.stages.{method}"] = list(stages)
        model.set_params(n_estimators=11, warm_start=True).fit(*arguments)
        for method in METHODS:
            outputs[f"{name}.resumed.{method}"] = getattr(model, method)(X)
    np.savez_compressed(folder / "outputs.npz", **outputs)
