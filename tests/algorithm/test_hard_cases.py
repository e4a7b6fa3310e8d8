"""Small inputs on which AdaBoost is known to go wrong."""

import warnings

import numpy as np
import pytest
from helpers import assert_same_model, tree, with_holes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification, make_gaussian_quantiles, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from samme import SAMMEClassifier, SAMMERClassifier

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10), np.array([0, 1, 1, 0] * 10)
SCORES = "predict_proba", "predict_log_proba", "decision_function"


def test_samme_r_keeps_lowering_the_training_error(engine):
    X, y = make_gaussian_quantiles(
        n_samples=1000, n_features=6, n_classes=3, random_state=0
    )
    model = SAMMERClassifier(tree(None, max_leaf_nodes=24), n_estimators=200)
    model.set_params(learning_rate=0.1, engine=engine, temperature=1.0, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.98


def test_samme_r_with_stumps_on_ten_classes(engine, digits):
    X, X_test, y, y_test = digits
    model = SAMMERClassifier(tree(), engine=engine, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.78


@pytest.mark.parametrize("base", [tree(), None])
@pytest.mark.parametrize("rate", [0.1, 1.0])
def test_samme_r_holds_over_2000_rounds(digits, base, rate):
    X, X_test, y, y_test = digits
    model = SAMMERClassifier(
        base, n_estimators=2000, learning_rate=rate, random_state=0
    )
    stages = model.fit(X, y).staged_predict(X_test)
    errors = [np.mean(predicted != y_test) for predicted in stages]
    assert errors[-1] < min(errors) + 0.03
    assert np.isfinite(model.predict_log_proba(X_test)).all()


@pytest.mark.parametrize(
    ("Booster", "base"),
    [
        (SAMMEClassifier, SVC()),
        (SAMMEClassifier, LogisticRegression(max_iter=500)),
        (SAMMERClassifier, LogisticRegression(max_iter=500)),
    ],
)
def test_a_regularised_base_is_not_starved_of_weight(digits, Booster, base):
    X, X_test, y, y_test = digits
    alone, model = (
        clone(base).fit(X, y),
        Booster(base, n_estimators=15, temperature=1.0).fit(X, y),
    )
    first = model.estimators_[0]
    assert_allclose(first.decision_function(X_test), alone.decision_function(X_test))
    assert model.score(X_test, y_test) > alone.score(X_test, y_test) - 0.03


@pytest.mark.parametrize(
    "options", [{"estimator": KNeighborsClassifier()}, {"subsample": 0.3}]
)
@pytest.mark.parametrize("lonely", [-1, 3])
def test_a_class_that_members_miss_keeps_its_column(Booster, wine, options, lonely):
    X, y = wine
    y[0] = lonely
    model = Booster(n_estimators=10, random_state=0, **options).fit(X, y)
    outputs = [getattr(model, method)(X) for method in SCORES]
    outputs += [*model.staged_predict_proba(X), *model.staged_decision_function(X)]
    assert {output.shape for output in outputs} == {(178, 4)}
    assert model.score(X, y) > 0.7


def test_a_tree_takes_nan(Booster, engine, wine):
    X, y = wine
    X[:, 12] = with_holes(X[:, 12], 0.3)
    model = Booster(tree(2), n_estimators=20, engine=engine, random_state=0).fit(X, y)
    alone = tree(2, random_state=0).fit(X, y)
    assert_array_equal(model.estimators_[0].predict(X), alone.predict(X))
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("rate", [2, 5, 1000, 1e300])
def test_a_huge_rate_warns_and_stays_finite(Booster, engine, wine, rate):
    model = Booster(tree(), n_estimators=25, cv=2, learning_rate=rate, engine=engine)
    with pytest.warns(ConvergenceWarning, match="learning_rate=") as caught:
        model.fit(*wine)
    assert f"learning_rate={rate}" in str(caught[0].message)
    assert caught[0].filename == __file__
    outputs = [getattr(model, method)(wine[0]) for method in SCORES]
    for values in (*outputs, model.sample_weight_, model.estimator_weights_):
        assert np.isfinite(values).all()


def test_a_climbing_error_warns_and_a_falling_one_does_not():
    X, y = make_gaussian_quantiles(n_samples=1000, n_features=6, random_state=0)
    model = SAMMERClassifier(tree(None, max_leaf_nodes=24), n_estimators=200)
    with warnings.catch_warnings(action="error"):
        model.set_params(learning_rate=0.1, random_state=0).fit(X, y)
    with pytest.warns(ConvergenceWarning, match=r"rate=0\.1, the training error rose"):
        model.set_params(smoothing=0).fit(X, y)


def test_a_member_at_chance_is_dropped_and_boosting_goes_on(engine, wine):
    X, y = wine
    X = np.column_stack([X[:, 6] > 2, X[:, 9] > 4, X[:, 12] > 750, X[:, 0] > 13])
    base = tree(max_features=1)  # the same column twice running is at chance
    model = SAMMEClassifier(base, n_estimators=50, engine=engine, random_state=0)
    model.fit(X, y > 0)
    assert model.n_estimators_ > 20
    assert model.estimator_errors_.max() < 0.5


def test_xor_with_stumps_says_why_it_fails(engine):
    with pytest.raises(ValueError, match=r"error is 0\.5,.* = 0\.5\. Use a stronger"):
        SAMMEClassifier(tree(), engine=engine).fit(*XOR)
    with pytest.raises(ValueError, match="no better than chance"):
        SAMMEClassifier(DummyClassifier()).fit(*XOR)
    model = SAMMERClassifier(tree(), engine=engine).fit(*XOR)
    assert model.stop_reason_ == "no_progress"
    assert_allclose(model.predict_proba(XOR[0]), 0.5)


def test_a_perfect_member_gets_the_largest_vote(engine):
    late = 0
    for seed in range(10):
        X, y = make_moons(90, noise=0.2, random_state=seed)
        model = SAMMEClassifier(tree(5), engine=engine, random_state=0).fit(X, y)
        if model.stop_reason_ == "perfect_fit":
            votes = model.estimator_weights_
            late += len(votes) > 1
            assert votes[-1] == votes.max() < np.inf
    assert late


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"estimator": tree(), "n_estimators": 3}, "n_estimators"),
        ({"estimator": tree(None)}, "perfect_fit"),
        ({"early_stopping": True, "n_iter_no_change": 3}, "early_stopping"),
    ],
)
def test_arrays_are_never_padded(Booster, engine, wine, options, reason):
    model = Booster(engine=engine, random_state=0, **options).fit(*wine)
    assert model.stop_reason_ == reason
    assert len(model.estimators_) == model.n_estimators_ < 100
    assert len(model.estimator_weights_) == model.n_estimators_
    assert len(model.estimator_errors_) == model.n_estimators_


