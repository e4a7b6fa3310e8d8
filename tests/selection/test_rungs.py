"""The choice of tree, on rows that are related and on rows that say little."""

import numpy as np
import pytest
from helpers import customers, loss, tree
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

from samme import RowOrderWarning

X, y, GROUPS = customers(400)
NEW = customers(2000, seed=1)[:2]
SHUFFLED = np.random.default_rng(0).permutation(len(y))


def test_neighbouring_rows_of_a_customer_ask_for_a_hint(Booster):
    with pytest.warns(RowOrderWarning):
        Booster(random_state=0).fit(X, y)
    assert loss(Booster(random_state=0).fit(X, y, groups=GROUPS), *NEW) < 0.66
    assert loss(Booster(cv="blocks", random_state=0).fit(X, y), *NEW) < 0.66


@pytest.mark.parametrize("cv", ["auto", 3, GroupKFold(3)])
@pytest.mark.parametrize("base", [None, tree(6)])
def test_shuffled_rows_of_a_customer_need_groups(Booster, base, cv):
    model, rows = Booster(base, random_state=0), (X[SHUFFLED], y[SHUFFLED])
    assert loss(model.fit(*rows), *NEW) > 0.9
    model.set_params(cv=cv).fit(*rows, groups=GROUPS[SHUFFLED])
    assert loss(model, *NEW) < (0.66 if base is None else 0.69)


@pytest.mark.parametrize("base", [None, tree(6)])
@pytest.mark.parametrize("stops", [False, True])
def test_new_customers_as_validation_rows(Booster, base, stops):
    X_val, y_val, _ = customers(400, seed=2)
    rows, losses = (X[SHUFFLED], y[SHUFFLED]), []
    for seed in range(10 if base is None else 1):
        model = Booster(base, early_stopping=stops, random_state=seed)
        losses.append(loss(model.fit(*rows, X_val=X_val, y_val=y_val), *NEW))
    assert np.mean(losses) < (0.64 if base is None else 0.69)


@pytest.mark.parametrize("cv", ["blocks", TimeSeriesSplit()])
def test_the_luck_of_a_day_is_not_carried_into_the_future(Booster, cv):
    days, ratios = np.arange(300).repeat(20), []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = np.column_stack([days, rng.normal(size=(6000, 3))])
        y = X[:, 1] + 2 * rng.normal(size=300)[days] + rng.logistic(size=6000) > 3
        ours, unaware = (
            loss(
                Booster(cv=splitter, random_state=0).fit(X[:4000], y[:4000]),
                X[4000:],
                y[4000:],
            )
            for splitter in (cv, ShuffleSplit(1, test_size=0.25, random_state=0))
        )
        ratios.append(ours / unaware)
    assert np.mean(ratios) < 0.98


def test_a_few_dozen_rows_of_a_rare_class_are_not_overfitted(Booster, seed):
    """Larger trees fall about 0.09 short of the AUC of the true log odds."""
    rng, shortfalls = np.random.default_rng(seed), []
    for _ in range(8):
        X = rng.normal(size=(24_000, 8))
        log_odds = X[:, :2] @ [1.2, 0.8] - 5.2
        y = log_odds + rng.logistic(size=24_000) > 0
        model = Booster(random_state=seed).fit(X[:4000], y[:4000])
        auc = roc_auc_score(y[4000:], model.decision_function(X[4000:]))
        shortfalls.append(roc_auc_score(y[4000:], log_odds[4000:]) - auc)
    assert np.mean(shortfalls) < 0.055
