"""Follow SAMME.R's test error over 2,000 rounds, at the default smoothing."""

import warnings

import numpy as np
from datasets import cut, nested_spheres, table, with_wrong_labels
from joblib import Parallel, delayed
from report import arguments, publish
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

STUMP = DecisionTreeClassifier(max_depth=1)
MODELS = {
    "the defaults": SAMMERClassifier(),
    "stumps": SAMMERClassifier(STUMP),
    "stumps, no smoothing": SAMMERClassifier(STUMP, smoothing=0),
    "stumps, SAMME": SAMMEClassifier(STUMP),
}


def follow(split, model):
    warnings.simplefilter("ignore", UserWarning)
    model.set_params(n_estimators=2000, random_state=0)
    model.fit(split.X_train, split.y_train)
    assert np.isfinite(model.predict_log_proba(split.X_test)).all()
    errors = [
        100 * np.mean(y != split.y_test) for y in model.staged_predict(split.X_test)
    ]
    return f"{errors[:100][-1]:.1f} → {errors[-1]:.1f}"


def main():
    folder = arguments(__doc__, "data").data
    digits = cut(*load_digits(return_X_y=True), 900, 0)
    names = "letter", "satimage", "wine_quality_white"
    sets = {name: table(folder, name) for name in names} | {
        "digits, 20% wrong labels": with_wrong_labels(digits, 0.2, 0),
        "nested spheres": nested_spheres(0),
    }
    rows = [
        [name, *Parallel(n_jobs=-1)(delayed(follow)(split, m) for m in MODELS.values())]
        for name, split in sets.items()
    ]
    publish("long run", ["Set", *MODELS], rows)


if __name__ == "__main__":
    main()
