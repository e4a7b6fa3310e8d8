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
                Booster(cv=own, random_state=0).fit(X[:4000], y[:4000]),
                X[4000:],
                y[4000:],
            )
            for own in (cv, ShuffleSplit(1, test_size=0.25, random_state=0))
        )
        ratios.append(ours / unaware)
    assert np.mean(ratios) < 0.98


def test_where_rows_cannot_tell_trees_apart_the_simpler_wins(Booster):
    aucs = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(24_000, 8))
        y = X[:, :2] @ [1.2, 0.8] + rng.logistic(size=24_000) > 5.2
        model = Booster(random_state=seed).fit(X[:4000], y[:4000])
        aucs.append(roc_auc_score(y[4000:], model.decision_function(X[4000:])))
    assert round(np.mean(aucs), 2) >= 0.81
