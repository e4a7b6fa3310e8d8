"""The fitted temperature makes probabilities that can be used as they are."""

import numpy as np
import pytest
from helpers import tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from samme import SAMMERClassifier


def excess(y, probabilities):
    """The log loss, over that of the best temperature for these very rows."""
    log_p = np.log(np.maximum(probabilities, 1e-300))
    best = minimize_scalar(
        lambda power: log_loss(y, softmax(log_p * np.exp(power), axis=1)),
        bounds=(-5, 5),
    )
    return log_loss(y, probabilities) / best.fun


def with_wrong_labels(y):
    rng = np.random.default_rng(0)
    return np.where(rng.random(len(y)) < 0.25, rng.integers(10, size=len(y)), y)


def test_shallow_trees_on_digits(Booster, digits):
    X, X_test, y, y_test = digits
    model = Booster(tree(3), random_state=0).fit(X, y)
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.35


def test_no_class_changes(Booster, engine, digits):
    X, X_test, y, _ = digits
    model = Booster(tree(3), n_estimators=20, engine=engine, random_state=0)
    fitted, paper = (
        clone(model).set_params(temperature=T).fit(X, y) for T in ("auto", 1.0)
    )
    assert fitted.temperature_ != 1
    assert_array_equal(
        fitted.decision_function(X_test), paper.decision_function(X_test)
    )


def test_each_stage_has_a_temperature_that_suits_it(Booster, engine, digits):
    X, X_test, y, y_test = digits
    model = Booster(engine=engine, random_state=0).fit(X, y)
    stages = list(model.staged_predict_proba(X_test))
    for stage in (1, 3, 7, 15, 50, 99, 100):
        assert excess(y_test, stages[stage - 1]) < 1.5
    model.set_params(temperature=1.0, engine="native").fit(X, y)
    assert excess(y_test, model.predict_proba(X_test)) > 3


def test_a_column_that_is_right_nine_times_in_ten(Booster, engine):
    rng = np.random.default_rng(0)
    X = rng.random((10_000, 1)) < 0.5
    y = X[:, 0] ^ (rng.random(10_000) < 0.1)
    model = Booster(engine=engine, random_state=0).fit(X, y)
    expected = [[0.9, 0.1], [0.1, 0.9]]
    assert_allclose(model.predict_proba([[False], [True]]), expected, atol=0.02)


@pytest.mark.parametrize(
    "base",
    [
        None,
        tree(None),
        GaussianNB(var_smoothing=0.1),
        KNeighborsClassifier(1),
        RandomForestClassifier(4, bootstrap=False),
    ],
    ids=["default", "perfect tree", "bayes", "neighbour", "perfect forest"],
)
@pytest.mark.filterwarnings("ignore:.*the training error rose")
def test_no_blow_up_with_conflicting_labels_or_perfect_members(Booster, digits, base):
    X, X_test, y, y_test = digits
    model = Booster(base, n_estimators=12, random_state=0).fit(X, with_wrong_labels(y))
    assert excess(with_wrong_labels(y_test), model.predict_proba(X_test)) < 1.3


@pytest.mark.parametrize(("base", "limit"), [(None, 1.15), (tree(4), 1.4)])
@pytest.mark.parametrize("noise", [0.1, 0.3])
def test_trees_that_isolate_wrong_labels(Booster, base, limit, noise):
    X, y = make_classification(
        3000, 12, n_informative=6, n_classes=3, flip_y=noise, random_state=5
    )
    model = Booster(base, random_state=0).fit(X[:800], y[:800])
    assert excess(y[800:], model.predict_proba(X[800:])) < limit


def test_a_dozen_rows_that_are_far_apart(Booster):
    y = np.arange(12) // 6
    X = (np.arange(12) + 20 * y)[:, None]
    assert Booster().fit(X, y).predict_proba(X).max(axis=1).min() > 0.9


@pytest.mark.parametrize("temperature", ["auto", 3.0])
def test_class_weights_multiply_the_probabilities(Booster, engine, wine, temperature):
    X, y = wine
    plain, weighted = (
        Booster(tree(), n_estimators=6, engine=engine, class_weight=weights)
        .set_params(temperature=temperature, random_state=0)
        .fit(X, y)
        for weights in (None, {0: 5, 2: 0.5})
    )
    for before, after in zip(
        plain.staged_predict_proba(X), weighted.staged_predict_proba(X), strict=True
    ):
        expected = before * [5, 1, 0.5]
        assert_allclose(after, expected / expected.sum(axis=1, keepdims=True))


def test_a_flag_that_few_rows_have_does_not_make_it_certain(seed):
    """So few that the rows which size the scores may all lack it."""
    rng = np.random.default_rng(seed)
    X = np.zeros((20_000, 1))
    X[rng.choice(len(X), 12, replace=False)] = 1
    y = rng.random(len(X)) < np.where(X[:, 0], 0.7, 0.1)
    for random_state in range(5):
        model = SAMMERClassifier(n_estimators=30, random_state=random_state).fit(X, y)
        assert abs(model.decision_function([[1]])[0]) < 15
