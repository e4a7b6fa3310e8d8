"""The choice of tree, on rows that are related and on rows that say little."""

from unittest.mock import patch

import numpy as np
import pytest
from helpers import customers, loss, tree
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

from samme import SAMMERClassifier
from samme._selection.pilot import DEEPEST, SMALL, SMALLEST, Pilot

X, y, GROUPS = customers(400)
NEW = customers(2000, seed=1)[:2]
SHUFFLED = np.random.default_rng(0).permutation(len(y))


def test_neighbouring_rows_of_a_customer_need_no_hint(Booster):
    assert loss(Booster(random_state=0).fit(X, y), *NEW) < 0.66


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
    model = Booster(base, early_stopping=stops, random_state=0)
    model.fit(X[SHUFFLED], y[SHUFFLED], X_val=X_val, y_val=y_val)
    assert loss(model, *NEW) < (0.64 if base is None else 0.69)


@pytest.mark.parametrize("cv", ["auto", TimeSeriesSplit()])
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


def piloted(model, X, y):
    with patch.object(Pilot, "choose", autospec=True, side_effect=Pilot.choose) as spy:
        model.set_params(n_estimators=1).fit(X, y)
    return spy.call_args.args[0]


def test_a_hopeless_trial_of_deep_trees_ends_early(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 10))
    trials = piloted(model, X, X[:, 0] + rng.logistic(size=20_000) > 0).trials
    n_rounds = {n: len(t.learners[0].ensemble.members) for n, t in trials.items()}
    assert (n_rounds[DEEPEST], n_rounds[SMALL], n_rounds[SMALLEST]) == (8, 25, 25)


def test_a_large_table_gets_the_quicker_of_two_deep_trees_that_are_level():
    options = {"n_informative": 20, "flip_y": 0.05, "random_state": 0}
    X, y = make_classification(100_000, 40, **options)
    model = SAMMERClassifier(n_estimators=1, random_state=0).fit(X, y)
    assert model.estimator_.splitter == "random"


def test_copies_that_will_go_on_arriving_get_trees_that_recall_them(model):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(2000, 5)), rng.integers(2, size=2000)
    rows = np.r_[:2000, :300]
    assert model.fit(X, noise).estimator_.min_samples_leaf > 2
    assert model.fit(X[rows], noise[rows]).estimator_.min_samples_leaf <= 2