@pytest.mark.parametrize("base", [tree(), None])
def test_balanced_class_weights_help_a_minority(Booster, base):
    X, y = make_classification(
        6000, n_informative=6, weights=[0.95], class_sep=0.6, random_state=0
    )

    def score(class_weight):
        model = Booster(base, class_weight=class_weight, random_state=0)
        predicted = model.fit(X[:3000], y[:3000]).predict(X[3000:])
        return balanced_accuracy_score(y[3000:], predicted)

    assert score("balanced") > score(None) + 0.05


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"engine": "sklearn"},
        {"subsample": 0.5},
        {"early_stopping": True},
        {"estimator": GaussianNB()},
        {"estimator": KNeighborsClassifier()},
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_row_of_weight_zero_is_not_there(Booster, wine, options):
    X, y = wine
    kept = np.arange(len(y)) % 3 > 0
    model = Booster(n_estimators=6, cv=2, random_state=0, **options)
    without = clone(model).fit(X[kept], y[kept])
    assert_same_model(model.fit(X, y, kept.astype(float)), without, X)
    assert_array_equal(model.sample_weight_[~kept], 0)
    assert_allclose(model.sample_weight_[kept], without.sample_weight_)


def test_a_class_of_weight_zero_stays_in_classes(Booster, engine, wine):
    X, y = wine
    model = Booster(n_estimators=5, engine=engine).fit(X, y, y != 1)
    assert model.classes_.tolist() == [0, 1, 2]
    assert set(model.predict(X)) == {0, 2}


@pytest.mark.parametrize(
    ("weight", "cause"),
    [(-1, "Negative"), (np.nan, "NaN"), (np.inf, "infinity"), (0, "are zero")],
)
def test_bad_weights_are_refused(Booster, wine, weight, cause):
    with pytest.raises(ValueError, match=cause):
        Booster().fit(*wine, np.full(178, weight))


@pytest.mark.parametrize("base", [None, tree(), LogisticRegression()])
def test_one_class_is_every_methods_answer(Booster, wine, base):
    X, y = wine[0], ["only"] * 178
    model = Booster(base).fit(X, y)
    for predicted in (model.predict(X), *model.staged_predict(X)):
        assert_array_equal(predicted, y)
    for probabilities in (model.predict_proba(X), *model.staged_predict_proba(X)):
        assert_array_equal(probabilities, np.ones((178, 1)))
    assert_array_equal(model.decision_function(X), np.zeros((178, 1)))
    assert list(model.staged_score(X, y)) == [1.0]


@pytest.mark.parametrize("n_rows", range(2, 8))
def test_a_handful_of_rows_at_the_defaults(Booster, n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows // 2
    assert_array_equal(Booster().fit(X, y).predict(X), y)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [3, 300])
@pytest.mark.parametrize("base", [None, tree()])
def test_a_table_of_zeros_gives_the_commonest_class(Booster, base, n_rows, container):
    X, y = container(np.zeros((n_rows, 2))), np.arange(n_rows) % 3 > 0
    assert Booster(base, n_estimators=3).fit(X, y).predict(X).all()
