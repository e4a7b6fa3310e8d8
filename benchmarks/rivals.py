"""Each library at its defaults on one thread, and a table in the form that it takes."""

import time

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, early_stopping
from lightgbm.callback import EarlyStopException
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from samme import (
    SAMMEClassifier,
    SAMMEClassifierCV,
    SAMMERClassifier,
    SAMMERClassifierCV,
)


def categories(X):
    return list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []


def with_days(X):
    """Dates as numbers of days, since no rival takes dates."""
    if not isinstance(X, pd.DataFrame):
        return X
    dates = X.select_dtypes("datetime")
    return X.assign(**((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)))


def with_codes(X, most_levels=0):
    """Categories with more levels than that become numbers."""
    many = [c for c in categories(X) if len(X[c].cat.categories) > most_levels]
    codes = {c: X[c].cat.codes.replace(-1, np.nan) for c in many}
    return with_days(X.assign(**codes)) if codes else with_days(X)


def with_whole_codes(X):
    """CatBoost takes no missing value in a category."""
    codes = {c: X[c].cat.codes for c in categories(X)}
    return with_days(X.assign(**codes)) if codes else with_days(X)


def catboost(seed, X):
    from catboost import CatBoostClassifier

    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return CatBoostClassifier(cat_features=categories(X), random_seed=seed, **options)


def chimeraboost(seed, X):
    from chimeraboost import ChimeraBoostClassifier

    named = categories(X) or None
    return ChimeraBoostClassifier(cat_features=named, random_state=seed, thread_count=1)


def xgboost(seed, X):
    return XGBClassifier(enable_categorical=True, n_jobs=1, random_state=seed)


def lightgbm(seed=0, X=None, **options):
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed, **options)


def logistic(seed, X):
    """With one-hot categories, and scaled numbers whose gaps are filled and flagged."""
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), categories(X)), remainder=numbers
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


class TunedLightGBM:
    """A random search with early stopping on a fifth of the rows, and then a refit.

    It starts from the defaults, and searches for four fifths of its processor time.
    """

    def __init__(self, seed, X):
        self.seed, self.seconds, self.is_ordered = seed, 0, False

    def set_params(self, seconds, is_ordered):
        self.seconds, self.is_ordered = seconds, is_ordered

    def fit(self, X, y):
        deadline = time.process_time() + 0.8 * self.seconds
        rng, options, trials = np.random.default_rng(self.seed), {}, []
        rows = getattr(X, "iloc", X)
        mixing = {} if self.is_ordered else {"shuffle": True, "random_state": self.seed}
        seen, unseen = next(StratifiedKFold(5, **mixing).split(X, y))

        def watch(state):
            losses.append(state.evaluation_result_list[0][2])
            if trials and time.process_time() > deadline:
                raise EarlyStopException(state.iteration, state.evaluation_result_list)

        while not trials or time.process_time() < deadline:
            losses = []
            lightgbm(self.seed, n_estimators=1000, **options).fit(
                rows[seen],
                y[seen],
                eval_X=rows[unseen],
                eval_y=y[unseen],
                callbacks=[early_stopping(20, verbose=False), watch],
            )
            best = options | {"n_estimators": 1 + int(np.argmin(losses))}
            trials.append((min(losses), len(trials), best))
            options = {
                "learning_rate": 10 ** rng.uniform(-1.5, -0.8),
                "num_leaves": round(2 ** rng.uniform(2, 6.5)),
                "min_child_samples": round(2 ** rng.uniform(2, 6.5)),
                "colsample_bytree": rng.uniform(0.3, 1),
                "reg_lambda": 10 ** rng.uniform(-2, 1.5),
                "cat_smooth": 10 ** rng.uniform(1, 2.5),
            }
        self.predict_proba = (
            lightgbm(self.seed, **min(trials)[2]).fit(X, y).predict_proba
        )


def seeded(Model, **options):
    return lambda seed, X: Model(random_state=seed, **options)


def as_given(X):
    return X


# How to make a model from a seed and the table, and how to prepare the table.
OURS = {
    "SAMME": (seeded(SAMMEClassifier, n_jobs=1), as_given),
    "SAMME.R": (seeded(SAMMERClassifier, n_jobs=1), as_given),
}
OURS_CV = {
    "SAMME CV": (seeded(SAMMEClassifierCV, n_jobs=1), as_given),
    "SAMME.R CV": (seeded(SAMMERClassifierCV, n_jobs=1), as_given),
}
QUICK_PEERS = {
    "LightGBM": (lightgbm, with_days),
    "LightGBM, tuned": (TunedLightGBM, with_days),
    "XGBoost": (xgboost, with_days),
    "HistGradientBoosting": (
        seeded(HistGradientBoostingClassifier),
        lambda X: with_codes(X, 255),
    ),
    "random forest": (seeded(RandomForestClassifier), with_codes),
}
SLOW_PEERS = {
    "CatBoost": (catboost, with_whole_codes),
    "ChimeraBoost": (chimeraboost, with_whole_codes),
}
LOGISTIC = {"logistic regression": (logistic, as_given)}  # in the survey only
MODELS = OURS | OURS_CV | QUICK_PEERS | SLOW_PEERS
