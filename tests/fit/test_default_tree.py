"""With no estimator given: the settings of the tree, and weights."""

import numpy as np
import pytest
from helpers import (
    NOISY,
    X_TEST,
    Y_TEST,
    X,
    assert_same_model,
    base_loss,
    loss,
    tree,
    y,
)
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB


def test_noise_gets_small_steps_and_clean_labels_deep_trees(model, digits):
    labels = NOISY[0][:, 0] + np.random.default_rng(0).logistic(size=6000) > 0
    noisy, clean = clone(model).fit(X, labels[:2000]), model.fit(*digits[::2])
    assert noisy.learning_rate_ < clean.learning_rate_
    assert noisy.estimators_[0].get_n_leaves() < clean.estimators_[0].get_n_leaves() / 4


def test_a_fifth_of_the_labels_redrawn(model):
    assert loss(model.fit(X, y)) < 0.43


@pytest.mark.parametrize(
    ("name", "value", "most_leaves"),
    [
        ("max_leaf_nodes", 5, 5),
        ("max_depth", 2, 4),
        ("max_depth", None, 2000),
        ("min_samples_leaf", 0.1, 10),
        ("max_features", "sqrt", 2000),
        ("max_features", None, 2000),
    ],
)
def test_what_the_user_sets_is_kept(model, name, value, most_leaves):
    model.set_params(n_estimators=3, learning_rate=0.7, **{name: value}).fit(X, y)
    assert model.learning_rate_ == 0.7
    assert getattr(model.estimator_, name) == value
    leaves = max(member.get_n_leaves() for member in model.estimators_)
    assert 1 < leaves <= most_leaves
    with pytest.raises(ValueError, match=f"{name} shapes the default tree"):
        model.set_params(estimator=tree()).fit(X, y)


def test_the_users_estimator_gets_the_papers_rate(Booster):
    assert Booster(tree(), n_estimators=1).fit(X, y).learning_rate_ == 1


@pytest.mark.filterwarnings("ignore:.*the training error rose")
def test_a_search_is_told_how_to_reach_the_default_tree(model, digits):
    with pytest.raises(ValueError, match=r"with max_depth= .* or pass a tree"):
        GridSearchCV(model, {"estimator__max_depth": [3]}).fit(X, y)
    search = GridSearchCV(model.set_params(n_estimators=5), {"max_depth": [1, 6]}, cv=2)
    assert search.fit(*digits[::2]).best_params_ == {"max_depth": 6}


def test_verbose_says_the_choice(model, capsys):
    model.set_params(n_estimators=2, verbose=1).fit(X, y)
    shown = capsys.readouterr().err
    assert f"learning_rate={model.learning_rate_:g}" in shown
    assert f"min_samples_leaf={model.estimator_.min_samples_leaf}" in shown


def test_sampling_can_be_turned_off(model):
    model.set_params(n_estimators=3, max_leaf_nodes=None, min_samples_leaf=1)
    few, every = (clone(model).set_params(sample_size=m).fit(X, y) for m in (99, None))
    assert 5 * few.estimators_[0].get_n_leaves() < every.estimators_[0].get_n_leaves()
    error = np.mean(few.estimators_[0].predict(X) != y)
    assert few.estimator_errors_[0] == pytest.approx(error)


@pytest.mark.parametrize("factor", [3000, 1e-9])
def test_the_scale_of_the_weights_changes_nothing(model, factor):
    assert_same_model(clone(model).fit(X, y), model.fit(X, y, np.full(2000, factor)), X)
    weights = np.random.default_rng(0).integers(1, 9, 2000)
    first, second = (clone(model).fit(X, y, w) for w in (weights, factor * weights))
    assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-9)


def test_survey_weights_cost_little(model):
    weights = np.random.default_rng(0).lognormal(8, 1, 2000)
    assert loss(clone(model).fit(X, y, weights)) < 1.1 * loss(model.fit(X, y))


def test_weights_by_class(model):
    weights = 1 + 19 * Y_TEST
    model.fit(X, y, 1 + 19 * y)
    assert loss(model, weights=weights) < 0.9 * base_loss(Y_TEST, weights)


