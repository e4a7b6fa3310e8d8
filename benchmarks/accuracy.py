"""Test error and log loss at the defaults, beside LightGBM and a random forest."""

from functools import partial

import numpy as np
from datasets import TABLES, table
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from report import arguments, publish, test_error
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.metrics import log_loss

from samme import SAMMEClassifier, SAMMERClassifier

SEEDS = range(3)
OURS = {"SAMME": SAMMEClassifier, "SAMME.R": SAMMERClassifier}
MODELS = OURS | {
    "LightGBM": partial(LGBMClassifier, n_jobs=1, verbose=-1),
    "random forest": RandomForestClassifier,
    "scikit-learn AdaBoost": AdaBoostClassifier,
}


def measure(name, split, seed):
    """Error, log loss, and the loss at the best temperature for the test rows."""
    model = MODELS[name](random_state=seed).fit(split.X_train, split.y_train)
    loss = partial(log_loss, split.y_test, labels=model.classes_)
    lowest = np.nan
    if name in OURS:
        log_p = model.predict_log_proba(split.X_test)
        lowest = minimize_scalar(
            lambda power: loss(softmax(log_p * np.exp(power), axis=1)), bounds=(-4, 4)
        ).fun
    return test_error(model, split), loss(model.predict_proba(split.X_test)), lowest


def rows_of(values, digits, summary=np.mean):
    names = [*TABLES, f"**{summary.__name__}**"]
    values = np.vstack([values, summary(values, axis=0)])
    return [
        [name, *(f"{value:.{digits}f}" for value in row)]
        for name, row in zip(names, values, strict=True)
    ]


def main():
    folder = arguments(__doc__, "data").data
    results = Parallel(n_jobs=-1)(
        delayed(measure)(name, table(folder, data), seed)
        for data in TABLES
        for name in MODELS
        for seed in SEEDS
    )
    shape = len(TABLES), len(MODELS), len(SEEDS), -1
    errors, losses, lowest = np.moveaxis(np.reshape(results, shape).mean(axis=2), -1, 0)
    publish("error", ["Table", *MODELS], rows_of(errors, 2))
    publish("log loss", ["Table", *MODELS], rows_of(losses, 3))
    excess = (losses / lowest)[:, : len(OURS)]
    publish("temperature", ["Table", *OURS], rows_of(excess, 2, np.median))


if __name__ == "__main__":
    main()
