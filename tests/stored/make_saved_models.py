"""Save small models in the current format, with what they predict.

Run it for each new format or case, under the oldest supported scikit-learn. It leaves
the files that are there as they are. An argument, such as "windows", names the folder.
"""

import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier, SAMMERClassifierCV
from samme._model.saving import FORMAT
from samme.compat import AdaBoostClassifier

METHODS = "predict", "predict_proba", "decision_function"


def cases():
    """Each model, unfitted, with its X and y."""
    X, y = load_iris(return_X_y=True)
    holes = np.where(np.arange(X.size).reshape(X.shape) % 17 == 0, np.nan, X)
    words = np.array(["short", "fair", "long"])[np.digitize(X[:, 2], [2.5, 5])]
    frame = pd.DataFrame({"width": holes[:, 1], "petal": words})
    names = np.array(["setosa", "versicolor", "virginica"], object)[y]
    tree = DecisionTreeClassifier(max_depth=2, criterion="entropy")
    shops = [f"shop {i % 7 + 7 * k}" for i, k in enumerate(y)]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(X[:, 0] * 10, "D")
    table = pd.DataFrame({"shop": shops, "day": days, "id": 20240100 + X[:, 1] * 10})
    dates = pd.DataFrame({"day": days, "text": days[::-1].strftime("%Y-%m-%d")})
    stray = pd.DataFrame(X.astype(str)).mask(np.isnan(holes) & (X > 6), "?")
    few = {"n_estimators": 5, "random_state": 0}
    steps = np.arange(600)
    loans = pd.DataFrame(
        {"due": 10.0 + steps * 37 % 101, "note": steps.clip(590).astype(str)}
    )
    loans["paid"] = loans["due"] * (0.9 + steps * 53 % 97 / 500)
    loans["note"] = "note " + loans["note"]
    loans["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, "D")
    is_late = ((loans["paid"] < loans["due"]) & (steps % 7 > 1)).to_numpy()
    zoned = loans.assign(day=loans["day"].dt.tz_localize("Australia/Sydney"))
    constraints = {"monotonic_cst": {"paid": -1}, "interaction_cst": "pairwise"}
    signals = pd.DataFrame(np.sin(np.outer(steps, np.arange(1, 13) ** 0.5)))
    level = np.digitize(signals.sum(axis=1) + steps % 2, [-0.5, 1.5])
    signals = signals.mask(signals > 0.999).add_prefix("band ")
    signals["side"] = np.where(steps % 2, "left", "right")
    return {
        "samme": (SAMMEClassifier(**few), holes, y),
        "samme_r": (SAMMERClassifier(tree, class_weight={1: 3}, **few), X, y),
        "frame": (SAMMERClassifier(**few), frame, names),
        "stopped": (SAMMEClassifier(tree, early_stopping=True, **few), X, y == 1),
        "compat": (AdaBoostClassifier(**few), X, y),
        "compat_r": (AdaBoostClassifier(tree, algorithm="SAMME.R", **few), X, y),
        "table": (SAMMERClassifier(warm_start=True, **few), table, names),  # since 2
        "monotone": (SAMMEClassifier(**constraints, **few), loans, is_late),  # since 3
        "stray": (SAMMEClassifier(**few), stray, y),
        "zoned_mix": (SAMMERClassifierCV(cv=3, **few), zoned, is_late),
        # Up to format 4, these dates were categories.
        "date_text": (SAMMERClassifier(**few), table[["day"]].astype(str), names),
        "own_dates": (SAMMEClassifier(tree, **few), dates, y),
        "own_dates_warm": (SAMMEClassifier(tree, warm_start=True, **few), dates, y),
        "mix": (SAMMERClassifierCV(cv=3, **few), loans, is_late),
        "linear_mix": (SAMMERClassifierCV(cv=3, **few), signals, level),  # since 5
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / "_".join([f"format_{FORMAT}", *sys.argv[1:]])
    folder.mkdir(exist_ok=True)
    known = folder / "outputs.npz"
    outputs = dict(np.load(known)) if known.exists() else {}
    for name, (model, X, y) in cases().items():
        if f"{name}.predict" in outputs:
            continue
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model.fit(X, y)))
        joblib.dump(model, folder / f"{name}.joblib")
        for method in METHODS:
            outputs[f"{name}.{method}"] = np.array(getattr(model, method)(X).tolist())
    np.savez_compressed(known, **outputs)