@pytest.mark.parametrize("shift", [0, 1e-6], ids=["equal", "in the same bins"])
@pytest.mark.parametrize("options", [{}, {"learning_rate": 1.0, "min_samples_leaf": 1}])
def test_rows_that_no_tree_can_part_do_not_take_over(model, shift, options):
    plain = clone(model.set_params(**options)).fit(X, y)
    model.fit(np.vstack([X, X[:1] + shift]), np.append(y, 1 - y[0]))
    assert sum(member.get_n_leaves() == 1 for member in model.estimators_) <= 5
    assert model.sample_weight_[[0, -1]].sum() < 0.11
    assert model.score(X_TEST, Y_TEST) > plain.score(X_TEST, Y_TEST) - 0.01


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("seed", range(3))
def test_early_stopping_keeps_the_ranking_of_a_minority(model, class_weight, seed):
    X, y = make_classification(
        12_000, n_informative=6, weights=[0.95], random_state=seed
    )

    def auc(stops):
        model.set_params(early_stopping=stops, class_weight=class_weight)
        model.fit(X[:4000], y[:4000])
        return roc_auc_score(y[4000:], model.decision_function(X[4000:]))

    assert auc(True) > auc(False) - 0.02


@pytest.mark.parametrize(
    ("share", "scoring", "wait"), [(0.5, None, 4), (0.95, None, 12), (0.95, "loss", 4)]
)
def test_only_the_default_score_waits_longer_for_a_rare_class(
    model, share, scoring, wait
):
    X, y = make_classification(1000, weights=[share], random_state=0)
    model.set_params(early_stopping=True, n_iter_no_change=4, tol=9, scoring=scoring)
    assert len(model.fit(X, y).validation_score_) == 1 + wait


@pytest.mark.parametrize("base", [None, tree(2)])
def test_a_class_of_weight_0_is_never_predicted(Booster, wine, base):
    model = Booster(base, class_weight={1: 0}, temperature=1.0, n_estimators=400)
    model.fit(*wine)
    assert not model.predict_proba(wine[0])[:, 1].any()
    assert 1 not in np.array(list(model.staged_predict(wine[0])))


# GaussianNB's own smoothing ignores weights, so with it the members would differ.
@pytest.mark.parametrize("base", [GaussianNB(var_smoothing=0), tree(3)])
def test_whole_weights_and_repeats_give_one_temperature(Booster, wine, base):
    X, y = wine
    repeats = np.random.default_rng(0).integers(5, size=178)
    model = Booster(base, n_estimators=4, random_state=0)
    repeated = clone(model).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert model.fit(X, y, repeats).temperature_ == pytest.approx(repeated.temperature_)


def test_one_hot_columns_do_not_make_trees_endless(model):
    rng = np.random.default_rng(0)
    levels = rng.integers(500, size=2000)
    X = sparse.csr_array((np.ones(2000), (np.arange(2000), levels)))
    model.set_params(n_estimators=3).fit(X, rng.integers(3, size=500)[levels])
    assert max(member.get_depth() for member in model.estimators_) <= 32


@pytest.mark.parametrize("n_rows", [99, 100, 130])
def test_classes_of_one_row(model, n_rows):
    labels = np.append([2, 3, 4], y[3:n_rows])
    model.fit(X[:n_rows], labels)
    assert model.predict_proba(X_TEST).shape == (4000, 5)
    assert model.score(X_TEST, Y_TEST) > 0.7


def test_labels_that_nothing_predicts_get_the_base_rate(model):
    labels = np.random.default_rng(0).choice(3, 6000, p=[0.7, 0.2, 0.1])
    model.fit(X, labels[:2000])
    assert loss(model, y=labels[2000:]) < 1.02 * base_loss(labels[2000:])


@pytest.mark.parametrize("n_columns", [60, 400], ids=["held dense", "held sparse"])
def test_one_hot_columns_give_one_model_however_they_are_passed(model, n_columns):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(n_columns, size=1500), rng.normal(size=1500)
    table, labels = np.c_[x, np.eye(n_columns)[codes]], x + codes % 3 > 1
    stored = clone(model).fit(sparse.csr_array(table), labels)
    assert_same_model(model.fit(table, labels), stored, table)
    assert_same_model(model, stored, sparse.csr_array(table))
