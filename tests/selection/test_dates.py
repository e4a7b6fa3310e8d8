"""A table in time order keeps its date if a change lasts, and not for a day's luck."""

import numpy as np
import pytest
from helpers import logistic, loss
from sklearn.base import clone

from samme import SAMMERClassifier, SAMMERClassifierCV

pd = pytest.importorskip("pandas")


def dated(X, days):
    return pd.DataFrame(X).add_prefix("x").assign(date=pd.to_datetime(days, unit="D"))


@pytest.mark.parametrize(
    ("n_changed", "step"), [(180, 1), (180, -1), (100, 1), (400, 1)]
)
def test_a_late_change_that_stays_is_learnt(Booster, n_changed, step, seed):
    """Without the date, the later rows' loss is over 1."""
    rows = np.arange(5000)
    X, y = logistic(5000, seed, intercept=4 * (rows >= 3000 - n_changed) - 0.7)
    X = dated(X, rows // 10)
    model = Booster(random_state=seed).fit(X[:3000][::step], y[:3000][::step])
    assert loss(model, X[3000:], y[3000:]) < 0.35


@pytest.mark.filterwarnings("ignore::samme.RowOrderWarning")
def test_so_it_is_by_a_cv_estimator(seed):
    rows = np.arange(5000)
    X, y = logistic(5000, seed, intercept=4 * (rows >= 2820) - 0.7)
    X, model = (
        dated(X, rows // 10),
        SAMMERClassifierCV(n_estimators=25, random_state=seed),
    )
    assert loss(model.fit(X[:3000], y[:3000]), X[3000:], y[3000:]) < 0.35


@pytest.mark.parametrize("form", ["sorted", "two swapped", "unordered within a day"])
def test_the_luck_of_the_last_days_is_not_carried_on(Booster, form, seed):
    rng, days = np.random.default_rng(seed), np.arange(200).repeat(40)
    X, y = logistic(8000, seed, intercept=rng.normal(size=200)[days])
    times = days + rng.random(8000) * (form == "unordered within a day")
    X, rows = dated(X, times).assign(serial=np.arange(8000)), np.arange(4000)
    if form == "two swapped":
        rows[[0, -1]] = rows[[-1, 0]]
    model = Booster(random_state=seed).fit(X.iloc[rows], y[rows])
    timeless = X.drop(columns=["date", "serial"])
    unaware = clone(model).fit(timeless[:4000], y[:4000])
    expected = loss(unaware, timeless[4000:], y[4000:])
    assert loss(model, X[4000:], y[4000:]) < expected + 0.02


def test_a_predictor_that_is_sorted_like_the_date_is_kept(seed):
    X, y = logistic(300, seed)
    rows = X[:, 1].argsort()
    X = dated(X[rows], np.arange(300)).rename(columns={"x1": "tenure"})
    model = SAMMERClassifier(random_state=seed).fit(X, y[rows])
    low, high = (model.decision_function(X.assign(tenure=t)) for t in (-1.5, 1.5))
    assert np.mean(high - low) > 0.1


def test_an_amount_that_starts_late_is_no_clock(seed):
    rng, days = np.random.default_rng(seed), np.arange(100).repeat(40)
    amounts = rng.uniform(size=4000) * (days >= 92)
    luck = rng.normal(size=100)[days]
    X, y = logistic(4000, seed, intercept=luck + 6 * (amounts - 0.5) * (days >= 92))
    X = dated(X, days).assign(amount=amounts)
    model = SAMMERClassifier(random_state=seed).fit(X, y)
    low, high = (model.decision_function(X.assign(amount=a)) for a in (0.1, 0.9))
    assert np.mean(high - low) > 0.5
