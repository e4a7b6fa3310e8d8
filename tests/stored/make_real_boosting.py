"""Store what SAMME.R gives in scikit-learn 1.5.2, the last version that has it.

Run in an environment of that version; samme need not be installed there.
"""

import warnings
from pathlib import Path

import numpy as np
import sklearn
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

# Classes, depth, learning rate and rounds.
CASES = {
    "two classes": (2, 2, 1.0, 20),
    "three classes": (3, 2, 0.5, 20),
    "stumps": (4, 1, 1.0, 20),
    "empty classes in leaves": (6, 3, 0.1, 10),
}


def fit_case(name, Booster, **options):
    """Return the model, and new rows to predict."""
    n_classes, depth, rate, n_rounds = CASES[name]
    random = np.random.RandomState(0)  # whose stream numpy never changes
    X = random.normal(size=(1050, 5))
    scores = X @ random.normal(size=(5, n_classes)) + random.gumbel(
        size=(1050, n_classes)
    )
    base = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=40)
    model = Booster(
        base, n_estimators=n_rounds, learning_rate=rate, random_state=0, **options
    )
    model.fit(X[50:], scores[50:].argmax(axis=1), random.uniform(0.5, 2, 1000))
    return model, X[:50]


if __name__ == "__main__":
    assert sklearn.__version__ == "1.5.2"
    warnings.simplefilter("ignore", FutureWarning)
    results = {}
    for name in CASES:
        model, X = fit_case(name, AdaBoostClassifier, algorithm="SAMME.R")
        results[f"{name}.errors"] = model.estimator_errors_
        results[f"{name}.weights"] = model.estimator_weights_
        results[f"{name}.decision"] = model.decision_function(X)
        results[f"{name}.proba"] = model.predict_proba(X)
        results[f"{name}.staged"] = list(model.staged_predict_proba(X[:3]))
    np.savez_compressed(Path(__file__).with_name("real_boosting.npz"), **results)
