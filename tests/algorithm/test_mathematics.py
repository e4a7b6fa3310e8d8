"""The identities of the paper, and agreement with scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from helpers import tree, untied
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.ensemble import AdaBoostClassifier
from stored.make_real_boosting import CASES, fit_case

from samme import SAMMEClassifier, SAMMERClassifier
from samme._algorithm.coding import centre, log_probabilities, symmetric_code
from samme._algorithm.rules import Samme, SammeR
from samme._algorithm.table import ClassTable

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::samme.RowOrderWarning",  # which chance gives on a rare random table
)

BOOSTERS = st.sampled_from([SAMMEClassifier, SAMMERClassifier])
PROBLEMS = st.builds(untied, st.integers(2, 6), st.just(300), st.integers(0, 10**6))
few = settings(max_examples=settings.default.max_examples // 2)


def code(labels, K):
    return np.where(labels[:, None] == np.arange(K), 1, -1 / (K - 1))


def all_scores(decision):
    return np.outer(decision, [-0.5, 0.5]) if decision.ndim == 1 else decision


@given(st.integers(2, 50))
def test_codes_are_the_papers_and_sum_to_zero(K):
    codes = centre(symmetric_code(np.arange(K), K).to_dense(K))
    assert_allclose(codes, code(np.arange(K), K))
    assert_allclose(codes.sum(axis=1), 0, atol=1e-12)


@few
@given(BOOSTERS, PROBLEMS, st.sampled_from([None, "balanced"]))
def test_scores_sum_to_zero_and_predict_attains_both_maxima(
    Booster, problem, class_weight
):
    X, y, weights = problem
    model = Booster(tree(2), n_estimators=6, class_weight=class_weight).fit(
        X, y, weights
    )
    stages = zip(
        model.staged_predict(X),
        model.staged_decision_function(X),
        model.staged_predict_proba(X),
        strict=True,
    )
    for predicted, decision, probabilities in stages:
        scores = all_scores(decision)
        assert_allclose(scores.sum(axis=1), 0, atol=1e-9)
        assert_array_equal(predicted, scores.argmax(axis=1))
        assert_array_equal(
            probabilities[range(len(y)), predicted], probabilities.max(axis=1)
        )
    assert_array_equal(predicted, model.predict(X))
    assert_array_equal(decision, model.decision_function(X))
    assert_array_equal(probabilities, model.predict_proba(X))


@few
@given(PROBLEMS, st.integers(1, 6))
def test_a_round_leaves_its_member_at_chance(problem, n_rounds):
    X, y, weights = problem
    model = SAMMEClassifier(tree(2), n_estimators=n_rounds).fit(X, y, weights)
    error = model.sample_weight_ @ (model.estimators_[-1].predict(X) != y)
    assert error == pytest.approx(1 - 1 / model.n_classes_, abs=1e-12)


@few
@given(PROBLEMS)
def test_beta_minimises_the_loss_along_the_member(problem):
    X, y, weights = problem
    model = SAMMEClassifier(tree(2), n_estimators=4).fit(X, y, weights)
    K = model.n_classes_
    *_, before, after = map(all_scores, model.staged_decision_function(X))
    g = code(model.estimators_[-1].predict(X), K)

    def loss(beta):
        return weights @ np.exp(-(code(y, K) * (before + beta * g)).sum(axis=1) / K)

    best = minimize_scalar(loss, bounds=(0, 30), options={"xatol": 1e-9}).x
    assert_allclose(after, before + best * g, atol=1e-5)


@few
@given(BOOSTERS, PROBLEMS)
def test_the_weights_are_each_rows_loss(Booster, problem):
    X, y, weights = problem
    model = Booster(tree(2), n_estimators=5, learning_rate=0.6).fit(X, y, weights)
    K, f = model.n_classes_, all_scores(model.decision_function(X))
    loss = weights * np.exp(-(code(y, K) * f).sum(axis=1) / K)
    assert_allclose(model.sample_weight_, loss / loss.sum())


@few
@given(st.integers(0, 10**6))
def test_two_classes_give_adaboost(seed):
    X, y, start = untied(2, 200, seed)
    sign, weights, F = 2 * y - 1, start, 0
    for _ in range(6):
        h = tree().fit(X, sign, weights).predict(X)
        error = np.average(h != sign, weights=weights)
        F = F + np.log((1 - error) / error) / 2 * h
        weights = start * np.exp(-sign * F)
    model = SAMMEClassifier(tree(), n_estimators=6).fit(X, y, start)
    assert_allclose(model.decision_function(X), 2 * F, atol=1e-9)


@few
@given(BOOSTERS, PROBLEMS, st.randoms())
def test_relabelling_permutes_the_output(Booster, problem, random):
    X, y, weights = problem
    renamed = np.array(random.sample(range(int(y.max()) + 1), int(y.max()) + 1))
    first, second = (
        Booster(tree(2), n_estimators=5, random_state=0).fit(X, labels, weights)
        for labels in (y, renamed[y])
    )
    assert_allclose(
        first.predict_proba(X), second.predict_proba(X)[:, renamed], atol=1e-8
    )


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize("rate", [0.3, 1.0])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_samme_equals_scikit_learns(n_classes, rate, criterion):
    X, y, weights = untied(n_classes, 1500)
    # In smaller nodes, two columns can make the very same split.
    base = tree(3, criterion=criterion, min_samples_leaf=60)
    options = {"n_estimators": 30, "learning_rate": rate, "random_state": 0}
    theirs = AdaBoostClassifier(base, **options).fit(X, y, weights)
    new = np.random.default_rng(0).normal(size=X.shape)
    for engine in "native", "sklearn":
        ours = SAMMEClassifier(base, engine=engine, temperature=1.0, **options)
        assert ours.fit(X, y, weights).engine_ == engine
        for name in "estimator_weights_", "estimator_errors_", "feature_importances_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), 0, 1e-9)
        assert_array_equal(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("case", CASES)
def test_unsmoothed_samme_r_equals_that_of_scikit_learn_1_5_2(engine, case):
    stored = np.load(Path(__file__).parents[1] / "stored/real_boosting.npz")
    model, X = fit_case(case, SAMMERClassifier, smoothing=0, engine=engine)
    n_rounds = model.n_estimators_
    assert_allclose(
        model.estimator_errors_, stored[f"{case}.errors"][:n_rounds], atol=1e-9
    )
    mean_vote = model.decision_function(X) / (n_rounds * model.learning_rate)
    assert_allclose(mean_vote, stored[f"{case}.decision"], atol=1e-9)


def test_a_numeric_temperature_gives_the_papers_probabilities(Booster):
    X, y, _ = untied(4)
    model = Booster(tree(2), n_estimators=5, temperature=2.5).fit(X, y)
    expected = softmax(model.decision_function(X) / (3 * 2.5), axis=1)
    assert model.temperature_ == 2.5
    assert_allclose(model.predict_proba(X), expected)
    assert_allclose(model.predict_log_proba(X), np.log(expected))


def test_a_perfect_member_has_half_a_row_wrong_and_no_less_than_any_earlier_vote():
    rule = Samme(n_classes=3, learning_rate=1.0)
    assert rule.member_weight(0, [1.0], 99) == pytest.approx(np.log(2 * 99.5 / 0.5))
    assert rule.member_weight(0, [1.0, 30.0], 99) == 30


def test_smoothing_mixes_in_the_uniform_distribution():
    p = np.array([[0.7, 0.3, 0.0]])
    votes = SammeR(3, 1.0, smoothing=0.3).votes(ClassTable.from_dense(p), 1.0)
    assert_allclose(centre(votes.to_dense(3)), 2 * centre(np.log(0.7 * p + 0.1)))


def test_log_probabilities_stay_finite_where_the_logits_overflow():
    assert np.isfinite(log_probabilities(np.array([[1e300, -1e300]]), 1e-100)).all()
