"""Each library at its defaults on one thread, and a table in the form that it takes."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from samme import SAMMEClassifier, SAMMERClassifier


def categories(X):
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []


def with_days(X):
    """Dates as numbers of days, since no rival takes dates."""
    if not isinstance(X, pd.DataFrame):
        return X
    dates = X.select_dtypes("datetime")
    return X.assign(**((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)))


def with_codes(X):
    codes = {c: X[c].cat.codes.replace(-1, np.nan) for c in categories(X)}
    return with_days(X.assign(**codes)) if codes else with_days(X)


def with_whole_codes(X):
    """CatBoost takes no missing value in a category."""
    codes = {c: X[c].cat.codes for c in categories(X)}
    return with_days(X.assign(**codes)) if codes else with_days(X)


def catboost(seed, X):
    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(cat_features=categories(X), random_seed=seed, **options)


def xgboost(seed, X):
    return XGBClassifier(enable_categorical=True, n_jobs=1, random_state=seed)


def lightgbm(seed=0, X=None, **options):
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed, **options)


# How to make a model from a seed and the table, and how to prepare the table.
OURS = {
    "SAMME": (lambda seed, X: SAMMEClassifier(random_state=seed), lambda X: X),
    "SAMME.R": (lambda seed, X: SAMMERClassifier(random_state=seed), lambda X: X),
}
MODELS = OURS | {
    "LightGBM": (lightgbm, with_days),
    "XGBoost": (xgboost, with_days),
    "random forest": (
        lambda seed, X: RandomForestClassifier(random_state=seed),
        with_codes,
    ),
    "CatBoost": (catboost, with_whole_codes),
}
