"""More rounds never harm the default tree, and still help where they can."""

import pickle
from unittest.mock import patch

import numpy as np
import pytest
from helpers import Spy, assert_same_model, loss, tree
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification, make_gaussian_quantiles
from sklearn.metrics import log_loss

X, y = make_classification(6000, n_informative=5, flip_y=0.3, random_state=0)
TRAIN, TEST = (X[:1500], y[:1500]), (X[1500:], y[1500:])


def test_noisy_labels_get_all_their_rounds_and_no_harm(Booster):
    model = Booster(n_estimators=650, random_state=0).fit(*TRAIN)
    assert (model.n_estimators_, model.stop_reason_) == (650, "n_estimators")
    losses = [
        log_loss(TEST[1], p) for p in [*model.staged_predict_proba(X[1500:])][99::50]
    ]
    assert max(losses) < 1.01 * losses[0]


@pytest.mark.parametrize("temperature", ["auto", 2.0])
def test_a_new_run_has_the_starting_weights_unless_the_temperature_is_fixed(
    Booster, temperature
):
    model = Booster(n_estimators=101, temperature=temperature, random_state=0)
    plain_error = np.mean(
        model.fit(*TRAIN).estimators_[100].predict(X[:1500]) != y[:1500]
    )
    is_new = model.estimator_errors_[100] == pytest.approx(plain_error)
    assert is_new == (temperature == "auto")


def test_the_users_estimator_never_starts_again(Booster):
    fitted, paper = (
        Booster(tree(2), n_estimators=130, temperature=T, cv=2, random_state=0).fit(
            *TRAIN
        )
        for T in ("auto", 1.0)
    )
    assert_array_equal(fitted.decision_function(X), paper.decision_function(X))


def test_a_run_goes_on_while_it_gains(Booster):
    X, y = make_gaussian_quantiles(
        n_samples=8000, n_features=10, n_classes=2, random_state=0
    )
    model = Booster(max_depth=1, learning_rate=0.3, random_state=0)
    short = loss(clone(model).fit(X[:4000], y[:4000]), X[4000:], y[4000:])
    model.set_params(n_estimators=800).fit(X[:4000], y[:4000])
    assert loss(model, X[4000:], y[4000:]) < 0.7 * short


@pytest.mark.parametrize("options", [{}, {"max_depth": 1, "learning_rate": 0.02}])
@pytest.mark.parametrize("planned", [False, True])
def test_nothing_depends_on_the_number_of_rounds(Booster, planned, options):
    whole = Booster(n_estimators=230, random_state=0, **options).fit(*TRAIN)
    parts = clone(whole).set_params(n_estimators=2, warm_start=planned).fit(*TRAIN)
    stages = list(whole.staged_predict_proba(X[:50]))
    for n_rounds in 100, 101, 200, 230:
        parts = pickle.loads(pickle.dumps(parts))
        if not planned:
            parts = clone(whole).set_params(n_estimators=n_rounds - 1).fit(*TRAIN)
        parts.set_params(n_estimators=n_rounds, warm_start=True).fit(*TRAIN)
        assert_array_equal(parts.predict_proba(X[:50]), stages[n_rounds - 1])
    assert_same_model(whole, parts, X)


def test_verbose_says_when_boosting_starts_again(Booster, capsys):
    Booster(n_estimators=101, verbose=1, random_state=0).fit(*TRAIN)
    assert "over 100 rounds, so boosting starts again" in capsys.readouterr().err


def test_the_mean_risk_stays_over_several_runs(Booster):
    is_rare = TRAIN[1] & (np.arange(1500) % 4 == 0)
    model = Booster(n_estimators=400, random_state=0).fit(X[:1500], is_rare)
    risks = [p[:, 1].mean() for p in model.staged_predict_proba(X[1500:])]
    assert risks[-1] == pytest.approx(risks[99], rel=0.1)


def test_a_base_is_fitted_in_step_with_the_rounds(Booster):
    def n_fits(model):
        with patch.object(Spy, "fit", autospec=True, side_effect=Spy.fit) as fit:
            model.fit(X[:400], y[:400])
        return fit.call_count

    model = Booster(Spy(), learning_rate=0.1, random_state=0)
    cold = {n: n_fits(model.set_params(n_estimators=n)) for n in (12, 26, 100, 101)}
    assert cold[101] == cold[100] + 1
    assert all(n_fitted <= 5 * n + 4 for n, n_fitted in cold.items())
    n_folds = cold[100] // 100 - 1
    model = clone(model).set_params(n_estimators=12, warm_start=True)
    n_fits(model)
    assert n_fits(model.set_params(n_estimators=30)) == 18 + 25 * n_folds
    assert n_fits(model.set_params(n_estimators=45)) == 15
